"""The trigonometric functions and their inverses, in radians and in half turns."""

import math
from collections.abc import Iterator
from functools import partial

from clcforge.catalog.math.record import EVEN, EVERYWHERE, ODD, ORDINARY, UNIT, MathFunction
from clcforge.catalog.math.shapes import BINARY, UNARY, USUAL_ULP, WITH_SECOND_RESULT
from clcforge.catalog.model import Builtin, bounds


def builtins() -> Iterator[Builtin]:
    four, five, six = (bounds(2, allowed, allowed) for allowed in (4, 5, 6))
    usual = partial(MathFunction, signatures=UNARY, ulp=USUAL_ULP, spec_ulp=four, symmetry=ODD)
    eighths = tuple(k * math.pi / 4 for k in range(1, 9))
    radians = partial(usual, monotone="fabs(x) < 1", marks=eighths, hard_inputs="angles")
    yield radians("sin", timed=(ORDINARY,))
    yield radians("cos", symmetry=EVEN, timed=(ORDINARY,))
    yield radians("tan", spec_ulp=bounds(2.5, 5, 5), timed=(ORDINARY,))
    yield radians("sincos", signatures=WITH_SECOND_RESULT)
    half_turns = partial(usual, monotone="fabs(x) < 0.25 or fabs(x) >= 2^24")
    yield half_turns("sinpi")
    yield half_turns("cospi", symmetry=EVEN)
    yield half_turns("tanpi", spec_ulp=six)

    arc = partial(usual, monotone=EVERYWHERE)
    yield arc("asin", timed=(UNIT,))
    yield arc("acos", symmetry=0, exact_at_zero=False, timed=(UNIT,))
    yield arc("atan", spec_ulp=five, timed=(ORDINARY,))
    yield arc("asinpi", spec_ulp=five, reference="asin(x) / pi")
    yield arc("acospi", spec_ulp=five, reference="acos(x) / pi", symmetry=0, exact_at_zero=False)
    yield arc("atanpi", spec_ulp=five, reference="atan(x) / pi")
    yield MathFunction("atan2", BINARY, USUAL_ULP, six, timed=(ORDINARY, ORDINARY))
    yield MathFunction("atan2pi", BINARY, USUAL_ULP, six, reference="atan2(x, y) / pi")
