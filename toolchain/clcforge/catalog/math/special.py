"""The cube root, the hypotenuse, and the error and gamma functions."""

from collections.abc import Iterator
from functools import partial

from clcforge.catalog.math.record import EVERYWHERE, ODD, ORDINARY, MathFunction
from clcforge.catalog.math.shapes import BINARY, UNARY, USUAL_ULP, WITH_INT_RESULT
from clcforge.catalog.model import Builtin, bounds

_BEYOND_THE_POLES = "x > 2 or x <= -2^23"


def builtins() -> Iterator[Builtin]:
    yield MathFunction("hypot", BINARY, USUAL_ULP, bounds(2, 4, 4), timed=(ORDINARY, ORDINARY))
    unary = partial(MathFunction, signatures=UNARY, monotone=EVERYWHERE)
    root = partial(unary, symmetry=ODD, timed=((-1000.0, 1000.0),))
    yield root("cbrt", ulp=bounds(0.51, 1, 1), spec_ulp=bounds(2, 2, 2))
    error = partial(unary, ulp=USUAL_ULP, spec_ulp=bounds(4, 16, 16), timed=((-5.0, 5.0),))
    yield error("erf", symmetry=ODD, marks=("erfc(x)",))
    yield error("erfc", exact_at_zero=False)

    marks = ("tgamma(x)", "lgamma(x)", 1.4616321449683622, 3, 4, 5, 8, 20)  # with the minimum
    gamma = partial(MathFunction, ulp=bounds(0.51, 4, 4), monotone=_BEYOND_THE_POLES, marks=marks)
    yield gamma("tgamma", UNARY, spec_ulp=bounds(4, 16, 16), timed=(ORDINARY,))
    # The specification gives no bound. In double, ours is absolute near the zeros below zero.
    floor = {"double": "1 if x < 0 else 0"}
    yield gamma("lgamma", UNARY, ulp_floor=floor)
    yield gamma("lgamma_r", WITH_INT_RESULT, ulp_floor=floor)
