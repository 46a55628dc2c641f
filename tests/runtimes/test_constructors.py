"""Static constructors and destructors, where each target's loader looks for them."""

import ctypes
import re
import struct
import sys

import numpy as np
import pytest

import clcforge
from clcforge import elf
from support.linking import ir
from support.tools import need, ptxas, run
from tools import simulator

pytestmark = pytest.mark.usefixtures("built")

CXX = ["-cl-std=clc++2021"]
SEEDED = """
struct S { int v; S(int x) { v = x; } };
global volatile int seed = 5;
global S s(seed + 37);
kernel void k(global int *p) { *p = s.v; }
extern "C" int get() { return s.v; }
"""
# Each appends its digit, and the right order is that of the digits.
STEPS = {
    "constructor": {3: 65535, 2: 1000, 4: 65535, 1: 200},
    "destructor": {7: 200, 5: 65535, 6: 1000},
}
ORDERED = "global volatile int digits; global int *global copy;\n" + "".join(
    f"__attribute__(({kind}({priority}))) void step{n}(void) {{"
    f" digits = digits * 10 + {n}; if (copy) *copy = digits; }}\n"
    for kind, steps in STEPS.items()
    for n, priority in steps.items()
)
ORDERED += "void watch(global int *p) { copy = p; *p = digits; }"
CL3 = ["-cl-std=CL3.0"]
# The kernels that run the constructors and the destructors.
AROUND = {
    "amdgcn": ("amdgcn.device.init", "amdgcn.device.fini"),
    "nvptx64": ("nvptx$device$init", "nvptx$device$fini"),
}


def shared_library(code, folder, linker):
    (folder / "k.o").write_bytes(code)
    run(need(linker), "-shared", folder / "k.o", "-o", folder / "k.so")
    return str(folder / "k.so")


@pytest.mark.parametrize("linker", ["ld.lld-22", "ld.bfd"])
@pytest.mark.parametrize("opt", [0, 3])
def test_a_host_object_constructs_its_variables(opt, linker, tmp_path):
    code = clcforge.compile(SEEDED, "host", options=CXX, opt=opt)
    assert ctypes.CDLL(shared_library(code, tmp_path, linker)).get() == 42


@pytest.mark.parametrize("linker", ["ld.lld-22", "ld.bfd"])
def test_a_host_object_keeps_the_priorities_on_loading_and_unloading(linker, tmp_path):
    path = shared_library(clcforge.compile(ORDERED, "host", options=CL3), tmp_path, linker)
    script = """if True:
        import _ctypes, ctypes, sys
        library, digits = ctypes.CDLL(sys.argv[1]), ctypes.c_int()
        library.watch(ctypes.byref(digits))
        print(digits.value)
        _ctypes.dlclose(library._handle)
        print(digits.value)"""
    assert run(sys.executable, "-c", script, path).split() == ["1234", "1234567"]


def value_after(program, *first):
    out = np.zeros(1, np.int32)
    for kernel in first:
        program[kernel](1, 1)
    program["k"](1, 1, out)
    return out[0]


@pytest.mark.parametrize("opt", [0, 3])
@pytest.mark.parametrize("target", AROUND)
def test_a_gpus_kernels_keep_the_priorities(target, opt):
    source = f"{ORDERED} kernel void k(global int *p) {{ *p = digits; }}"
    program = simulator.load(clcforge.compile(source, target, options=CL3, opt=opt))
    assert [value_after(program, each) for each in AROUND[target]] == [1234, 1234567]


def test_a_code_object_marks_the_kernels_that_rocm_must_run():
    code = clcforge.compile(ORDERED, "amdgcn", options=CL3)
    said = run(need("llvm-readelf-22"), "--notes", "-", input=code)
    assert sorted(re.findall(r"\.kind: +(\w+)", said)) == ["fini", "init"]


@pytest.mark.parametrize("opt", [0, 3])
@pytest.mark.parametrize("target", AROUND)
def test_a_constructor_of_cxx_for_opencl_is_no_kernel(target, opt, tmp_path):
    """clang makes it one, which would end the wave in place of returning."""
    code = clcforge.compile(SEEDED, target, options=CXX, opt=opt)
    program, first = simulator.load(code), AROUND[target][0]
    assert set(program.kernels) == {"k", first} and value_after(program, first) == 42
    if target == "nvptx64":
        ptxas(code, tmp_path)


@pytest.mark.parametrize("target", ["amdgcn", "host"])
def test_nothing_is_left_in_the_old_sections(target):
    sections = {s.name: s for s in elf.sections(clcforge.compile(SEEDED, target, options=CXX))}
    assert len(sections[".init_array"].data) == struct.calcsize("Q")
    assert sections[".init_array"].type == 14  # SHT_INIT_ARRAY
    assert not {".ctors", ".dtors"} & sections.keys()


def test_a_warning_names_the_kernels_of_ptx_that_the_caller_must_launch(tmp_path):
    ptx = clcforge.compile(ORDERED, "nvptx64", options=CL3)
    ptxas(ptx, tmp_path)
    for name, first in zip(AROUND["nvptx64"], ("'step1'", "'step5'"), strict=True):
        assert ptx.kernels[name].parameters == ()
        assert any(name in each and first in each for each in ptx.warnings)


def test_a_constructor_that_the_optimiser_runs_needs_no_launch():
    ptx = clcforge.compile(SEEDED.replace("seed + 37", "42"), "nvptx64", options=CXX)
    assert list(ptx.kernels) == ["k"] and ptx.warnings == ()
    assert value_after(simulator.load(ptx)) == 42


@pytest.mark.parametrize("target", ["amdgcn", "nvptx64", "host", "spirv64"])
def test_a_destructor_for_the_c_runtime_is_refused_by_name(target):
    source = SEEDED.replace("int v;", "int v; ~S();") + "S::~S() { seed = v; }"
    with pytest.raises(clcforge.Error, match=r"the destructor '.*S.*' in <source> would never run"):
        clcforge.compile(source, target, options=CXX)
    if target != "spirv64":
        kept = source.replace("global S s", "[[clang::no_destroy]] global S s")
        assert clcforge.compile(kept, target, options=CXX)


def test_a_program_refuses_a_destructor_by_name():
    with pytest.raises(clcforge.Error, match="the destructor 'step7' would never run"):
        clcforge.Program(ORDERED + "kernel void k() {}", CL3)


@pytest.mark.parametrize("target", ["amdgcn", "nvptx64", "host"])
def test_an_empty_list_is_no_error(target):
    empty = "@llvm.global_ctors = appending global [0 x {i32, ptr, ptr}] zeroinitializer"
    code = clcforge.link([ir(f"{empty}\ndefine void @f() {{ ret void }}", target)], target, opt=0)
    assert b"init_array" not in code
