"""What math functions share: a bound, and signatures over half, float and double at every width."""

from clcforge.catalog.model import bounds, each
from clcforge.catalog.types import FLOATS, Pointer, types

USUAL_ULP = bounds(0.51, 2, 2)

UNARY = each(types(FLOATS), lambda t: (t, t))
BINARY = each(types(FLOATS), lambda t: (t, t, t))
TERNARY = each(types(FLOATS), lambda t: (t, t, t, t))
WITH_INT = each(types(FLOATS), lambda t: (t, t, t.of("int")))
WITH_SECOND_RESULT = each(types(FLOATS), lambda t: (t, t, Pointer(t)))
WITH_INT_RESULT = each(types(FLOATS), lambda t: (t, t, Pointer(t.of("int"))))
