"""Every math function of our `cuda` and `rocm` files, as clang compiles it for CUDA and HIP."""

import numpy as np
import pytest

from support import clang_math
from tools import gpus, harness
from tools.accuracy import functions, inputs, simulated
from tools.accuracy.formats import same_bits
from tools.simulator import Errors

SAMPLES = 12_000
# Between them they have each table, and each way to return a second result.
SAMPLE = ("sin", "tan", "sincos", "exp", "log", "pow", "erf", "lgamma", "remquo", "sqrt", "j0")

pytestmark = pytest.mark.usefixtures("built")


def forms_of(name, gpu):
    return [each for each in functions.select([name]) if clang_math.export_of(each, gpu)]


CASES = [
    pytest.param(name, gpu, marks=() if name in SAMPLE else pytest.mark.slow)
    for name in functions.builtins()
    for gpu in gpus.MAIN
    if forms_of(name, gpu)
]


def compiled(name, gpu, math=None):
    chosen = {each: clang_math.loop_of(each, gpu) for each in forms_of(name, gpu)}
    return chosen, clang_math.compiled(chosen.values(), gpu, clang_math.ours(gpu, math))


def test_only_what_the_vendors_lack_is_left_out():
    def left_out(gpu):
        return {name for name in functions.builtins() if not forms_of(name, gpu)}

    assert left_out("gfx942") == {"jn", "yn"}
    of_opencl_alone = "acospi asinpi atanpi atan2pi tanpi powr rootn fract mad maxmag minmag"
    # CUDA's `ilogb` and `nan` have other rules, which tests/libdevice checks.
    assert left_out("sm_90") == {*of_opencl_alone.split(), "lgamma_r", "ilogb", "nan"}


@pytest.mark.parametrize(("name", "gpu"), CASES)
def test_error_is_within_the_bound(name, gpu):
    chosen, code = compiled(name, gpu)
    for function, loop in chosen.items():
        on_gpu = simulated.Simulated(function, gpu, code, loop)
        verdict = on_gpu.measure(SAMPLES)
        bound = clang_math.OWN_BOUNDS.get(
            clang_math.export_of(function, gpu).name, on_gpu.function.bound
        )
        assert verdict.holds(bound), f"{function}: {verdict}"


@pytest.mark.parametrize("math", ["portable", "correct"])
@pytest.mark.parametrize(("name", "gpu"), CASES)
def test_a_mode_gives_the_hosts_bits(name, gpu, math):
    chosen, code = compiled(name, gpu, math)
    for function, loop in chosen.items():
        parts = (
            inputs.edges(function),
            inputs.every_binade(function),
            inputs.samples(function, 4000),
        )
        given = [np.concatenate(each) for each in zip(*parts, strict=True)]
        results = harness.Runner(code, loop, Errors.MIXED)(*given)
        for got, want in zip(results, clang_math.on_host(function, math)(*given), strict=True):
            wrong = np.flatnonzero(~same_bits(got, want))[:3]
            assert not len(wrong), (str(function), [each[wrong] for each in (*given, got, want)])
