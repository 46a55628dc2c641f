"""What the built libraries hold, and what their overrides change."""

import re

import numpy as np
import pytest

import clcforge
from clcforge import catalog, targets
from clcforge.build import layout
from clcforge.catalog import mangler
from clcforge.ir import llvm
from clcforge.ir.module import Module
from clcforge.linker.library.files import Library
from clcforge.mangling import base_name
from support.linking import linked, unlinked
from support.tools import ROOT, disassemble, need, ptxas, run
from tools import simulator

pytestmark = pytest.mark.usefixtures("built")

SHADE = """
kernel void shade(global float4 *colour, global const float4 *normal, float density) {
  size_t i = get_global_id(0);
  colour[i] = normalize(normal[i]) * exp(-density * colour[i]) + log(density) + ldexp(density, i);
}"""


@pytest.mark.parametrize("target", targets.TARGETS.values(), ids=targets.TARGETS)
def test_a_library_stands_alone_and_leaves_choices_to_the_kernel(built, target):
    for name in layout.LIBRARIES:
        module = Module.parse(llvm.printed((built / f"lib/{target.name}/{name}.bc").read_bytes()))
        assert module.triple == target.triple and not list(module.flags())
        for symbol in module.symbols():
            base = base_name(symbol.name)
            if not symbol.is_local:
                assert symbol.is_definition != target.platform_supplies(base), symbol.name
                own = f"__{name.removeprefix('libdevice-')}_"
                assert not base.startswith(tuple({"__clc_", "__nv_", "__ocml_"} - {own})), base
                assert symbol.linkage == "external", symbol.name
        groups = " ".join(text for key, text in module.entities.items() if key[0] == "#")
        assert not re.search('"(target-cpu|target-features|frame-pointer)"', groups)
        assert set(re.findall(r'"denormal-fp-math[^"]*"="([^"]*)"', groups)) <= {"dynamic,dynamic"}


@pytest.mark.parametrize("target", targets.TARGETS)
def test_bf16_is_in_both_interfaces_and_alone(built, target):
    alone = set(Library(str(built / f"lib/{target}/libdevice-bf16.bc")).exports)
    assert "__imf_float2bfloat16_rz" in alone
    for name in targets.INTERFACE_LIBRARIES:
        assert alone <= set(Library(str(built / f"lib/{target}/{name}.bc")).exports)


@pytest.mark.parametrize(
    ("call", "intrinsic"),
    [("fabs(a)", "fabs"), ("copysign(a, b)", "copysign"), ("fma(a, b, a)", "fma")],
)
@pytest.mark.parametrize("target", ["amdgcn", "nvptx64"])
def test_vector_forms_stay_one_operation(target, call, intrinsic):
    source = f"kernel void k(global float8 *p, float8 a, float8 b) {{ *p = {call}; }}"
    text = clcforge.compile(source, target, emit="ll").decode()
    assert re.findall(r"call .*@(\S+)\(", text) == [f"llvm.{intrinsic}.v8f32"]


def reached(text, name):
    module = Module.parse(text)
    return "\n".join(repr(module[each]) for each in module.reachable(name))


@pytest.mark.parametrize("order", [1, -1])
def test_each_library_keeps_its_own_rsqrt_in_one_kernel(built, tmp_path, order):
    source = """
    __attribute__((overloadable)) float4 __spirv_ocl_normalize(float4);
    float4 opencl(float4 x) { return normalize(x); }
    float4 spirv(float4 x) { return __spirv_ocl_normalize(x); }
    kernel void k(global float4 *p) { *p = opencl(*p) + spirv(*p); }"""
    (tmp_path / "k.bc").write_bytes(unlinked(source, target="nvptx64"))
    libraries = [built / f"lib/nvptx64/{name}.bc" for name in targets.INTERFACE_LIBRARIES][::order]
    ours = linked(tmp_path / "k.bc", target="nvptx64")
    theirs = run(need("llvm-link-22"), "-S", "--only-needed", tmp_path / "k.bc", *libraries)
    for text in (ours, theirs):
        assert "__clc_normalize" in reached(text, "opencl")
        assert "__clc_normalize" in reached(text, "spirv")
        assert "llvm.nvvm.rsqrt.approx" in reached(text, "opencl")
        assert "reflect" not in reached(text, "opencl")
        assert "reflect" in reached(text, "spirv")


@pytest.mark.parametrize(("target", "hardware"), [("amdgcn", "amdgcn.rsq"), ("host", "llvm.sqrt")])
def test_an_override_reaches_normalize_on_its_target_alone(target, hardware):
    text = linked(b"float4 f(float4 x) { return normalize(x); }", target=target)
    assert (
        hardware in text and "nvvm" not in text and ("amdgcn.rsq" in text) == (target == "amdgcn")
    )


@pytest.mark.parametrize(("options", "flushes"), [([], False), (["-cl-denorms-are-zero"], True)])
def test_libspirvs_rsqrt_follows_the_flush_mode(options, flushes):
    source = """__attribute__((overloadable)) float __spirv_ocl_rsqrt(float);
    kernel void k(global float *p) { *p = __spirv_ocl_rsqrt(*p); }"""
    x = np.float32([2**-140])
    simulator.load(clcforge.compile(source, "nvptx64", options=options))["k"](1, 1, x)
    assert x[0] == (np.inf if flushes else 2.0**70)


def plain_clang(built, folder, target, *options):
    (folder / "k.cl").write_text(SHADE)
    library = built / f"lib/{target}/libopencl.bc"
    run(
        *(need("clang-22"), f"--target={targets.TARGETS[target].triple}", "-nogpulib", "-O2"),
        *("-Xclang", "-mlink-builtin-bitcode", "-Xclang", library, *options),
        *(folder / "k.cl", "-o", folder / "out"),
    )
    return (folder / "out").read_bytes()


def assert_shades(code):
    colour = np.float32([0, 1, 2, 3])
    wanted = np.array([0.6, 0, 0.8, 0]) * np.exp(-2 * colour) + np.log(2) + 2
    simulator.load(code)["shade"](1, 1, colour, np.float32([3, 0, 4, 0]), np.float32(2))
    np.testing.assert_allclose(colour, wanted, 1e-6)


@pytest.mark.parametrize("cpu", ["gfx90a", "gfx1100"])
def test_a_kernel_becomes_a_code_object_with_no_call(built, tmp_path, cpu):
    need("ld.lld-22")
    for code in (
        clcforge.compile(SHADE, "amdgcn", cpu),
        plain_clang(built, tmp_path, "amdgcn", f"-mcpu={cpu}"),
    ):
        assert_shades(code)
        assert "s_swappc" not in disassemble(code, tmp_path)
        assert run(need("llvm-nm-22"), "-u", tmp_path / "kernel.hsaco") == ""
        assert f"amdhsa--{cpu}" in run(need("llvm-readelf-22"), "-n", tmp_path / "kernel.hsaco")


def test_a_kernel_becomes_ptx_that_ptxas_accepts(built, tmp_path):
    for ptx in (
        clcforge.compile(SHADE, "nvptx64"),
        plain_clang(built, tmp_path, "nvptx64", "-march=sm_80", "--cuda-feature=+ptx78", "-S"),
    ):
        assert_shades(ptx)
        assert b".extern" not in ptx
        assert ptxas(ptx, tmp_path).stat().st_size > 0


@pytest.mark.parametrize("target", targets.TARGETS)
def test_the_documented_math_primitives_can_be_overridden(built, target):
    """A library drops what nothing calls, and an override of that would stop linking."""
    page = (ROOT / "docs/adding-a-target.md").read_text().partition("that it may override")[2]
    cells = re.findall(r"^\| (`[a-z].*?) \|", page.partition("\n## ")[0], re.MULTILINE)
    names = [name for cell in cells for name in re.findall(r"`(\w+)`", cell)]
    assert {"quick_recip", "native_sin"} <= set(names)
    library = Library(str(built / f"lib/{target}/libopencl.bc"))
    for builtin in map(catalog.by_name().get, names):
        for signature in builtin.signatures:
            symbol = mangler.opencl_symbol(builtin.core_name, signature.parameters)
            assert symbol in library, symbol
