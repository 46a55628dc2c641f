"""half_* and native_* stay within their functions' ranges, however far outside their domains."""

import functools
import re

import numpy as np
import pytest

from support.float_loops import (
    HUGE,
    TARGETS,
    TINY,
    as_floats,
    by_exponent,
    float_expressions,
    with_signs,
)

pytestmark = pytest.mark.usefixtures("built")

NEVER_NEGATIVE = ("exp", "exp2", "exp10", "sqrt", "rsqrt", "recip", "powr", "divide")
LOGARITHMS = ("log", "log2", "log10")
NAMES = ("sin", "cos", "tan", *NEVER_NEGATIVE, *LOGARITHMS)
KINDS = ("half", "native")


@functools.cache
def loops(target):
    calls = {
        f"{kind}_{name}": f"{kind}_{name}({'x, y' if name in ('powr', 'divide') else 'x'})"
        for kind in KINDS
        for name in NAMES
    }
    return float_expressions(calls, target)


@functools.cache
def angles():
    crests = np.arange(0, 2**22, 41) * (np.pi / 2)
    known = [float.fromhex(each) for each in ("0x1.f8p24", "0x1p100", "0x1.f4cp40")]
    parts = [known, crests, by_exponent(TINY, HUGE), by_exponent(2**16, 2**26)]
    return with_signs(as_floats(np.concatenate(parts)))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("target", TARGETS)
def test_sines_are_within_one_and_tangents_are_numbers(target, kind):
    # A GPU's native sine is its instruction. NVIDIA's error is that of the PTX manual.
    error = {"host": 0, "sm": 2**-14.7, "gfx": 2**-20}[re.match("[a-z]+", target)[0]]
    limit = 1 + error * (kind == "native")
    for name in ("sin", "cos"):
        assert (abs(loops(target)(f"{kind}_{name}", angles())) <= limit).all()
    assert not np.isnan(loops(target)(f"{kind}_tan", angles())).any()


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_so_they_are_for_every_float_that_is_reduced_beyond_the_domain(kind):
    for exponent in range(16, 25):
        x = np.ldexp(np.arange(2**23, 2**24, dtype=np.float32), exponent - 23)
        assert all((abs(loops("host")(f"{kind}_{name}", x)) <= 1).all() for name in ("sin", "cos"))
        assert not np.isnan(loops("host")(f"{kind}_tan", x)).any()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("target", TARGETS)
def test_the_others_keep_their_signs_and_give_no_nan(target, kind):
    x, y = by_exponent(TINY, HUGE), by_exponent(TINY, HUGE, 1)
    for name in NEVER_NEGATIVE:
        first = with_signs(x) if name.startswith("exp") else x
        assert (loops(target)(f"{kind}_{name}", first, y) >= 0).all(), name
    for name in LOGARITHMS:
        assert (loops(target)(f"{kind}_{name}", x) * np.log(x) >= 0).all(), name
