"""Float arithmetic on halves, or rounded to half, for which AMD's GPUs have mixed instructions."""

import numpy as np
import pytest

from clcforge.catalog.types import Type
from support.devices import SimulatedGpu, simulated
from support.numbers import assert_same, combinations
from support.rocm_clang import through_clang
from tools import gpus

pytestmark = pytest.mark.usefixtures("built")

# No result is subnormal in float, and each quotient is exact.
X, Y = combinations(np.float16([0, -0.0, 2**-24, -(2**-14), 1, -1, 4, np.inf]), 2)
FORMULAS = {
    "x * y": np.multiply,
    "-(x * y)": lambda x, y: -(x * y),
    "x * 0x1.8p-30f": lambda x, y: x * np.float32(1.5 * 2**-30),
    "x / y": np.divide,
    "x / 3": lambda x, y: x / np.float32(3),
    "x + x": lambda x, y: x + x,
    "x - y": np.subtract,
    "y - x": lambda x, y: y - x,
    "fma(x, y, -0.0f * y)": lambda x, y: x * y + np.float32(-0.0) * y,
    "radians(x)": lambda x, y: np.radians(x),
}


@pytest.mark.parametrize(
    "device",
    [
        *simulated(*gpus.MAIN),
        *simulated(*gpus.FURTHER, marks=pytest.mark.slow),
        pytest.param(SimulatedGpu("gfx900", ("-cl-denorms-are-zero",)), id="gfx900-flushing"),
    ],
)
@pytest.mark.parametrize("width", [1, 2])
def test_zeros_keep_their_signs(device, width):
    half, single = Type("half", width), Type("float", width)
    results = {half: np.float16, single: np.float32}
    program = device.program(
        "".join(
            f"""kernel void
            {result}_{n}(global {half} *a, global {single} *b, global {result} *c) {{
              size_t i = get_global_id(0);
              {single} x = convert_{single}(a[i]), y = b[i];
              c[i] = convert_{result}({formula}); }}"""
            for n, formula in enumerate(FORMULAS)
            for result in results
        )
    )
    x, y = np.float32([X, Y])
    for n, (formula, reference) in enumerate(FORMULAS.items()):
        for result, dtype in results.items():
            got = np.ones(len(X), dtype)
            program[f"{result}_{n}"](len(X) // width, 32, X, y, got)
            with np.errstate(all="ignore"):
                want = reference(x, y).astype(dtype)
            np.testing.assert_allclose(got, want, rtol=2**-22, err_msg=formula)
            assert_same(got[want == 0], want[want == 0], x[want == 0], y[want == 0])


@pytest.mark.parametrize(
    "device",
    [
        *through_clang("gfx942", clangs=["clang-22"]),
        *through_clang("gfx90a", clangs=["clang-16", "clang-19"], marks=pytest.mark.slow),
    ],
)
def test_zeros_keep_their_signs_in_the_rocm_folder(device):
    source = """half __ocml_atanpi_f16(half);
        kernel void k(global half *h, float zero, float negative) {
          h[0] = degrees(h[0]);
          h[1] = __ocml_atanpi_f16(h[1]);
          vstore_half(zero * negative, 2, h);
        }"""
    h = np.float16([-0.0, -0.0, 1])
    device.program(source)["k"](1, 1, h, np.float32(0), np.float32(-1))
    assert_same(h, np.float16([-0.0] * 3))
