"""Large arguments of sin and cos, which are reduced with a table of padded vectors."""

import numpy as np
import pytest

import clcforge
from support import devices
from support.consumers import LIBDEVICE
from support.tools import need, run
from tools import gpus, simulator
from tools.consumers import clang

pytestmark = pytest.mark.usefixtures("built")

FLOATS = np.float32([200000, *(1.7 * 2.0**n for n in range(17, 127))])
DOUBLES = np.float64([1e22, *(1.7 * 2.0**n for n in range(17, 1023, 7))])
SOURCE = """
kernel void of_floats(global float *p) { p += get_global_id(0); *p = sin(*p); }
kernel void of_doubles(global double *p) { p += get_global_id(0); *p = sin(*p); }"""
CUDA = """
extern "C" __device__ float __nv_sinf(float);
extern "C" __device__ double __nv_sin(double);
extern "C" __global__ void of_floats(float *p) {
  p += __nvvm_read_ptx_sreg_tid_x(); *p = __nv_sinf(*p); }
extern "C" __global__ void of_doubles(double *p) {
  p += __nvvm_read_ptx_sreg_tid_x(); *p = __nv_sin(*p); }"""


def check(program):
    for kernel, angles in (("of_floats", FLOATS), ("of_doubles", DOUBLES)):
        found = angles.copy()
        program[kernel]((len(found),), (len(found),), found)
        wanted = np.sin(angles.astype(np.float64)).astype(angles.dtype)
        np.testing.assert_array_max_ulp(found, wanted, 4)


@pytest.mark.parametrize("device", [*devices.simulated(*gpus.MAIN), devices.NVIDIA])
def test_through_our_driver(device):
    check(device.program(SOURCE))


@pytest.mark.parametrize("math", [None, "portable", "correct"])
def test_through_clang_with_our_cuda_file(math):
    ptx = clang.cuda(need("clang-22"), CUDA, clcforge.path("cuda", math) / LIBDEVICE, "sm_80")
    check(simulator.load(ptx.encode()))


@pytest.mark.parametrize("opt", [0, 3])
def test_through_llc_from_our_bitcode(opt):
    bitcode = clcforge.compile(SOURCE, "nvptx64", emit="bc", opt=opt)
    check(
        simulator.load(run(need("llc-22"), "-mcpu=sm_80", "-mattr=+ptx78", input=bitcode).encode())
    )
