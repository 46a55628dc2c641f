"""The builtins that Mesa does not translate itself, and looks up by their OpenCL C symbols."""

from collections.abc import Iterator

from clcforge import catalog
from clcforge.catalog.types import Pointer, Type
from clcforge.interfaces.model import Export, operand
from clcforge.interfaces.opencl import OPENCL
from clcforge.interfaces.spirv import SPIRV

# Also the async copies, which `templates/mesa/` defines whole.
_NAMES = """
    acos acosh acospi asin asinh asinpi atan atan2 atan2pi atanh atanpi cbrt cos cosh cospi erf erfc
    exp exp10 exp2 expm1 fmod fract frexp hypot ilogb ldexp lgamma lgamma_r log log10 log1p log2
    logb modf pow pown powr remainder remquo rootn sin sincos sinh sinpi tan tanh tanpi tgamma
    fma half_rsqrt half_sqrt degrees radians smoothstep step mad_sat rotate
"""
_GEOMETRIC = "distance length normalize fast_distance fast_length fast_normalize"


def forwards() -> Iterator[Export]:
    """Lists the exports whose callee is libspirv's function of the same signature.

    `fma` is written anew.
    """
    for function in _functions(f"{_NAMES} {_GEOMETRIC}"):
        is_whole = function.name in _GEOMETRIC.split() or operand(function.signature).width == 1
        if is_whole and function.name != "fma":
            twins = SPIRV.of(catalog.by_name()[function.name])
            callee = next(each.name for each in twins if each.signature == function.signature)
            yield function._replace(callee=callee)


def lane_by_lane() -> Iterator[Export]:
    return (each for each in _functions(_NAMES) if operand(each.signature).width > 1)


def _functions(names: str) -> Iterator[Export]:
    builtins = (catalog.by_name()[name] for name in names.split())
    return (each for builtin in builtins for each in OPENCL.of(builtin) if _is_looked_up(each))


def _is_looked_up(function: Export) -> bool:
    """Mesa widens half to float, spreads scalars over vectors, and derives generic forms."""
    parameters = function.signature.parameters
    values = [each for each in parameters if isinstance(each, Type)]
    is_generic = any(isinstance(each, Pointer) and each.space == "generic" for each in parameters)
    left_out = ("half", "double") if function.name == "fma" else ("half",)
    return (
        not is_generic and values[0].scalar not in left_out and len({t.width for t in values}) == 1
    )
