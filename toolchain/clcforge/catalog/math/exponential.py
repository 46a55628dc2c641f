"""Exponentials, logarithms and powers."""

import math
from collections.abc import Iterator
from functools import partial

from clcforge.catalog.math.record import EVERYWHERE, ORDINARY, POSITIVE, MathFunction
from clcforge.catalog.math.shapes import BINARY, UNARY, USUAL_ULP, WITH_INT
from clcforge.catalog.model import Builtin, bounds


def marks_of(name: str, base: float) -> tuple[float | str, ...]:
    """Gives an exponential's marks, with the first places where its reduction takes a step."""
    return (f"{name}(x)", *(power * math.log(2, base) for power in (0.5, 1, 1.5)))


def builtins() -> Iterator[Builtin]:
    unary = partial(MathFunction, ulp=USUAL_ULP, spec_ulp=bounds(2, 3, 3), monotone=EVERYWHERE)
    for name, base in (("exp", math.e), ("exp2", 2), ("exp10", 10)):
        yield unary(name, UNARY, marks=marks_of(name, base), timed=(ORDINARY,))
    yield unary("expm1", UNARY, marks=marks_of("exp", math.e), timed=(ORDINARY,))
    yield from (unary(name, UNARY, timed=(POSITIVE,)) for name in ("log", "log2", "log10"))
    yield unary("log1p", UNARY, spec_ulp=bounds(2, 2, 2), timed=(POSITIVE,))

    power = partial(MathFunction, ulp=USUAL_ULP, spec_ulp=bounds(4, 16, 16), hard_inputs="powers")
    yield power("pow", BINARY, timed=(POSITIVE, ORDINARY))
    yield power("powr", BINARY)
    yield power("pown", WITH_INT, reference="pow(x, n)")
    yield power("rootn", WITH_INT)
