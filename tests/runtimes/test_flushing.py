"""`-cl-denorms-are-zero` is about float and double, and leaves half alone."""

import numpy as np
import pytest

from support.devices import SimulatedGpu
from tools import gpus

pytestmark = pytest.mark.usefixtures("built")

FLUSH = ("-cl-denorms-are-zero",)
TINY = np.float16(2**-20)


@pytest.mark.parametrize("gpu", gpus.MAIN)
@pytest.mark.parametrize("width", [1, 2])
def test_half_keeps_its_subnormals_and_float_does_not(gpu, width):
    source = """kernel void k(global T *h, global float *f) {
      T a = h[0], b = h[1];
      h[0] = a + a, h[1] = a - b, h[2] = a * 3, h[3] = fma(a, 2, b), h[4] = -a, h[5] = fabs(b);
      h[6] = fmax(a, b), h[7] = a > b ? a : b, h[8] = (half)(f[1] * *(global half *)h);
      f[0] += f[0]; }""".replace("T ", f"half{width} ".replace("1", ""))
    halves, floats = np.zeros((9, width), np.float16), np.float32([1e-40, 2])
    halves[:2] = [[TINY], [-TINY]]
    SimulatedGpu(gpu, FLUSH).program(source)["k"](1, 1, halves, floats)
    assert (halves.T / TINY == [2, 2, 3, 1, -1, 1, 1, 1, 4]).all() and floats[0] == 0


@pytest.mark.parametrize(
    "flushed",
    [
        '__asm("add.ftz.f16 %0, %1, %1;" : "=h"(*(global short *)h) : "h"(as_short(*h)))',
        "*h = flushing_fma(*h, 1, *h)",
    ],
)
def test_ptx_still_flushes_where_it_is_asked_to(flushed):
    source = f"""half flushing_fma(half, half, half) __asm("llvm.nvvm.fma.rn.ftz.f16");
      kernel void k(global half *h) {{ {flushed}; h[1] *= 3; }}"""
    halves = np.float16([TINY, TINY])
    SimulatedGpu("sm_90", FLUSH).program(source)["k"](1, 1, halves)
    assert halves.tolist() == [0, 3 * TINY]
