"""Half vectors in the GPUs' packed arithmetic, and builtins that need no scratch memory."""

import numpy as np
import pytest

import clcforge
from support.devices import every_gpu
from support.float_loops import assert_within, evenly, float_expressions
from tools import harness
from tools.accuracy import formats, functions, loops

RELAXED = "-cl-fast-relaxed-math"
SCRATCH_SAMPLE = ("sin", "tan", "log", "fmod")

pytestmark = pytest.mark.usefixtures("built")


def halves(values):
    return values.astype(np.float16).astype(float)


@pytest.mark.parametrize("target", every_gpu())
def test_packed_mix_rounds_twice(target):
    call = "mix((half2)(x, y), (half2)(y, x), (half2)(0.3125f, 0.8125f))"
    run = float_expressions({"first": f"{call}.x", "second": f"{call}.y"}, target)
    x, y = halves(evenly(-9, 9)), halves(evenly(-99, 99, 2))
    for lane, start, end, a in (("first", x, y, 0.3125), ("second", y, x, 0.8125)):
        got = run(lane, x, y)
        allowed = (formats.HALF.ulp(end - start) * a + formats.HALF.ulp(got)) / 2
        assert_within(got, start + (end - start) * a, allowed, x, y)


@pytest.mark.parametrize("target", every_gpu())
def test_relaxed_half_minimum_and_maximum(target):
    pairs = "(convert_half2((float2)(x, y)), convert_half2((float2)(y, x)))"
    calls = {name: f"convert_float({name}{pairs}.x)" for name in ("min", "max")}
    run = float_expressions(calls, target, [RELAXED])
    x, y = halves(evenly(-9, 9)), halves(evenly(-8, 8, 2))
    assert (run("min", x, y) == np.minimum(x, y)).all()
    assert (run("max", x, y) == np.maximum(x, y)).all()


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name in SCRATCH_SAMPLE else pytest.mark.slow)
        for name in functions.builtins()
    ],
)
def test_three_lanes_need_no_scratch(name):
    forms = functions.select([name])
    source = harness.HALF + "".join(loops.loop(each, 3).kernel() for each in forms)
    code = clcforge.compile(source, "amdgcn", "gfx90a", options=[harness.LANGUAGE])
    assert [each.scratch_bytes for each in code.kernels.values()] == [0] * len(forms)
