"""Double-precision references for the one-argument float functions, as C over glibc's libm."""

import functools
import re
from typing import NamedTuple

import gmpy2

from clcforge.catalog.math.record import EVEN, MathFunction, records
from clcforge.catalog.math.record import ODD as ODD
from tools import special_functions
from tools.accuracy.functions import arguments_of, reference_of
from tools.expressions import Operation, evaluate, in_c


class Rule(NamedTuple):
    """One result: `f = function(argument)`, in vectors where libmvec has it, and then `value`."""

    function: str = ""
    mirror: int = 0
    argument: str = "x"
    value: str = "f"
    # Holds at both ends of a block of consecutive floats only if the result is monotone in it.
    monotone: str = "1"
    is_integer: bool = False
    ulp_floor: str = "0"


_HELPERS = """
double lgamma(double), tgamma(double), frexp(double, int *), modf(double, double *);
int ilogb(double);
INLINE double mantissa(double x) { int exponent; return frexp(x, &exponent); }
INLINE double exponent(double x) { int exponent = 0; frexp(x, &exponent); return exponent; }
INLINE double fraction(double x) { double whole; return modf(x, &whole); }
INLINE double from_whole(double x) { return fabs(x - nearest(x)); }
// Near zero, gamma(1 + x) = 1 - EULER x to 40 bits, which is much quicker than the library.
#define NEAR_ZERO(x) (fabs(x) < 0x1p-20)
#define LARGE(x) (x > 0x1p12 && x < INFINITY)
INLINE double stirling(double x, double log_x) {
  return (x - 0.5) * log_x - x + 0.91893853320467274178 + 1 / (12 * x);
}
// An angle within pi/2 of zero with the sine of x + shift pi. libmvec is slow for large ones.
// The first two products are exact, and so is their sum wherever it cancels.
INLINE double reduced(double x, double shift, Word same_binade) {
  const double *parts = half_turns[same_binade.bits >> 23 & 255];
  double high = x * parts[0] + shift, whole = nearest(high + x * parts[1]);
  return PI * parity(whole) * (high - whole + x * parts[1] + x * parts[2]);
}
double j0(double), j1(double), y0(double), y1(double);
// Hankel's expansions of a Bessel function's phase and modulus, where mu is 4 order^2.
INLINE double hankel_angle(double x, double shift, double mu, Word same_binade) {
  const double *parts = half_turns[same_binade.bits >> 23 & 255];
  double high = x * parts[0] + shift, whole = nearest(high + x * parts[1]), u = 1 / x;
  double lead = (mu - 1) / 8 * u * (1 + (mu - 25) / 48 * u * u);
  return parity(whole) * (PI * (high - whole + x * parts[1] + x * parts[2]) + lead);
}
INLINE double hankel_modulus(double x, double mu) {
  double u = 1 / x, z = u * u;
  return __builtin_sqrt(2 / PI * u * (1 + (mu - 1) / 8 * z * (1 + 3 * (mu - 9) / 16 * z)));
}
"""


@functools.cache
def declarations() -> str:
    """Declares, for each binade, 1/pi less what only adds whole turns there, in parts of 28, 28 and
    53 bits.
    """
    rows = []
    with gmpy2.context(precision=400):
        for field in range(256):
            step = gmpy2.exp2(max(field, 1) - 150)  # between the binade's floats
            rest = gmpy2.fmod(1 / gmpy2.const_pi(), 2 / step)
            unit, parts = min(gmpy2.mpfr(1), 2 / step), []
            for _ in range(2):
                unit /= 2**28
                parts.append(gmpy2.floor(rest / unit) * unit)
                rest -= parts[-1]
            rows.append(f"{{{', '.join(float(part).hex() for part in (*parts, rest))}}}")
    table = f"static const double half_turns[256][3] = {{{', '.join(rows)}}};"
    return table + _HELPERS + special_functions.C_SOURCE


_SIN, _COS = (Rule("sin", argument=f"reduced(x, {shift}, in[0])") for shift in (0, 0.5))
_OF_HALF_TURNS = Rule("sin", value="f * parity(nearest(x)) + 0.0")
_LGAMMA = Rule(
    "log",
    argument="fabs(x)",
    value="NEAR_ZERO(x) ? -f - EULER * x : LARGE(x) ? stirling(x, f) : lgamma(x)",
)
_GAMMA_SIGN = "x > 0 ? 1 : x == nearest(x) ? 0 : x == x ? parity(__builtin_floor(x)) : x"


def _wave(name: str, shift: float) -> Rule:
    mu = 4 * int(name[1])
    return Rule(
        "sin",
        argument=f"x >= 4096 && x < INFINITY ? hankel_angle(x, {shift}, {mu}, in[0]) : 0",
        value=f"x >= 4096 ? f * hankel_modulus(x, {mu}) : {name}(x)",
    )


# Functions of x that the C library lacks or is slow at. Of several results, these are the first.
_WRITTEN_OUT = {
    **dict.fromkeys(("sin", "sincos"), _SIN),
    **dict.fromkeys(("lgamma", "lgamma_r"), _LGAMMA),
    **{n: _wave(n, by) for n, by in (("j0", 0.25), ("j1", -0.25), ("y0", -0.25), ("y1", -0.75))},
    "cos": _COS,
    "sinpi": _OF_HALF_TURNS._replace(argument="PI * (x - nearest(x))"),
    "cospi": _OF_HALF_TURNS._replace(argument="PI * (0.5 - from_whole(x))"),
    "tanpi": Rule(
        "tan",
        argument="PI * smaller(from_whole(x), 0.5 - from_whole(x))",
        value="copysign(from_whole(x) > 0.25 ? 1 / f : f,"
        " x == nearest(x) ? parity(x) : x - nearest(x))",
    ),
    "tgamma": Rule(
        value="NEAR_ZERO(x) ? 1 / x - EULER"
        " : x < -64 && x != nearest(x) ? 0 * parity(__builtin_floor(x)) : tgamma(x)"
    ),
    "ilogb": Rule(value="x == x ? ilogb(x) : __INT_MAX__", is_integer=True),
    "frexp": Rule(value="mantissa(x)"),
    "modf": Rule(value="fraction(x)"),
    "fract": Rule(
        "floor",
        value="x == 0 || fabs(x) == INFINITY ? copysign(0, x) : smaller(x - f, 1 - 0x1p-24)",
    ),
    "nan": Rule(value="NAN"),
}
_SECOND_RESULTS = {
    "sincos": [_COS._replace(mirror=EVEN, monotone="fabs(x) < 1")],
    "lgamma_r": [Rule(value=_GAMMA_SIGN, monotone="x > 2 || x <= -0x1p23", is_integer=True)],
    "frexp": [Rule("", EVEN, value="exponent(x)", monotone="x != 0", is_integer=True)],
    "modf": [Rule("trunc", ODD)],
    "fract": [Rule("floor")],
}
_INLINED = ("fabs", "sqrt", *special_functions.BY_NAME)


def _rule_of(record: MathFunction) -> Rule:
    """The reference's first call on one value of x is the rule's `function`."""
    inner: list[Rule] = []

    def engine(name: str) -> Operation | None:
        def call(*given: str) -> str:
            is_of_x = len(given) == 1 and re.search(r"\bx\b", given[0])
            if inner or not is_of_x or name in _INLINED:
                return str(operation and operation(*given))
            written = _WRITTEN_OUT.get(name) if given == ("x",) else None
            inner.append(written or Rule(name, argument=given[0]))
            return f"({inner[0].value})"

        operation = in_c(name)
        return call if name.islower() else operation

    value = evaluate(reference_of(record.name), engine, x="x", n="x")
    return (inner[0] if inner else Rule())._replace(
        value=value,
        mirror=record.symmetry,
        monotone=evaluate(record.monotone, in_c, x="x"),
        ulp_floor=evaluate(record.ulp_floor.get("float", "0"), in_c, x="x"),
    )


RULES: dict[str, tuple[Rule, ...]] = {
    each.name: (_rule_of(each), *_SECOND_RESULTS.get(each.name, ()))
    for each in records()
    if len(arguments_of(each.signatures[0])) == 1
}

# libdevice's conversions to bf16, by their definition, which is exact in double.
BF16_RULES = {
    f"__imf_float2bfloat16_{mode}": (
        Rule(value=f"__builtin_{rounding}(x * reciprocal_binade(bf16_unit(x))) * bf16_unit(x)"),
    )
    for mode, rounding in {"rn": "rint", "rz": "trunc", "ru": "ceil", "rd": "floor"}.items()
}
