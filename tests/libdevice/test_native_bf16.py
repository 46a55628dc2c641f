"""Which CPUs get the native-bf16 layers. The fallback gives the same values."""

import re

import pytest

import clcforge
from support.c_calls import check_code

pytestmark = pytest.mark.usefixtures("built")

KERNEL = """
    #include <clcforge/bf16.h>
    ushort __imf_ll2bfloat16_rn(long);
    kernel void k(global float3 *x, global ushort3 *out, long n) {
      out[0] = bf16_fma(bf16_from_float(x[0]), bf16_from_float_rtz(x[1]), out[0]);
      out[1].x = __imf_ll2bfloat16_rn(n); }"""


@pytest.mark.parametrize(
    ("target", "cpu", "has_them"),
    [
        ("nvptx64", "sm_75", False),
        ("nvptx64", "sm_80", True),
        ("amdgcn", "gfx942", False),
        ("amdgcn", "gfx950", True),
    ],
)
@pytest.mark.parametrize("options", [[], ["-cl-denorms-are-zero"], ["-O0"]], ids=str)
def test_instructions_appear_where_the_cpu_has_them(target, cpu, has_them, options, tmp_path):
    listing = clcforge.compile(KERNEL, target, cpu, options=options, emit="asm")
    assert bool(re.search(rb"(?m)^\t[a-z][\w.]*bf16", listing)) == has_them
    if target == "nvptx64":
        check_code(listing, target, tmp_path, cpu)
