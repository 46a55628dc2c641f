"""clang compiles HIP, CUDA and OpenCL C with our layouts, and with no SDK."""

import re

import numpy as np
import pytest

import clcforge
from support.consumers import BITCODE, LIBDEVICE, assert_close, left_over, loaded
from support.tools import need, ptxas, run
from tools.consumers import clang

CLANGS = ["clang-22", *(pytest.param(f"clang-{n}", marks=pytest.mark.slow) for n in (16, 19))]
HIP_HEADER, CUDA_HEADER = (f"__clang_{each}_libdevice_declares.h" for each in ("hip", "cuda"))
# A kernel for each function, which takes its arguments from memory and stores its result.
CALLER = """
template <class T> __device__ T next(long *&data) { return *(T *)data++; }
template <auto function, class R, class... A> __device__ inline __attribute__((always_inline))
void call(long *data, R (*)(A...)) {
  if constexpr (__is_same(R, void)) function(next<A>(data)...);
  else { R result = function(next<A>(data)...); *(R *)data = result; }
}
#pragma clang diagnostic ignored "-Wunsequenced"
#define KERNEL(f) extern "C" __global__ void call##f(long *data) { call<f>(data, f); }
"""
# The large angle needs a table.
ARGUMENTS = {
    **dict.fromkeys(["sin", "cos", "tan"], (200000,)),
    **dict.fromkeys(["exp", "exp2", "log", "log2", "erf", "tgamma", "cbrt", "sqrt"], (2.75,)),
    **dict.fromkeys(["pow", "atan2", "fmod"], (2.75, -1.5)),
}


def calling(header, names):
    return "\n".join([f"#include <{header}>", CALLER, *(f"KERNEL({name})" for name in names)])


def hip(tool, names, *options, cpu="gfx90a"):
    source = calling(HIP_HEADER, names)
    return clang.hip(
        need(tool), source, clcforge.path("rocm", llvm=tool, over="none"), cpu, *options
    )


def cuda(tool, names, *options):
    source, library = calling(CUDA_HEADER, names), clcforge.path("cuda", llvm=tool) / LIBDEVICE
    return clang.cuda(need(tool), source, library, "sm_90", *options)


def check_values(listing, cpu, spelling, dtype, names=ARGUMENTS):
    """Each argument has 8 bytes, and the result follows them."""
    assert left_over(listing) == []
    program = loaded(listing, cpu)
    for name in names:
        data = np.array([*ARGUMENTS[name], 0], dtype).repeat(8 // np.dtype(dtype).itemsize)
        program[f"call{spelling.format(name)}"](1, 1, data)
        got = data.reshape(len(ARGUMENTS[name]) + 1, -1)[-1, 0]
        assert_close(got, name.replace("tgamma", "gamma"), *ARGUMENTS[name])


@pytest.mark.parametrize("tool", CLANGS)
def test_all_of_the_hip_header(built, tool):
    names = clang.declared(need(tool), HIP_HEADER)
    assert len(names) > 200
    listing = hip(tool, names)
    assert listing.count(".amdhsa_kernel ") == len(names)
    assert left_over(listing) == []


@pytest.mark.parametrize("tool", CLANGS)
def test_all_of_the_cuda_header(built, tool, tmp_path):
    names = clang.declared(need(tool), CUDA_HEADER)
    assert len(names) > 300
    listing = cuda(tool, names)
    assert listing.count(".entry ") == len(names)
    assert left_over(listing) == []
    ptxas(listing.encode(), tmp_path, "sm_90", "-O0")


@pytest.mark.parametrize("tool", ["clang-16", "clang-19"])
@pytest.mark.parametrize(
    ("spelling", "dtype"),
    [("__ocml_{}_f32", "f4"), ("__ocml_{}_f64", "f8"), ("__nv_{}f", "f4"), ("__nv_{}", "f8")],
)
def test_an_older_clang_gives_right_values_with_the_files_that_it_wrote(
    built, tool, spelling, dtype, tmp_path
):
    names = [spelling.format(name) for name in ARGUMENTS]
    if "nv" in spelling:
        check_values(listing := cuda(need(tool), names), "sm_90", spelling, dtype)
        ptxas(listing.encode(), tmp_path, "sm_90", "-O0")
    else:
        listing = hip(need(tool), names, "-mcode-object-version=5")
        check_values(listing, "gfx90a", spelling, dtype)


def test_an_older_clang_takes_the_default_files_but_not_those_for_our_llvm(built):
    assert clang.hip(need("clang-19"), "", clcforge.path("rocm", over="none"), "gfx90a")
    with pytest.raises(clcforge.Error, match="Producer: 'LLVM22"):
        clang.hip(need("clang-19"), "", clcforge.path("rocm", llvm=22, over="none"), "gfx90a")


def test_what_is_undefined_or_not_inlined_is_noticed(built):
    source = """extern "C" { __device__ int absent(int);
        static __device__ __attribute__((noinline)) int kept(int x) { return absent(x); }
        __global__ void k(int *p) { *p = kept(*p); } }"""
    tool = need("clang-22")
    for listing in (
        clang.hip(tool, source, clcforge.path("rocm", over="none") / BITCODE, "gfx90a"),
        clang.cuda(tool, source, clcforge.path("cuda") / LIBDEVICE, "sm_90"),
    ):
        assert [re.search("kept|absent", n)[0] for n in left_over(listing)] == ["kept", "absent"]


@pytest.mark.parametrize(
    ("cpu", "options"),
    [
        ("gfx900", ["-mcode-object-version=5"]),
        ("gfx942", ["-ffast-math"]),
        ("gfx950", ["-fgpu-flush-denormals-to-zero"]),
        ("gfx1100", ["-fno-hip-fp32-correctly-rounded-divide-sqrt"]),
        ("gfx1201", ["-mwavefrontsize64"]),
        ("gfx10-3-generic", []),
    ],
)
def test_clang_finds_the_files_of_each_mode_and_their_branches_fold(built, cpu, options):
    listing = hip("clang-22", ["__ocml_exp_f32", "__ocml_sqrt_f32"], *options, cpu=cpu)
    assert "__oclc" not in listing
    check_values(listing, cpu, "__ocml_{}_f32", "f4", ["exp", "sqrt"])


@pytest.mark.parametrize("tool", ["clang-22", "clang-19", "clang-16"])
def test_opencl_c_takes_its_builtins_from_the_rocm_folder(built, tool):
    source = b"kernel void k(global float4 *p) { p[get_global_id(0)] = exp(normalize(*p)); }"
    listing = run(
        *(need(tool), "-x", "cl", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-Werror", "-S"),
        f"--rocm-path={clcforge.path('rocm', llvm=tool, over='none')}",
        *("-mcode-object-version=5", "-", "-o", "-"),
        input=source,
    )
    assert left_over(listing) == []
    p = np.float32([[1, -2, 2, 4], [0, 0, 0, 0]])
    loaded(listing, "gfx90a")["k"](1, 1, p, offset=1)
    assert_close(p[1], "exp", p[0] / 5)


@pytest.mark.parametrize("tool", ["clang-22", "clang-16"])
def test_a_code_object_without_our_hidden_arguments_is_refused(built, tool):
    source = """extern "C" { __device__ unsigned long __ockl_get_local_size(unsigned);
        __global__ void k(long *p) { *p = __ockl_get_local_size(0); } }"""

    def compiled(version, *options):
        folder = clcforge.path("rocm", llvm=need(tool), over="none")
        return clang.hip(
            tool, source, folder, "gfx90a", f"-mcode-object-version={version}", *options
        )

    size = np.zeros(1, np.int64)
    loaded(compiled(5), "gfx90a")["k"](96, 48, size)
    assert size == 48
    assert "clcforge_needs" not in compiled(5, "-O0")
    assert "clcforge_needs" in compiled(4, "-O0")
    assert left_over(compiled(4)) == ["clcforge_needs_code_object_version_5_or_later"]
