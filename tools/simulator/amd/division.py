"""The three operations from which AMD's compilers build a correctly rounded quotient.

The manuals' pseudocode for them cannot be taken to the letter: it would scale a quotient by 2^64
and then undo that with 2^32. Each place that departs from it says so. The tests compare whole
divisions with IEEE's.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from tools.accuracy.formats import Array
from tools.simulator import floats, integers
from tools.simulator.amd.operations import define


class _Limits(NamedTuple):
    scale: int  # the power of two by which operands move out of danger
    far_apart: int  # a difference of exponents at which the quotient may overflow
    tiny: int  # the biased exponent of a numerator whose remainder would be subnormal
    underflow: int  # a difference of exponents below which the quotient is zero


_LIMITS = {floats.FLOAT: _Limits(64, 96, 23, -150), floats.DOUBLE: _Limits(128, 768, 53, -1075)}


def _biased_exponent(x: Array) -> Array:
    fraction_bits = floats.FORMATS[x.dtype].precision - 1
    return (integers.bits(floats.absolute(x)) >> fraction_bits).astype(np.int32)


def _scale(x: Array, denominator: Array, numerator: Array) -> tuple[Array, Array]:
    """x is one of the two. The second result tells whether the quotient must be scaled back."""
    limits, smallest = _LIMITS[x.dtype], floats.smallest_normal(x)
    gap = _biased_exponent(numerator) - _biased_exponent(denominator)
    # The pseudocode tests the reciprocal of a float as a double, which is never subnormal.
    has_tiny_reciprocal = abs(1 / denominator) < smallest
    has_tiny_quotient = abs(numerator / denominator) < smallest
    cases = [  # a condition, the direction in which x moves, and whether the quotient changes
        (gap >= limits.far_apart, 1 * (x == denominator), True),
        (floats.is_subnormal(denominator), 1, False),
        # The pseudocode scales this denominator up, where it would overflow.
        (has_tiny_reciprocal & has_tiny_quotient, -1 * (x == denominator), True),
        (has_tiny_reciprocal, -1, False),
        (has_tiny_quotient, 1 * (x == numerator), True),
        (_biased_exponent(numerator) <= limits.tiny, 1, False),
    ]
    conditions, directions, changes = zip(*cases, strict=True)
    scaled = np.ldexp(x, limits.scale * np.select(conditions, directions))
    has_zero = (numerator == 0) | (denominator == 0)
    return np.where(has_zero, np.nan, scaled), np.select(conditions, changes, False) & ~has_zero


def _finish(a: Array, b: Array, quotient: Array, scales_back: Array) -> Array:
    """A large quotient had been scaled down and a small one up. This rounds once, to nearest."""
    a, b, quotient, scales_back = np.broadcast_arrays(a, b, quotient, scales_back)
    scale = _LIMITS[a.dtype].scale
    exponent = np.where(scales_back, np.where(abs(quotient) >= 1, scale, -scale), 0)
    result: Array = np.ldexp(floats.fma(a, b, quotient), exponent)
    unit = float(np.finfo(a.dtype).smallest_subnormal)
    for at in map(tuple, np.argwhere((exponent < 0) & (abs(result) <= floats.smallest_normal(a)))):
        x, y, z = (Fraction(each[at].item()) for each in (a, b, quotient))
        result[at] = np.copysign(round((x * y + z) / 2**scale / Fraction(unit)) * unit, result[at])
    return result


def _fix_up(quotient: Array, denominator: Array, numerator: Array) -> Array:
    ordinary = (np.isfinite(each) & (each != 0) for each in (numerator, denominator))
    # The pseudocode looks for an overflow in the denominator, whose infinity it has dealt with.
    size = np.where(np.isfinite(quotient), abs(quotient), np.inf)
    if limits := _LIMITS.get(quotient.dtype):
        gap = _biased_exponent(numerator) - _biased_exponent(denominator)
        size = np.where(gap < limits.underflow, 0, size)
    signed = np.where(np.signbit(numerator) ^ np.signbit(denominator), -size, size)
    return np.where(np.logical_and(*ordinary), signed, numerator / denominator)


define("div_scale_f{32,64}", _scale, "d mask <- s")
define("div_fmas_f{32,64}", _finish, "d <- s s s mask")
define("div_fixup{,_legacy}_f{16,32,64}", _fix_up)
