"""What is measured: the functions, and the arguments on which they are timed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from clcforge import Error, catalog
from clcforge.catalog.math.record import MathFunction, records
from tools.accuracy.formats import Array
from tools.accuracy.functions import Function, arguments_of, results_of
from tools.gpus import is_nvidia

OURS = "clcforge"
CALLED = "clcforge, called"  # on the host, in the same way as its peers
OPENCL = "clcforge, OpenCL"  # on a GPU, where `OURS` is our file for the vendor's names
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
# These join the GPUs' tables, though the host's peers lack them or they are not in OpenCL.
_FURTHER = {
    "sinpi": ((-100.0, 100.0),),
    "sqrt": ((0.01, 100.0),),
    "erfinv": ((-0.99, 0.99),),
    "lgamma": ((0.1, 20.0),),
}
ON_GPUS = [*RANGES, *_FURTHER]


@dataclass(frozen=True)
class Figure:
    value: float  # what is compared: less is better
    note: str = ""  # shown beside it
    registers: int | None = None
    others: Mapping[str, float] = field(default_factory=dict)  # compared in the means alone


Row = dict[str, Figure]  # by library; one that lacks the function is left out
Rows = Mapping[Function, Row]


def arity(function: Function) -> int:
    signature = function.signature()
    types = {*arguments_of(signature), *results_of(signature)}
    if signature.has_pointer or len(types) > 1:
        raise Error(f"cannot measure {function.name}: it has an integer or a second result")
    return len(signature.parameters)


def ranges(function: Function) -> Sequence[tuple[float, float]]:
    return _FURTHER.get(function.name) or function.builtin.timed or [(0.0, 1.0)] * arity(function)


def arguments(function: Function, count: int) -> list[Array]:
    random = np.random.default_rng(0)
    return [function.form.array(random.uniform(*each, count)) for each in ranges(function)]


def vendors_symbol(function: Function, cpu: str) -> str:
    if is_nvidia(cpu):
        return f"__nv_{function.builtin.name_in('nv')}{'f' * (function.form.bits == 32)}"
    return f"__ocml_{function.builtin.name_in('ocml')}_f{function.form.bits}"


def declaration(function: Function, symbol: str) -> str:
    return f"{function.form.name} {symbol}({', '.join([function.form.name] * arity(function))});"
