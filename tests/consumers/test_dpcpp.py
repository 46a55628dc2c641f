"""The `dpcpp` layout. No DPC++ runs here: clang and llvm-link take the steps of its driver."""

import re

import numpy as np
import pytest

import clcforge
from support.tools import need, ptxas, run
from tools import simulator

pytestmark = pytest.mark.usefixtures("built")

GPUS = {"nvptx64-nvidia-cuda": "sm_80", "amdgcn-amd-amdhsa": "gfx90a"}
# In the order in which the driver links them, with one of the two for bfloat16.
SPIR_FILES = "crt complex complex-fp64 cmath cmath-fp64 imf imf-fp64 imf-bf16 fallback-bfloat16"
SOURCE = """
#ifdef __SYCL_DEVICE_ONLY__
#define DEVICE [[clang::sycl_external]]
#else
#define DEVICE
#endif
DEVICE unsigned long __spirv_BuiltInGlobalInvocationId(int);
DEVICE float __spirv_ocl_exp(float);
extern "C" {
DEVICE float cbrtf(float);
DEVICE double __devicelib_tanh(double);
DEVICE float __imf_fadd_ru(float, float);
DEVICE double __imf_rcp64h(double);
DEVICE float __imf_bfloat162float(unsigned short);
DEVICE unsigned short __devicelib_ConvertFToBF16INTEL(const float &);
DEVICE void __assert_fail(const char *, const char *, unsigned, const char *);
DEVICE KERNEL void f(float [[clang::opencl_global]] *rows) {
  auto row = rows + 6 * __spirv_BuiltInGlobalInvocationId(0);
  float x = row[0];
  if (x < 0) __assert_fail("x >= 0", "f.cpp", 1, "f");
  row[0] = __spirv_ocl_exp(x), row[1] = cbrtf(x), row[2] = __devicelib_tanh(x);
  row[3] = __imf_fadd_ru(x, 0x1p-60f), row[4] = __imf_rcp64h(x);
  row[5] = __imf_bfloat162float(__devicelib_ConvertFToBF16INTEL(x + 0x1p-10f));
}
}"""


def compiled(folder, *options, clang="clang-22"):
    command = [need(clang), *options, "-O2", "-x", "c++", "-c", "-emit-llvm", "-"]
    run(*command, "-o", folder / "user.bc", input=SOURCE.encode())
    return folder / "user.bc"


def undefined(path):
    return set(run(need("llvm-nm-22"), "--undefined-only", "-j", path).split())


def machine_code(triple, layout, folder, version=22):
    clang, cpu, is_amd = f"clang-{version}", GPUS[triple], triple.startswith("amd")
    libspirv = layout / f"lib/clc/remangled-l64-signed_char.libspirv-{triple}.bc"
    of_version_7 = layout / f"lib/{triple}/libspirv.l64.signed_char.bc"
    assert of_version_7.read_bytes() == libspirv.read_bytes()
    target = [f"--target={triple}", "-nogpulib", f"-m{'cpu' if is_amd else 'arch'}={cpu}"]
    target += [] if is_amd else ["--cuda-feature=+ptx78"]
    kernel = f"-DKERNEL=__attribute__(({'amdgpu' if is_amd else 'nvptx'}_kernel))"
    builtins = ("-Xclang", "-mlink-builtin-bitcode", "-Xclang", libspirv)
    user = compiled(folder, *target, kernel, *builtins, clang=clang)
    assert not any("__spirv" in name for name in undefined(user))
    libraries = [layout / f"lib/devicelib-{triple}.bc", libspirv]
    libraries += [clcforge.path("rocm", over="none") / "oclc_abi_version_500.bc"] * is_amd
    run(need(f"llvm-link-{version}"), "-only-needed", user, *libraries, "-o", folder / "all.bc")
    run(clang, *target, "-O2", *["-S"] * (not is_amd), folder / "all.bc", "-o", folder / "code")
    return (folder / "code").read_bytes()


def check_values(kernel):
    x = np.float32([0.5, 1, 8])
    rows = np.repeat(x, 6).reshape(3, 6)
    kernel(3, 3, rows)
    np.testing.assert_allclose(rows[:, :3].T, [np.exp(x), np.cbrt(x), np.tanh(x)], rtol=3e-7)
    np.testing.assert_array_equal(rows[:, 3:].T, [np.nextafter(x, 9), 1 / x, x])


@pytest.mark.parametrize("triple", GPUS)
def test_a_gpu_needs_no_other_library(triple, tmp_path):
    code = machine_code(triple, clcforge.path("dpcpp"), tmp_path)
    if triple.startswith("amd"):
        assert undefined(tmp_path / "code") == set()
    else:
        ptxas(code, tmp_path)
        assert re.findall(rb"\.extern \.func (\w+)", code) == [b"__assertfail"]
    kernel = simulator.load(code)["f"]
    check_values(kernel)
    with pytest.raises(simulator.Trapped) as raised:
        kernel(1, 1, np.full(6, -1, np.float32))
    assert b"x >= 0" in raised.value.printed[0].text


@pytest.mark.slow
def test_an_older_llvm_reads_its_own_folder(tmp_path):
    layout = clcforge.path("dpcpp", llvm=need("clang-19"))
    code = machine_code("nvptx64-nvidia-cuda", layout, tmp_path, 19)
    ptxas(code, tmp_path)
    check_values(simulator.load(code)["f"])


@pytest.mark.slow
@pytest.mark.parametrize("math", [None, "portable"])
def test_a_math_mode_is_built_into_it(math, tmp_path):
    code = machine_code("nvptx64-nvidia-cuda", clcforge.path("dpcpp", math), tmp_path)
    check_values(simulator.load(code)["f"])
    assert (b".approx" not in code) == (math == "portable")


def spir_files():
    return [clcforge.path("dpcpp") / f"lib/libsycl-{stem}.bc" for stem in SPIR_FILES.split()]


def test_spir_is_left_with_only_spirvs_instructions_and_gives_the_right_values(tmp_path):
    user = compiled(
        tmp_path, "--target=x86_64-linux-gnu", "-fsycl", "-fsycl-device-only", "-DKERNEL="
    )
    run(need("llvm-link-22"), "-only-needed", user, *spir_files(), "-o", tmp_path / "all.bc")
    names = {
        re.match(r"_Z\d+__spirv_([A-Za-z_]+?)(i|f|PU.*)$", n)[1]
        for n in undefined(tmp_path / "all.bc")
    }
    assert names == {"BuiltInGlobalInvocationId", "ocl_exp", "ocl_printf"}
    kernel = "void f(global float *); kernel void k(global float *rows) { f(rows); }"
    check_values(clcforge.Program(kernel, [tmp_path / "all.bc"])["k"])


def test_spirs_files_share_no_name_and_lose_none(built, tmp_path):
    def exports(*paths):
        listed = run(need("llvm-nm-22"), "--extern-only", "--defined-only", "-j", *paths).split()
        return sorted(name for name in listed if not name.endswith(":"))

    libraries = ("crt", "complex", "cmath", "imf", "bf16")
    ours = (built / f"lib/spirv64/libdevice-{name}.bc" for name in libraries)
    assert exports(*spir_files()) == exports(*ours)
    _, single, double, *_, fallback = spir_files()
    assert "csqrtf" in exports(single) and "csqrt" in exports(double)
    assert exports(fallback) == exports(fallback.with_name("libsycl-native-bfloat16.bc"))
