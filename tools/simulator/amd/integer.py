"""The vector unit's integer operations."""

from collections.abc import Callable

import numpy as np

from tools.accuracy.formats import Array
from tools.simulator import integers
from tools.simulator.amd import bit_counts
from tools.simulator.amd.operations import define
from tools.simulator.integers import add_with_carry, product24, split, subtract_with_borrow, widened

NARROW = "{i,u}{16,32}"


def _signed_multiply_add(a: Array, b: Array, c: Array) -> tuple[Array, Array]:
    """The second result is bit 64 of the true sum, which is its sign."""
    product = widened(a) * b
    return product + c, np.where((product < 0) == (c < 0), c < 0, product + c < 0)


def _median(a: Array, b: Array, c: Array) -> Array:
    return np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))


def _permute(a: Array, b: Array, selectors: Array) -> Array:
    """Selectors from 8 to 11 spread the sign of an odd byte. 12 gives 0, and any higher one 255."""
    chosen, source = split(selectors, np.uint8), integers.concatenated(b, a)[..., None]
    byte = (source >> 8 * (chosen & 7)).astype(np.uint8)
    sign = (source >> 16 * (chosen & 3) + 15 & 1).astype(np.uint8) * 255
    constant = np.where(chosen == 12, 0, 255).astype(np.uint8)
    return integers.joined(np.select([chosen < 8, chosen < 12], [byte, sign], constant))


def _mean_of_bytes(a: Array, b: Array, rounds_up: Array) -> Array:
    x, y, up = (split(each, np.uint8).astype(np.uint16) for each in (a, b, rounds_up))
    return integers.joined((x + y + (up & 1) >> 1).astype(np.uint8))


def _distances(a: Array, b: Array, part: str) -> Array:
    return integers.distance(split(a, part), split(b, part))


def _masked_distances(a: Array, b: Array, c: Array) -> Array:
    return (_distances(a, b, "u1") * (split(b, "u1") != 0)).sum(axis=-1) + c


def dot_product(first: str, second: str) -> Callable[[Array, Array, Array], Array]:
    def meaning(a: Array, b: Array, c: Array) -> Array:
        return integers.dot_product(split(a.astype("u4"), first), split(b.astype("u4"), second)) + c

    return meaning


def _pair(dtype: str) -> Callable[[Array, Array], Array]:
    return lambda *halves: integers.concatenated(
        *(integers.saturated(x, np.dtype(dtype)) for x in halves)
    )


define("mov_b{16,32,64} accvgpr_{read,write,mov}_b32 cvt_{i32_i16,u32_u16}", lambda a: a)

define(f"add{{,_nc}}_{NARROW}", np.add, saturates=True)
define(f"sub{{,_nc}}_{NARROW}", np.subtract, saturates=True)
define(f"subrev{{,_nc}}_{NARROW}", lambda a, b: b - a, saturates=True)
define("add_co_u32", add_with_carry, "d mask <- s")
define("sub_co_u32", subtract_with_borrow, "d mask <- s")
define("subrev_co_u32", lambda a, b: subtract_with_borrow(b, a), "d mask <- s")
define("{addc_co,add_co_ci}_u32", add_with_carry, "d mask <- s s mask")
define("{subb_co,sub_co_ci}_u32", subtract_with_borrow, "d mask <- s s mask")
define(
    "{subbrev_co,subrev_co_ci}_u32",
    lambda a, b, c: subtract_with_borrow(b, a, c),
    "d mask <- s s mask",
)
define("add3_u32", lambda a, b, c: a + b + c)
define("xad_u32", lambda a, b, c: (a ^ b) + c)
define("lshl_add_u32", lambda a, n, c: (a << (n & 31)) + c)
define("lshl_add_u64", lambda a, n, c: (a << (n & 7)) + c, "d <- d u32 d")
define("add_lshl_u32", lambda a, b, n: a + b << (n & 31))

define("mul_lo_u{16,32}", np.multiply)
define("mul_hi_{i,u}32", integers.high_product)
define("mul_{i32_i24,u32_u24}", product24)
define("mul_hi_{i32_i24,u32_u24}", lambda a, b: product24(a, b) >> 32)
define("mad_{i32_i24,u32_u24}", lambda a, b, c: product24(a, b) + c)
define("mad{,_legacy}_{i,u}16", lambda a, b, c: a * b + c, saturates=True)
define("mad_{i32_i16,u32_u16}", lambda a, b, c: widened(a) * b + c, "d <- s s d")
define("mad{,_co}_u64_u32", lambda a, b, c: add_with_carry(widened(a) * b, c), "d mask <- s s d")
define("mad{,_co}_i64_i32", _signed_multiply_add, "d mask <- s s d")

define(f"min_{NARROW}", np.minimum)
define(f"max_{NARROW}", np.maximum)
define(f"min3_{NARROW}", lambda a, b, c: np.minimum(np.minimum(a, b), c))
define(f"max3_{NARROW}", lambda a, b, c: np.maximum(np.maximum(a, b), c))
define("minmax_{i,u}32", lambda a, b, c: np.maximum(np.minimum(a, b), c))
define("maxmin_{i,u}32", lambda a, b, c: np.minimum(np.maximum(a, b), c))
define(f"med3_{NARROW}", _median)

define("not_b{16,32}", np.invert)
define("and_b{16,32}", np.bitwise_and)
define("or_b{16,32}", np.bitwise_or)
define("xor_b{16,32}", np.bitwise_xor)
define("xnor_b32", lambda a, b: ~(a ^ b))
define("or3_b32", lambda a, b, c: a | b | c)
define("xor3_b32", lambda a, b, c: a ^ b ^ c)
define("and_or_b32", lambda a, b, c: a & b | c)
define("lshl_or_b32", lambda a, n, c: a << (n & 31) | c)
define("lshlrev_b{16,32,64}", lambda n, a: a << bit_counts.within(a, n), "d <- u16 d")
define(
    "lshrrev_b{16,32,64} ashrrev_i{16,32,64}",
    lambda n, a: a >> bit_counts.within(a, n),
    "d <- u16 d",
)
define("alignbit_b32", lambda a, b, n: integers.concatenated(b, a) >> (n & 31), "d <- d d u16")
define("alignbyte_b32", lambda a, b, n: integers.concatenated(b, a) >> 8 * (n & 3), "d <- d d u16")
define("bfe_{i,u}32", lambda a, start, length: integers.field(a, start & 31, length & 31))
define("bfi_b32", lambda mask, a, b: mask & a | ~mask & b)
define("bfm_b32", lambda length, start: (1 << (length & 31)) - 1 << (start & 31))
define("bfrev_b32", integers.reversed_bits)
define("bcnt_u32_b32", lambda a, b: integers.count_ones(a) + b)
define("ctz_i32_b32 ffbl_b32", bit_counts.trailing_zeros)
define("clz_i32_u32 ffbh_u32", bit_counts.leading_zeros)
define("cls_i32 ffbh_i32", bit_counts.leading_sign_bits)
define("perm_b32", _permute)

define("lerp_u8", _mean_of_bytes, "u32 <- u32")
define("sad_u8", lambda a, b, c: _distances(a, b, "u1").sum(axis=-1) + c, "u32 <- u32")
define("sad_hi_u8", lambda a, b, c: (_distances(a, b, "u1").sum(axis=-1) << 16) + c, "u32 <- u32")
define("sad_u16", lambda a, b, c: _distances(a, b, "u2").sum(axis=-1) + c, "u32 <- u32")
define("sad_u32", lambda a, b, c: integers.distance(a, b) + c)
define("msad_u8", _masked_distances, "u32 <- u32")
define("dot4_u32_u8", dot_product("u1", "u1"), "d <- d", saturates=True)
define("dot4_i32_i8", dot_product("i1", "i1"), "d <- d", saturates=True)
define("dot4c_i32_i8", dot_product("i1", "i1"), "d <- d", accumulates=True)
define("dot2_u32_u16", dot_product("u2", "u2"), "d <- d", saturates=True)
define("dot2_i32_i16", dot_product("i2", "i2"), "d <- d", saturates=True)
define("dot2c_i32_i16", dot_product("i2", "i2"), "d <- d", accumulates=True)
define("cvt_pk_u16_u32", _pair("u2"), "b32 <- s")
define("cvt_pk_i16_i32", _pair("i2"), "b32 <- s")
define(
    "sat_pk_u8_i16",
    lambda a: integers.joined(integers.saturated(split(a, "i2"), np.dtype("u1"))),
    "b16 <- b32",
)
