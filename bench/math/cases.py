"""What is measured: the functions, and the arguments on which they are timed."""

from dataclasses import dataclass

import numpy as np

from clcforge import Error, catalog
from clcforge.catalog.math.record import MathFunction, records
from tools.accuracy.formats import Array
from tools.accuracy.functions import Function, arguments_of, results_of

OURS = "clcforge"
CALLED = "clcforge, called"  # on the host, in the same way as its peers
TYPES = ("float", "double")

# The order of the tables' rows: by chapter, and then these few.
_ROWS = ["math.trigonometric", "math.exponential", "math.hyperbolic", "math.special"]
_ROWS += ["pow", "cbrt", "hypot", "fmod", "rsqrt", "tgamma"]


def _row(record: MathFunction) -> int:
    keys = (record.name, catalog.chapter_of(record.name))
    return next((_ROWS.index(key) for key in keys if key in _ROWS), len(_ROWS))


_TIMED = sorted((each for each in records() if each.timed), key=_row)
RANGES = {each.name: each.timed for each in _TIMED if each.standard}
EXTENDED = [each.name for each in _TIMED if not each.standard]


@dataclass(frozen=True)
class Figure:
    value: float  # what is compared: less is better
    note: str = ""  # shown beside it
    registers: int | None = None


Row = dict[str, Figure]  # by library; one that lacks the function is left out


def arity(function: Function) -> int:
    signature = function.signature()
    types = {*arguments_of(signature), *results_of(signature)}
    if signature.has_pointer or len(types) > 1:
        raise Error(f"cannot measure {function.name}: it has an integer or a second result")
    return len(signature.parameters)


def arguments(function: Function, count: int) -> list[Array]:
    ranges = function.builtin.timed or [(0.0, 1.0)] * arity(function)
    random = np.random.default_rng(0)
    return [function.form.array(random.uniform(low, high, count)) for low, high in ranges]
