"""The names and signatures of `nv` and `ocml`, and their callers on every target."""

import re
from pathlib import Path

import numpy as np
import pytest

import clcforge
from clcforge.ir import llvm
from clcforge.ir.module import Module
from clcforge.targets import DEVICE_LIBRARIES, TARGETS, VENDOR_LIBRARIES
from support.c_calls import check_code, plain_clang
from support.devices import SimulatedGpu
from support.linking import bitcode, calling, refusal
from support.tools import need, run
from support.vendor import LIBRARIES, loop_of
from tools.harness import HALF, LANGUAGE

pytestmark = pytest.mark.usefixtures("built")

HEADERS = {"nv": "__clang_cuda_libdevice_declares.h", "ocml": "__clang_hip_libdevice_declares.h"}
# As plain C, and with the packed functions that only CUDA 9 has.
AS_C = ["-D__DEVICE__=", "-D__device__=", "-D__HIPCC_RTC__", "-DCUDA_VERSION=9000"]

# What ROCm 6.4's ocml.bc exports beyond clang's header, without its private helpers and tables.
ROCM = {
    "2f16 f16 f32 f64": """
        acos acosh acospi asin asinh asinpi atan2 atan2pi atan atanh atanpi cbrt ceil copysign cos
        cosh cospi erf erfc erfcinv erfcx erfinv exp10 exp2 exp expm1 fabs fdim floor fmax fmin fmod
        fract frexp hypot i0 i1 ilogb isfinite isinf isnan isnormal j0 j1 ldexp lgamma lgamma_r
        log10 log1p log2 log logb max maxmag min minmag modf nan ncdf ncdfinv nearbyint nextafter
        pow pown powr rcbrt remainder remquo2 remquo rhypot rint rootn round rsqrt scalb scalbn
        signbit sin sincos sincospi sinh sinpi sqrt tan tanh tanpi tgamma trunc y0 y1""",
    "f16 f32 f64": """
        add_rte add_rtn add_rtp add_rtz fma_rte fma_rtn fma_rtp fma_rtz fpclassify len3 len4 mul_rte
        mul_rtn mul_rtp mul_rtz native_rsqrt native_sqrt pred rlen3 rlen4 sub_rte sub_rtn sub_rtp
        sub_rtz succ""",
    "f32 f64": """
        cabs cacos cacosh casin casinh catan catanh ccos ccosh cdiv cexp clog csin csinh csqrt ctan
        ctanh native_recip""",
    "f16_f32 f16_f64 f32_f64": "cvtrtn cvtrtp cvtrtz",
    "f32_s32 f32_s64 f32_u32 f32_u64 f64_s64 f64_u64": "cvtrtn cvtrtp cvtrtz",
    "f16_f64": "cvtrte",
    "2f16 2f32 f16 f32 f64": "fma fmuladd mad",
    "f16 f32": "native_cos native_exp2 native_exp native_log10 native_log2 native_log native_sin",
    "f16": "native_rcp",
}


def declared(library):
    folder = Path(run(need("clang-22"), "-print-resource-dir").strip()) / "include"
    return set(re.findall(rf"\b(__{library}_\w+)\(", (folder / HEADERS[library]).read_text()))


@pytest.mark.parametrize("library", HEADERS)
@pytest.mark.parametrize("target", TARGETS)
def test_all_of_clangs_header_is_there_with_its_signatures(target, library):
    """The linker refuses a declaration that disagrees with the definition."""
    names = sorted(declared(library))
    assert len(names) > 250
    source = f"#include <{HEADERS[library]}>\nvoid *all[] = {{ {', '.join(names)} }};"
    inputs = [plain_clang(source, target, flags=AS_C)]
    module = Module.parse(clcforge.link(inputs, target, emit="ll", opt=0).decode())
    assert all(map(module.defines, names))


@pytest.mark.parametrize("target", TARGETS)
def test_all_of_rocms_exports_are_there(built, target):
    wanted = {
        f"__ocml_{name}_{type_}"
        for types, names in ROCM.items()
        for name in names.split()
        for type_ in types.split()
    }
    library = built / "lib" / target / "libdevice-ocml.bc"
    found = run(need("llvm-nm-22"), "-g", "--defined-only", "-j", library).split()
    assert sorted(wanted.difference(found)) == []


@pytest.mark.parametrize("step", [19, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("target", ["amdgcn", "nvptx64", "spirv64"])
def test_either_vendors_callers_become_code_for_every_device(target, library, step, tmp_path):
    loops = "".join(loop_of(each).source() for each in LIBRARIES[library].exports()[::step])
    source = re.sub(r"#pragma.*\n *for \(.*?\+\+\)", "long i = count;", loops)
    check_code(clcforge.compile(HALF + source, target, options=[LANGUAGE]), target, tmp_path)


@pytest.mark.parametrize(("target", "library"), [("nvptx64", "nv"), ("amdgcn", "ocml")])
def test_another_compiler_inlines_every_function(built, target, library):
    path = built / "lib" / target / f"libdevice-{library}.bc"
    functions = Module.parse(llvm.printed(path.read_bytes())).functions()
    assert functions and all("alwaysinline" in each.attributes for each in functions)


def exp_of_one(name, options):
    source = f"float {name}(float); kernel void k(global float *x) {{ *x = {name}(*x); }}"
    x = np.ones(1, np.float32)
    SimulatedGpu("gfx942", tuple(options)).program(source)["k"](1, 1, x)
    return x[0]


@pytest.mark.parametrize(("library", "name"), [("nv", "__nv_expf"), ("ocml", "__ocml_exp_f32")])
def test_each_is_selected_by_its_name(library, name):
    kernel = bitcode(calling(name))
    only = ["--no-device-lib=all", f"--device-lib={library}"]
    assert exp_of_one(name, only) == pytest.approx(np.e, rel=2**-22)
    said = str(refusal(kernel, options=[f"--no-device-lib={library}"]))
    assert f"libdevice-{library}, which --no-device-lib leaves out" in said


def test_a_sysroot_from_before_them_links_what_does_not_need_them(built, tmp_path):
    folder = tmp_path / "lib/amdgcn"
    folder.mkdir(parents=True)
    older = [f"libdevice-{name}" for name in DEVICE_LIBRARIES if name not in VENDOR_LIBRARIES]
    for name in ("libopencl", "libspirv", *older):
        for file in (built / "lib/amdgcn").glob(f"{name}.bc*"):
            (folder / file.name).symlink_to(file)
    (folder / "layers").symlink_to(built / "lib/amdgcn/layers")
    options = ["--sysroot", str(tmp_path)]
    assert exp_of_one("expf", options) == pytest.approx(np.e, rel=2**-22)
    said = str(refusal(bitcode(calling("__nv_expf")), options=options))
    assert "'__nv_expf'" in said and "libdevice-nv, which the sysroot lacks" in said
