"""cl_khr_kernel_clock, and SPIR-V's instruction for it."""

import re
import time

import numpy as np
import pytest

import clcforge
from support import pocl
from support.devices import SimulatedGpu, every_gpu
from support.tools import ptxas

pytestmark = pytest.mark.usefixtures("built")

SCOPES = {"device": 1, "work_group": 2, "sub_group": 3}  # with SPIR-V's numbers
DECLARED = """
__attribute__((overloadable)) ulong __spirv_ReadClockKHR(int);
__attribute__((overloadable)) ulong __spirv_ReadClockKHR_Rulong(int);
__attribute__((overloadable)) uint2 __spirv_ReadClockKHR_Ruint2(int);
static ulong whole(uint2 halves) { return upsample(halves.y, halves.x); }
"""


def reads(scope):
    return [
        *(f"clock_read_{scope}()", f"whole(clock_read_hilo_{scope}())"),
        *(f"__spirv_ReadClockKHR{suffix}({SCOPES[scope]})" for suffix in ("", "_Rulong")),
        f"whole(__spirv_ReadClockKHR_Ruint2({SCOPES[scope]}))",
    ]


CALLS = [call for scope in SCOPES for call in reads(scope)] * 2


def kernel(calls):
    stores = "".join(f"*out++ = {call};" for call in calls)
    return f"""{DECLARED}kernel void k(global ulong *out) {{
      out += {len(calls)} * get_global_id(0); {stores} }}"""


def compiled(scope, target):
    source = kernel(reads(scope) * 2)
    return clcforge.compile(source, target, options=["-cl-std=CL3.0"])


def test_the_host_reads_the_monotonic_clock_anew_each_time():
    launch, out = clcforge.Program(kernel(CALLS), ["-cl-std=CL3.0"])["k"], np.zeros((16, 30), "u8")
    before = time.clock_gettime_ns(time.CLOCK_MONOTONIC)
    launch(16, 8, out)
    assert before <= out.min() and out.max() <= time.clock_gettime_ns(time.CLOCK_MONOTONIC)
    assert (out[:, 1:] >= out[:, :-1]).all() and (out[:, :15] != out[:, 15:]).any()


@pytest.mark.parametrize("name", every_gpu())
def test_a_gpu_reads_its_clock_anew_each_time(name):
    """The simulator's clocks count instructions."""
    out = np.zeros((16, len(CALLS)), np.uint64)
    SimulatedGpu(name).program(kernel(CALLS))["k"](16, 8, out)
    assert out.min() > 0 and (out[:, 1:] > out[:, :-1]).all() and out.max() < 2**32


@pytest.mark.parametrize("scope", SCOPES)
def test_nvptx64_counts_cycles_only_within_a_multiprocessor(scope, tmp_path):
    ptx = compiled(scope, "nvptx64")
    register = b"%globaltimer" if scope == "device" else b"%clock64"
    assert re.findall(rb"%globaltimer|%clock64", ptx) == [register] * 10
    ptxas(ptx, tmp_path)


@pytest.mark.parametrize("scope", SCOPES)
def test_spirv64_has_the_instruction(scope):
    code = compiled(scope, "spirv64")
    pocl.validate(code, "spv1.0")
    text = pocl.disassembled(code)
    assert re.findall(r"OpReadClockKHR \S+ %uint_(\d)", text) == [str(SCOPES[scope])] * 10
    assert "SPV_KHR_shader_clock" in text
