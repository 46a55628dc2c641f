"""Files that other compilers wrote. Those in `produced/` come from its `make.py`."""

import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import clcforge
from clcforge import targets
from support.linking import archive, calling, ir, linked, refusal, unlinked
from support.tools import missing, need, ptxas, run
from tools import simulator

pytestmark = pytest.mark.usefixtures("built")

PRODUCED = Path(__file__).parent / "produced"
GPUS = {"amdgcn": "gfx90a", "nvptx64": "sm_80"}


def loaded(code, folder):
    """NVIDIA's assembler must take PTX too."""
    if not code.startswith(b"\x7fELF"):
        ptxas(code, folder)
    return simulator.load(code)


def check_exp(code, folder, kernel="k", factor=1):
    x = np.float32([3])
    loaded(code, folder)[kernel](1, 1, x)
    assert x[0] == pytest.approx(factor * np.exp(3), rel=1e-6)


def check_softmax(program, threads):
    x, out = np.linspace(-5, 2, 100, dtype=np.float32), np.zeros(100, np.float32)
    program["softmax"](threads, threads, x, out, np.int32(100), None, None, shared_bytes=64)
    np.testing.assert_allclose(out, np.exp(x / 10) / np.exp(x / 10).sum(), 1e-5)


def test_triton_for_nvidia_keeps_its_short_pointers(tmp_path):
    assert "p3:32:32" in linked(PRODUCED / "triton-cuda.ll", target="nvptx64")
    check_softmax(loaded(clcforge.link([PRODUCED / "triton-cuda.ll"]), tmp_path), 128)


def test_short_pointers_join_ordinary_ones_and_do_not_outlive_the_link(tmp_path):
    source = b"""kernel void k(global int *p) {
      local int s[9]; local int *slots[2] = {s, s + 1};
      slots[p[1]][*p] = 7; barrier(1); *p = s[3]; }"""
    for inputs in ([PRODUCED / "triton-cuda.ll", source], [source]):
        p = np.int32([2, 1])
        loaded(clcforge.link(inputs, target="nvptx64"), tmp_path)["k"](1, 1, p)
        assert p[0] == 7
    assert "p3:32:32" not in linked(source, target="nvptx64")


def test_triton_for_amd_names_its_cpu_in_the_triple_and_a_source_takes_its_version(tmp_path):
    inputs = [
        PRODUCED / "triton-hip.ll",
        b"kernel void k(global int *p) { *p = get_local_size(0); }",
    ]
    program, size = loaded(clcforge.link(inputs), tmp_path), np.zeros(1, np.int32)
    check_softmax(program, 256)
    program["k"](5, 5, size)
    assert size[0] == 5
    assembly = clcforge.link(inputs, emit="asm").decode()
    assert "amdhsa--gfx942" in assembly and ".amdhsa_code_object_version 5" in assembly
    said = str(refusal(*inputs, options=["-mcode-object-version=6"]))
    assert "conflicting module flag 'amdhsa_code_object_version'" in said


@pytest.mark.parametrize(
    ("type_", "literal", "bits"),
    [
        ("float", "1.000000e-01", struct.pack("<f", 0.1)),
        ("float", "-1.401298e-45", b"\x01\0\0\x80"),
        ("float", "3.402823e+38", struct.pack("<f", 3.402823e38)),
        ("float", "f0x3FB8AA3B", b"\x3b\xaa\xb8\x3f"),
        ("float", "+qnan", b"\0\0\xc0\x7f"),
        ("half", "1.000000e-01", struct.pack("<e", 0.1)),
        ("half", "6.000000e-08", b"\x01\0"),
        ("bfloat", "1.000000e-01", b"\xcd\x3d"),
        ("double", "-inf", struct.pack("<d", float("-inf"))),
        ("double", "1.000000e-01", struct.pack("<d", 0.1)),
    ],
)
def test_literals_of_a_newer_llvm(type_, literal, bits):
    integer = f"i{8 * len(bits)}"
    body = (
        f"define {integer} @f() {{ %b = bitcast {type_} {literal} to {integer} ret {integer} %b }}"
    )
    text = linked(ir(f'{body} @n = global float +inf @s = constant [4 x i8] c"+inf"'), opt=1)
    assert f"ret {integer} {int.from_bytes(bits, 'little', signed=True)}" in text
    assert 'c"+inf"' in text


def test_other_syntax_of_a_newer_llvm_gets_a_hint():
    text = "define void @f() #0 { ret void }\nattributes #0 = { denormal_fpenv(dynamic) }\n"
    assert "if it is from a newer LLVM" in str(refusal(ir(text)))
    ident = '!llvm.ident = !{{!0}} !0 = !{{!"clang version {}.0.0"}}'
    assert "it is from LLVM 24, which is newer" in str(refusal(ir(text + ident.format(24))))
    assert "newer" not in str(refusal(ir(text + ident.format(22))))


def test_numba_with_nvidias_own_library(tmp_path):
    path = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "nvvm/libdevice/libdevice.10.bc")
    if not path.exists():
        missing("CUDA's libdevice is not installed")
    library = archive({"libdevice.10.bc": path.read_bytes()})
    code = clcforge.link([PRODUCED / "numba.ll", library], options=["--no-device-lib=all"])
    program, x, one = loaded(code, tmp_path), np.float32([-1, 2, -3]), np.int64(1)
    (kernel,) = program.kernels
    program[kernel](4, 4, None, None, 3 * one, 4 * one, x, 3 * one, 4 * one)
    assert x.tolist() == [2, 4, 6]


@pytest.mark.parametrize("target", GPUS)
def test_a_rust_library(tmp_path, target):
    kernel = ir(calling("grow", convention=targets.find(target).kernel_convention), target)
    code = clcforge.link([kernel, PRODUCED / f"{target}.rlib"])
    check_exp(code, tmp_path)
    assert "define internal float @_Z3expf" in linked(
        kernel, PRODUCED / f"{target}.rlib", target=target
    )


@pytest.mark.parametrize(("target", "system"), [("amdgcn", "amdhsa"), ("nvptx64", "cuda")])
def test_zig(tmp_path, target, system):
    (tmp_path / "k.zig").write_text("""extern fn _Z3expf(f32) f32;
    export fn scale(p: [*]addrspace(.global) f32) callconv(.kernel) void {
        p[@workItemId(0)] = _Z3expf(p[0]);
    }""")
    options = ["-target", f"{target}-{system}", "-mcpu", GPUS[target], "-OReleaseFast", "-fstrip"]
    options += [
        "-fno-emit-bin",
        "-femit-llvm-bc=k.bc",
        "--cache-dir",
        "c",
        "--global-cache-dir",
        "c",
    ]
    run(sys.executable, "-m", "ziglang", "build-obj", "k.zig", *options, cwd=tmp_path)
    check_exp(clcforge.link([tmp_path / "k.bc"]), tmp_path, "scale")


@pytest.mark.parametrize("target", GPUS)
def test_openmp(tmp_path, target):
    source = b"""#pragma omp declare target
    float gain = 2;
    __attribute__((overloadable)) float exp(float);
    float grow(float x) { return gain * exp(x); }
    #pragma omp end declare target"""
    (tmp_path / "grow.c").write_bytes(source)
    options = [
        "-fopenmp",
        "-foffload-lto",
        f"--offload-arch={GPUS[target]}",
        "-nogpulib",
        "-nogpuinc",
        "-O1",
        "-c",
    ]
    options += ["--cuda-path=/nonexistent", "--cuda-feature=+ptx78"] * (target == "nvptx64")
    run(need("clang-22"), *options, "grow.c", cwd=tmp_path)
    kernel = ir(calling("grow", convention=targets.find(target).kernel_convention), target)
    library = archive({"grow.o": (tmp_path / "grow.o").read_bytes()})
    check_exp(clcforge.link([kernel, library], cpu=GPUS[target]), tmp_path, factor=2)
    assert re.search(r"@gain = (?!internal)", linked(kernel, library, target=target, opt=3))


def test_a_cuda_file_with_short_pointers(tmp_path):
    source = (
        "kernel void k(global float *p) { local float s[9]; s[(int)*p] = "
        "exp(*p); barrier(1); *p = s[3]; }"
    )
    short = unlinked(
        source, "-Xclang", "-fcuda-short-ptr", "-mllvm", "-nvptx-short-ptr", target="nvptx64"
    )
    assert "p3:32:32" in linked(short, target="nvptx64")
    check_exp(clcforge.link([short]), tmp_path)


@pytest.mark.parametrize(
    ("target", "march", "supported"),
    [("nvptx64", "nvptx64", r"sm_(?:75|[89]\d|1\d\d)[af]?"), ("amdgcn", "amdgcn", r"gfx[91]\S*")],
)
def test_every_cpu_that_llvm_knows_in_the_supported_range(target, march, supported):
    command = [need("llc-22"), f"-march={march}", "-mcpu=help"]
    listed = subprocess.run(command, input="", capture_output=True, text=True).stderr
    cpus = re.findall(rf"^  ({supported}) +- Select the", listed, re.M)
    assert set(cpus) == set(targets.find(target).cpus)


def test_a_family_feature_is_had_by_the_later_cpus_of_its_family():
    kernel = calling("_Z3expf", convention="ptx_kernel").replace(
        ") {", ') "target-features"="+sm_100f" {'
    )
    for cpu in ("sm_100f", "sm_100a", "sm_103f", "sm_103a"):
        assert "@k" in linked(ir(kernel, "nvptx64"), target="nvptx64", cpu=cpu)
    for cpu in ("sm_100", "sm_120f"):
        assert "'sm_100f'" in str(refusal(ir(kernel, "nvptx64"), target="nvptx64", cpu=cpu))
