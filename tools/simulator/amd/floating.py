"""The vector unit's floating-point operations and conversions."""

import functools
from collections.abc import Callable

import gmpy2
import numpy as np

from tools.accuracy.formats import Array
from tools.simulator import approximations, floats, integers
from tools.simulator.amd.operations import define
from tools.simulator.floats import Rounded, Rounding
from tools.simulator.meanings import CONVERSION
from tools.simulator.memory import GARBAGE

FLOATING = "f{16,32,64}"
_Choice = Callable[[Array, Array], Array]


def _extremes(low: str, high: str, middle: str, suffix: str, least: _Choice, most: _Choice) -> None:
    def median(a: Array, b: Array, c: Array) -> Array:
        top = most(most(a, b), c)
        of_numbers = np.select([top == a, top == b], [most(b, c), most(a, c)], most(a, b))
        return np.where(floats.unordered(a, b) | np.isnan(c), least(least(a, b), c), of_numbers)

    define(f"{low}{suffix}_{FLOATING}", least)
    define(f"{high}{suffix}_{FLOATING}", most)
    define(f"{low}3{suffix}_{FLOATING}", lambda a, b, c: least(least(a, b), c))
    define(f"{high}3{suffix}_{FLOATING}", lambda a, b, c: most(most(a, b), c))
    define(f"{low}{high}{suffix}_{FLOATING}", lambda a, b, c: most(least(a, b), c))
    define(f"{high}{low}{suffix}_{FLOATING}", lambda a, b, c: least(most(a, b), c))
    if middle:
        define(f"{middle}{suffix}_{FLOATING}", median)


def _fraction(x: Array) -> Array:
    """It never rounds up to 1."""
    return np.minimum(x - np.floor(x), np.nextafter(x.dtype.type(1), x.dtype.type(0)))


def _exponent(x: Array) -> Array:
    return np.where(np.isfinite(x), np.frexp(x)[1], 0)


def _multiply_add(a: Array, b: Array, c: Array) -> Array:
    """Rounds twice, and has no subnormals."""
    return floats.flushed(floats.flushed(floats.flushed(a) * floats.flushed(b)) + floats.flushed(c))


@functools.cache
def _digits_of_two_over_pi() -> Array:
    """Element n has the 53 bits that follow the first n."""
    with gmpy2.context(precision=1300):
        digits = int(2 / gmpy2.const_pi() * 2**1200)
    return np.array([(digits << n + 53 >> 1200) % 2**53 for n in range(2700)], np.float64)


def _segment_of_two_over_pi(x: Array, segment: Array) -> Array:
    exponent = (integers.bits(x) >> 52 & 0x7FF).astype(np.int32)
    shift = 53 * (segment & 31).astype(np.int32) + np.maximum(exponent - 1077, 0)
    return np.ldexp(_digits_of_two_over_pi()[shift], -53 - shift + 128 * (exponent >= 1968))


def _to_integer(dtype: str) -> Callable[[Array], Array]:
    return lambda x: floats.to_integer(x, dtype)


def _pair(convert: Callable[[Array], Array]) -> _Choice:
    return lambda a, b: integers.concatenated(convert(a), convert(b))


def _into_byte(x: Array, place: Array, word: Array) -> Array:
    """The manual does not say how it rounds or saturates, so any other number gives garbage."""
    byte, shift = floats.to_integer(x, np.uint8), 8 * (place & 3)
    return word & ~(0xFF << shift) | np.where(byte == x, byte, GARBAGE) << shift


def _byte_to_float(n: int) -> Callable[[Array], Array]:
    return lambda word: word >> 8 * n & 0xFF


def _dot_product(a: Array, b: Array, c: Array) -> Array:
    products = integers.split(a, np.float16).astype(np.float32) * integers.split(b, np.float16)
    return c + products[..., 0] + products[..., 1]


define(f"add_{FLOATING}", floats.ADD)
define(f"sub_{FLOATING}", floats.SUBTRACT)
define(f"subrev_{FLOATING}", Rounded(lambda a, b: b - a))
define(f"mul_{FLOATING}", floats.MULTIPLY)
define(f"{{fma,fmaak,fmamk,fma_legacy}}_{FLOATING}", floats.FMA)
define(f"fmac_{FLOATING}", floats.FMA, accumulates=True)
define("{mad,madak,madmk}_f{16,32}", _multiply_add)
define("mac_f{16,32}", _multiply_add, accumulates=True)
define("dot2_f32_f16", _dot_product, "d <- b32 b32 d")
define("dot2{c,acc}_f32_f16", _dot_product, "d <- b32 b32 d", accumulates=True)
define("ldexp_f{32,64}", Rounded(np.ldexp), "d <- d i32")
define("ldexp_f16", Rounded(np.ldexp), "d <- d i16")
define(f"frexp_mant_{FLOATING}", lambda x: np.frexp(x)[0])
define("frexp_exp_{i16_f16,i32_f32,i32_f64}", _exponent)
define(f"trunc_{FLOATING}", lambda x: floats.quieted(np.trunc(x)))
define(f"floor_{FLOATING}", lambda x: floats.quieted(np.floor(x)))
define(f"ceil_{FLOATING}", lambda x: floats.quieted(np.ceil(x)))
define(f"rndne_{FLOATING}", lambda x: floats.quieted(np.rint(x)))
define(f"fract_{FLOATING}", _fraction)
define("trig_preop_f64", _segment_of_two_over_pi, "d <- d u32")
for names, approximation in approximations.AMD.items():
    define(names, approximation)

# Before gfx12, and in the mode that kernels have, a signalling NaN goes before a number.
_extremes("min", "max", "med3", "", *map(floats.signalling, (floats.minimum, floats.maximum)))
_extremes("min", "max", "med3", "_num", floats.minimum, floats.maximum)
_extremes("minimum", "maximum", "", "", *map(floats.keeping_nan, (floats.minimum, floats.maximum)))

define("cvt_{f32_f16,f16_f32,f64_f32,f32_f64} cvt_f16_{i,u}16 cvt_f{32,64}_{i,u}32", CONVERSION)
for name, dtype in {"i16": "i2", "u16": "u2", "i32": "i4", "u32": "u4"}.items():
    define(f"cvt_{name}_{FLOATING}", _to_integer(dtype))
for n in range(4):
    define(f"cvt_f32_ubyte{n}", _byte_to_float(n), "d <- b32")
define("cvt_{floor,flr}_i32_f32", lambda x: floats.to_integer(np.floor(x), "i4"))
define("cvt_{nearest,rpi}_i32_f32", lambda x: floats.to_integer(np.floor(x + 0.5), "i4"))
define("cvt_pk_i16_f32", _pair(_to_integer("i2")), "b32 <- s")
define("cvt_pk_u16_f32", _pair(_to_integer("u2")), "b32 <- s")
define("cvt_pk_u8_f32", _into_byte, "b32 <- s b32")
define(
    "cvt_{pk_rtz,pkrtz}_f16_f32",
    _pair(lambda x: floats.converted(x, floats.HALF, Rounding.TO_ZERO)),
    "b32 <- s",
)
define("pack_b32_f16", _pair(floats.quieted))
