"""The record of a math function, from which its tests, sweeps, benchmarks and exports follow."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from clcforge import catalog
from clcforge.catalog.model import Builtin

ODD, EVEN = -1, 1
EVERYWHERE, NOWHERE = "1", "0"
ORDINARY, POSITIVE, UNIT = (-10.0, 10.0), (0.001, 1000.0), (-1.0, 1.0)


@dataclass(frozen=True, kw_only=True)
class MathFunction(Builtin):
    """docs/adding-a-builtin.md explains each field. Those of `str` are expressions."""

    standard: bool = True
    reference: str = ""  # if not the function of this name
    symmetry: int = 0  # f(-x) / f(x)
    monotone: str = NOWHERE  # holds for two near numbers of one sign only if f is so between them
    ulp_floor: Mapping[str, str] = field(default_factory=dict)  # where the bound is absolute
    exact_at_zero: bool = True
    marks: tuple[float | str, ...] = ()
    hard_inputs: Literal["", "angles", "powers", "sides", "orders"] = ""
    timed: tuple[tuple[float, float], ...] = ()  # the range of each argument
    vendor_names: Mapping[str, str] = field(default_factory=dict)  # empty if the vendor lacks it

    def name_in(self, vendor: Literal["nv", "ocml"]) -> str:
        return self.vendor_names.get(vendor, self.name)


def records() -> list[MathFunction]:
    return [each for each in catalog.by_name().values() if isinstance(each, MathFunction)]
