"""The accuracy sweep's references, but closer where they are not good to screen.c's DOUBT."""

from tools.accuracy import float_rules
from tools.accuracy.float_rules import ODD, Rule

_SHARED = float_rules.RULES
_SINE, _COSINE = "reduced(x, 0, in[0])", "reduced(x, 0.5, in[0])"
# The floor widens the screen's doubt near the zeros on the negative axis.
_LGAMMA = _SHARED["lgamma"][0]._replace(function="", value="lgamma(x)", ulp_floor="x < 0")
# Half of an odd subnormal is a midpoint. The series' next term, too small for double, decides.
_TINY = "fabs(x) < 0x1p-100 ? x * (0.5 {} 0x1p-40) : "


def _wave(name: str) -> tuple[Rule]:
    (rule,), tiny = _SHARED[name], _TINY.format("-") * (name == "j1")
    floor = "fabs(x) >= 0.5 ? 1 / __builtin_sqrt(fabs(x)) : 0"
    return (rule._replace(value=tiny + rule.value, ulp_floor=floor),)


RULES: dict[str, tuple[Rule, ...]] = {
    **_SHARED,
    "tan": (
        _SHARED["tan"][0]._replace(
            argument=f"smaller(fabs({_SINE}), fabs({_COSINE}))",
            value=f"copysign(fabs({_SINE}) < fabs({_COSINE}) ? f : 1 / f, {_SINE} * {_COSINE})",
        ),
    ),
    "tgamma": (
        _SHARED["tgamma"][0]._replace(
            value="x < -64 && x != nearest(x) ? 0 * parity(__builtin_floor(x)) : tgamma(x)"
        ),
    ),
    "lgamma": (_LGAMMA,),
    "lgamma_r": (_LGAMMA, _SHARED["lgamma_r"][1]),
    "normcdf": (Rule(value="erfcl(-x / __builtin_sqrtl(2)) / 2"),),
    "i1": (Rule("", ODD, value=_TINY.format("+") + "modified_bessel(1, x)"),),
    **{name: _wave(name) for name in ("j0", "j1", "y0", "y1")},
    "degrees": (Rule("", ODD, value="x * 180 / PI"),),
    "radians": (Rule("", ODD, value="x * PI / 180"),),
}
