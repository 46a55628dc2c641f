"""Hyperbolic functions and their inverses."""

import math
from collections.abc import Iterator
from functools import partial

from clcforge.catalog.math.exponential import marks_of
from clcforge.catalog.math.record import EVEN, EVERYWHERE, ODD, ORDINARY, UNIT, MathFunction
from clcforge.catalog.math.shapes import UNARY, USUAL_ULP
from clcforge.catalog.model import Builtin, bounds


def builtins() -> Iterator[Builtin]:
    unary = partial(MathFunction, signatures=UNARY, ulp=USUAL_ULP, monotone=EVERYWHERE)
    of_exp = partial(unary, marks=marks_of("exp", math.e), timed=(ORDINARY,))
    yield of_exp("sinh", spec_ulp=bounds(2, 4, 4), symmetry=ODD)
    yield of_exp("cosh", spec_ulp=bounds(2, 4, 4), symmetry=EVEN)
    yield of_exp("tanh", spec_ulp=bounds(2, 5, 5), symmetry=ODD)
    yield unary("asinh", spec_ulp=bounds(2, 4, 4), symmetry=ODD, timed=(ORDINARY,))
    yield unary("acosh", spec_ulp=bounds(2, 4, 4), timed=((1.0, 1000.0),))
    yield unary("atanh", spec_ulp=bounds(2, 5, 5), symmetry=ODD, timed=(UNIT,))
