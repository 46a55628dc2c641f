"""imf's conversions, its arithmetic in each rounding mode, and its simple math."""

import re

import numpy as np
import pytest

from support import libdevice, numbers
from support.c_calls import DTYPES
from support.intrinsics import operands, values_of
from support.libdevice import INTEGERS, MODES, REALS
from support.numbers import assert_same, doubles
from tools.accuracy import formats

pytestmark = [
    pytest.mark.usefixtures("built"),
    pytest.mark.parametrize("target", libdevice.TARGETS),
]

_CONVERSION = re.compile(r"__imf_([a-z]+)2([a-z]+)(?:_(r.))?")
CONVERSIONS = [
    match
    for name in libdevice.names("imf conversions")
    if (match := _CONVERSION.fullmatch(name)) and {match[1], match[2]} <= {*INTEGERS, *REALS}
]
OPERATIONS = ("add", "sub", "mul", "div", "rcp", "sqrt", "fma")


@pytest.fixture
def imf(target):
    return lambda name: libdevice.loops("imf reals", target)[f"__imf_{name}"]


def directed_name(operation, form, mode):
    is_float = form == "float"
    name = operation + "f" * is_float if operation in ("sqrt", "fma") else form[0] + operation
    return f"{name}_{mode}"


@pytest.mark.parametrize("match", CONVERSIONS, ids=lambda match: match[0])
def test_conversion(match, target):
    name, source, result, mode = match[0], match[1], match[2], match[3] or "rn"
    x = values_of(source) if source in REALS else numbers.integers(DTYPES[INTEGERS[source]])
    if result in REALS:
        want = formats.rounded(x, result, mode)
    else:
        want = numbers.to_integer(DTYPES[INTEGERS[result]], mode, x)
    assert_same(libdevice.loops("imf conversions", target)[name](x), want, x)


def test_reinterpreting_keeps_the_bits(target):
    loops = libdevice.loops("imf conversions", target)
    for real, name, dtype in (
        ("half", "short", np.int16),
        ("half", "ushort", np.uint16),
        ("float", "int", np.int32),
        ("float", "uint", np.uint32),
        ("double", "longlong", np.int64),
    ):
        bits = numbers.integers(dtype)
        assert_same(loops[f"__imf_{real}_as_{name}"](bits.view(DTYPES[REALS[real]])), bits)
        assert_same(loops[f"__imf_{name}_as_{real}"](bits).view(dtype), bits)
    high, low = (bits >> 32).astype(np.int32), bits.astype(np.int32)
    assert_same(loops["__imf_double2hiint"](bits.view(np.float64)), high)
    assert_same(loops["__imf_double2loint"](bits.view(np.float64)), low)
    assert_same(loops["__imf_hiloint2double"](high, low).view(np.int64), bits)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("form", ["float", "double"])
@pytest.mark.parametrize("operation", OPERATIONS)
def test_directed_arithmetic(operation, form, mode, imf):
    given = operands(form, {"rcp": 1, "sqrt": 1, "fma": 3}.get(operation, 2))
    exact = ("div", np.ones_like(given[0])) if operation == "rcp" else (operation,)
    want = formats.mpfr(form, mode, *exact, *given)
    assert_same(imf(directed_name(operation, form, mode))(*given), want, *given)


@pytest.mark.parametrize(("form", "suffix"), [("half", "f16"), ("float", "f"), ("double", "")])
def test_simple_math(form, suffix, imf):
    (x,), pair, triple = (operands(form, arity) for arity in (1, 2, 3))
    for name in ("ceil", "floor", "rint", "trunc", "fabs"):
        assert_same(imf(name + suffix)(x), getattr(np, name)(doubles(x)), x)
    assert_same(imf("sqrt" + suffix)(x), formats.mpfr(form, "rn", "sqrt", x), x)
    assert_same(imf("inv" + suffix)(x), formats.mpfr(form, "rn", "div", np.ones_like(x), x), x)
    assert_same(imf("fma" + suffix)(*triple), formats.mpfr(form, "rn", "fma", *triple), *triple)
    assert_same(imf("copysign" + suffix)(*pair), np.copysign(*pair), *pair)
    for name in ("fmin", "fmax"):  # C leaves the order of the zeros open
        want = getattr(np, name)(*map(doubles, pair))
        assert_same(doubles(imf(name + suffix)(*pair)) + 0.0, want + 0.0, *pair)

    got, regular = doubles(imf("rsqrt" + suffix)(x)), np.isfinite(x) & (doubles(x) > 0)
    with np.errstate(all="ignore"):
        assert_same(got[~regular], 1 / np.sqrt(doubles(x[~regular])), x[~regular])
    exact = formats.mpfr("double", "rn", "rec_sqrt", x[regular])
    ulp = formats.BY_NAME[form].ulp(exact)
    assert (abs(got[regular] - exact) / ulp).max() <= (0.5 if form == "half" else 2)


def test_rcp64h_is_the_upper_word_of_the_reciprocal(imf):
    x = np.array([3, -0.1, 2.0**-900, 1e308, np.inf, -0.0])
    upper = np.uint64(0xFFFFFFFF << 32)
    with np.errstate(divide="ignore"):
        want = (1 / (x.view(np.uint64) & upper).view(float)).view(np.uint64) & upper
    want[3] = 0  # a subnormal result is flushed
    assert_same(imf("rcp64h")(x), want.view(float), x)


def test_saturate(imf):
    x = values_of("float")
    assert_same(imf("saturatef")(x), np.clip(np.nan_to_num(x, nan=0), 0, 1) + 0.0, x)


@pytest.mark.parametrize("name", ["exp", "exp10", "log", "log2", "log10", "fdivide", "pow"])
def test_fast_functions_are_close(name, imf):
    x, y = np.random.default_rng(0).uniform([[0.01], [-4]], [[8], [4]], (2, 5000)).astype("f4")
    given = (x, y) if name in ("fdivide", "pow") else (x,) if "log" in name else (y,)
    exact = formats.mpfr("double", "rn", name.replace("fdivide", "div"), *given)
    got = imf(f"fast_{name}f")(*given)
    np.testing.assert_allclose(got, exact, rtol=2**-18, atol=2**-21 * ("log" in name))
