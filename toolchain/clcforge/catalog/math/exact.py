"""Math functions whose results are exact or correctly rounded."""

from collections.abc import Iterator
from functools import partial

from clcforge.catalog.math import shapes
from clcforge.catalog.math.record import EVEN, EVERYWHERE, ODD, ORDINARY, POSITIVE, MathFunction
from clcforge.catalog.math.shapes import BINARY, TERNARY, UNARY, WITH_SECOND_RESULT
from clcforge.catalog.model import CORRECTLY_ROUNDED, EXACT, Builtin, bounds, each
from clcforge.catalog.types import FLOATS, Pointer, types


def builtins() -> Iterator[Builtin]:
    exact = partial(MathFunction, ulp=EXACT, spec_ulp=EXACT)
    monotone = partial(exact, monotone=EVERYWHERE)
    yield from (monotone(name, UNARY) for name in ("ceil", "floor"))
    yield from (monotone(name, UNARY, symmetry=EVEN) for name in ("fabs", "logb"))
    yield from (monotone(name, UNARY, symmetry=ODD) for name in ("rint", "round", "trunc"))
    yield monotone("ilogb", each(types(FLOATS), lambda t: (t.of("int"), t)), symmetry=EVEN)
    yield monotone("nan", each(types(FLOATS), lambda t: (t, t.uint)))
    for name in ("copysign", "fmin", "fmax", "maxmag", "minmag", "nextafter", "remainder"):
        yield exact(name, BINARY)
    yield exact("fmod", BINARY, timed=((-1000.0, 1000.0), ORDINARY))
    yield exact("frexp", shapes.WITH_INT_RESULT, symmetry=ODD)
    yield exact("modf", WITH_SECOND_RESULT, symmetry=ODD, monotone="fabs(x) >= 2^23")
    yield exact("remquo", each(types(FLOATS), lambda t: (t, t, t, Pointer(t.of("int")))))

    rounded = partial(MathFunction, ulp=CORRECTLY_ROUNDED, spec_ulp=CORRECTLY_ROUNDED)
    yield rounded("fdim", BINARY)
    yield rounded("fma", TERNARY)
    yield rounded("fract", WITH_SECOND_RESULT, monotone="fabs(x) < 1 or fabs(x) >= 2^23")
    yield rounded("ldexp", shapes.WITH_INT)
    yield MathFunction("mad", TERNARY)
    root = partial(MathFunction, signatures=UNARY, monotone=EVERYWHERE)
    yield root("sqrt", ulp=CORRECTLY_ROUNDED, spec_ulp=bounds(1.5, 3, 0.5))
    root = partial(root, reference="1 / sqrt(x)", timed=(POSITIVE,))
    yield root("rsqrt", ulp=shapes.USUAL_ULP, spec_ulp=bounds(1, 2, 2))
