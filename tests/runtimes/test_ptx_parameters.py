"""Kernels' parameters and required sizes in PTX, for CUDA's driver and for NVIDIA's OpenCL."""

import re

import numpy as np
import pytest

import clcforge
from support.linking import ir, refusal
from support.tools import ptxas
from tools import simulator

pytestmark = pytest.mark.usefixtures("built")

OPENCL = "nvptx64--nvidiacl"
SOURCE = """
constant float table[4] = {1, 2, 3, 4};
__attribute__((noinline)) float pick(constant float *from, int i) { return vload2(i, from).y; }
kernel void two_locals(global int *o, local int *a, char gap, local double16 *b) {
  local int own[64];
  int l = get_local_id(0);
  a[l] = 1, b[l] = 2, own[l] = l;
  barrier(CLK_LOCAL_MEM_FENCE);
  o[l] = a[l ^ 1] + b[l ^ 1].s3 + own[l ^ 1];
}
kernel void calls_one(global int *o, local int *a) { two_locals(o, a, 0, (local double16 *)a); }
kernel void constants(global float *o, constant float *c, int n) { *o = pick(n ? c : table, n); }
kernel void reads(global float *o, constant float *c) { o[get_global_id(0)] = c[get_local_id(0)]; }
typedef struct { int a[40]; } Big;
kernel void copies(global Big *o, constant Big *c, local int *unused) { *o = *c; printf("%d", 1); }
__attribute__((reqd_work_group_size(64, 2, 1))) kernel void sized(global int *o) { *o = 1; }
"""


def entry(ptx, name):
    return re.search(rf"\.entry {name}\(.*?\n}}\n", ptx.decode(), re.DOTALL)[0]


def parameters(ptx, name):
    return re.findall(rf"\.param (.*?)(?: \.align \d+)? {name}_param", entry(ptx, name))


@pytest.mark.parametrize("options", [["-O0"], ["-O3"], ["-O3", "-g", "-cl-std=CL3.0"]], ids=str)
@pytest.mark.parametrize("target", ["nvptx64", "nvptx64-nvidia-cuda"])
def test_cuda_gets_offsets_and_global_pointers(target, options, tmp_path):
    ptx = clcforge.compile(SOURCE, target, options=options)
    ptxas(ptx, tmp_path)
    assert parameters(ptx, "two_locals") == [".u64 .ptr .global", ".u64", ".u8", ".u64"]
    assert parameters(ptx, "constants") == [".u64 .ptr .global"] * 2 + [".u32"]
    assert re.search(rb"\.extern \.shared \.align 128 ", ptx)
    program, out = simulator.load(ptx), np.zeros(64, np.int32)
    offsets = (np.uint64(64 * 128), np.int8(0), np.uint64(0))
    program["two_locals"](64, 64, out, *offsets, shared_bytes=64 * 132)
    assert (out == 3 + (np.arange(64) ^ 1)).all()
    for n, wanted in ((0, 2), (1, 8)):
        picked = np.zeros(1, np.float32)
        program["constants"](1, 1, picked, np.float32([5, 6, 7, 8]), np.int32(n))
        assert picked == wanted
    kernel = ptx.kernels["two_locals"]
    assert kernel.takes_offsets
    assert [(p.space, p.size) for p in kernel.parameters] == [
        ("global", 8), ("local", 8), ("private", 1), ("local", 8),
    ]  # fmt: skip


def test_constant_parameters_are_read_only_and_other_modules_keep_the_bank():
    """Both are for speed, which no run shows."""
    lowered = clcforge.compile(SOURCE, "nvptx64")
    assert "ld.global.nc" in entry(lowered, "reads")
    source = "constant int t[] = {4, 9, 2}; kernel void k(global int *o) { *o = t[*o]; }"
    assert re.search(rb"\.const .* t\[", clcforge.compile(source, "nvptx64"))


def test_opencl_keeps_both_also_through_bitcode(tmp_path):
    bitcode = clcforge.compile(SOURCE, OPENCL, emit="bc")
    plain = clcforge.compile(SOURCE, "nvptx64", emit="bc")
    assert not plain.kernels["two_locals"].takes_offsets
    for ptx in (
        clcforge.compile(SOURCE, OPENCL),
        clcforge.link([bitcode]),
        clcforge.link([bitcode], "nvptx64"),
        clcforge.link([plain], OPENCL),
    ):
        assert parameters(ptx, "two_locals")[1] == ".u64 .ptr .shared"
        assert parameters(ptx, "constants")[1] == ".u64 .ptr .const"
        assert not ptx.kernels["two_locals"].takes_offsets
    ptxas(ptx, tmp_path, for_opencl=True)
    with pytest.raises(AssertionError, match="driver cannot give"):
        ptxas(ptx, tmp_path)
    ptxas(clcforge.link([bitcode], "nvptx64-nvidia-cuda"), tmp_path)


@pytest.mark.parametrize("opt", [0, 3])
@pytest.mark.parametrize("target", ["nvptx64", OPENCL])
def test_a_required_size_is_in_the_ptx(target, opt):
    ptx = clcforge.compile(SOURCE, target, opt=opt)
    assert ".reqntid 64, 2, 1" in entry(ptx, "sized") and ptx.count(b".reqntid") == 1
    assert ptx.kernels["sized"].required_size == (64, 2, 1)


def test_what_no_launch_can_give_is_refused_by_name():
    private = ir("define ptx_kernel void @k(ptr addrspace(5) %p) { ret void }", "nvptx64")
    assert "kernel 'k' takes a pointer to address space 5" in str(
        refusal(private, target="nvptx64")
    )
    source = """kernel void k(global int *o, constant int *c) {
      int x; __asm("ld.const.u32 %0, [%1];" : "=r"(x) : "l"(c)); *o = x; }"""
    with pytest.raises(clcforge.Error, match="'k' has assembly for constant memory"):
        clcforge.compile(source, "nvptx64")
