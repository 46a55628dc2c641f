"""A union keeps the bytes that are padding in its widest member, however it is moved."""

import re

import numpy as np
import pytest

import clcforge
from support import everywhere, random_unions
from support.checkouts import write
from support.tools import need, ptxas, run
from tools import simulator

pytestmark = pytest.mark.usefixtures("built")

GPUS = {"sm_90": "nvptx64", "gfx942": "amdgcn"}
SEEDS = [pytest.param(n, marks=[pytest.mark.slow] * (n >= 2)) for n in range(20)]


def copies_every_byte(way, file, size, offsets):
    given, out = np.arange(size, dtype=np.uint8) | 128, np.zeros(size, np.uint8)
    everywhere.launch(way, [file], 1, out, given, given.view(f"V{size}")[0])
    return out[offsets].tolist() == given[offsets].tolist()


def by_clang(version, source, cpu, *options):
    target = {
        "sm_90": ["--target=nvptx64-nvidia-cuda"],
        "gfx942": ["--target=amdgcn-amd-amdhsa", "-mcode-object-version=5"],
    }[cpu]
    command = [need(f"clang-{version}"), *target, "-nogpulib", *options, "-xcl", "-"]
    return run(*command, "-S", "-emit-llvm", "-o", "-", input=source.encode()).encode()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("way", [*everywhere.WAYS, "sm_90-O0", "gfx942-O0"])
@pytest.mark.parametrize("move", random_unions.MOVES)
def test_from_a_source(move, way, seed, tmp_path):
    source, *extent = random_unions.program(move, seed)
    assert copies_every_byte(way, write(tmp_path / "k.cl", source), *extent), source


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("cpu", GPUS)
@pytest.mark.parametrize("form", ["SPIR", "optimised bitcode", "clang 16's bitcode"])
def test_by_way_of(form, cpu, seed, tmp_path):
    source, *extent = random_unions.program("handed on", seed)
    if form == "clang 16's bitcode":
        code = by_clang(16, source, cpu, "-O0")
    elif form == "SPIR":
        code = clcforge.compile(source, "host", options=["-c"])
    else:
        code = clcforge.compile(source, GPUS[cpu], cpu, emit="bc", options=["-g"])
    (tmp_path / "k.bc").write_bytes(code)
    assert copies_every_byte(f"{cpu}-O3", tmp_path / "k.bc", *extent), source


MEMBERS = {
    "a struct": "struct { char c; long l; }",
    "a vector of 3": "Three",
    "a pointer": "struct { short s; int *p; }",
    "bit-fields": "struct { long a : 40, b : 40; }",
}
CALLS = {
    "through a pointer": ("", "U (*volatile f)(U) = same; made = f(given);"),
    "virtually": (
        "struct Base { __device__ virtual U get(U u) { return u; } };",
        "Base base, *volatile at = &base; made = at->get(given);",
    ),
    "as a variable argument": (
        """KEPT U second(int n, ...) { __builtin_va_list all; __builtin_va_start(all, n);
          __builtin_va_arg(all, int); return __builtin_va_arg(all, U); }""",
        "made = second(1, 2, given);",
    ),
    "by a constructor": (
        "struct Box { U u; KEPT Box(U u); }; KEPT Box::Box(U u) : u(u) {}",
        "made = Box(given).u;",
    ),
    "between variables": (
        "__device__ U from, to;",
        "from = given; to = same(from); made = to;",
    ),
    "into a new variable": (
        """struct Two { char c; U u; }; __device__ Two two; __device__ U one;
          KEPT Two with(U u) { return {1, u}; }
          __device__ void *operator new(__SIZE_TYPE__, void *at) { return at; }""",
        "new (&one) U(same(given)); new (&two) Two(with(one)); made = two.u;",
    ),
    "in a template": (
        "namespace n { template <class T> union V { T t; U u; }; }",
        "n::V<int> v; v.u = given; made = [](n::V<int> w) { return w; }(v).u;",
    ),
}


@pytest.mark.parametrize("way", [pytest.param("-O0", marks=pytest.mark.slow), "-O3", "--emit=bc"])
@pytest.mark.parametrize("cpu", GPUS)
@pytest.mark.parametrize("member", MEMBERS)
@pytest.mark.parametrize("call", CALLS)
def test_in_hip_and_cuda(call, member, cpu, way, tmp_path):
    before, body = CALLS[call]
    source = f"""#define KEPT __device__ __attribute__((noinline))
      typedef float Three __attribute__((ext_vector_type(3)));
      union U {{ {MEMBERS[member]} wide; char bytes[16]; }};
      KEPT U same(U u) {{ return u; }}
      {before}
      extern "C" __global__ void k(char *out, char *in) {{
        U given, made;
        for (int n = 0; n < 16; n++) given.bytes[n] = in[n];
        {body}
        for (int n = 0; n < 16; n++) out[n] = made.bytes[n]; }}"""
    options = ["-xcuda" if cpu == "sm_90" else "-xhip", "-nogpuinc", way]
    code = clcforge.compile(source, GPUS[cpu], cpu, options=options)
    if way == "--emit=bc":
        code = clcforge.link([code], opt=0)
    given, out = np.arange(1, 17, dtype=np.uint8), np.zeros(16, np.uint8)
    simulator.load(code)["k"](1, 1, out, given, has_padding=True)
    assert out.tolist() == given.tolist()
    if cpu == "sm_90":
        ptxas(code, tmp_path, cpu)


SHARED = """typedef union { float3 v; float lanes[4]; } F;
  typedef struct { float3 v; } Twin; typedef struct { char c; long l; } Pair;"""
LIBRARY = f"""{SHARED} Twin twin(Twin t) {{ return t; }}
  __attribute__((noinline))
  F doubled(F f) {{ for (int n = 0; n < 4; n++) f.lanes[n] *= 2; return f; }}
  __attribute__((noinline)) Pair pair(float3 v) {{ return (Pair){{v.x, v.z}}; }}"""
CALLER = f"""{SHARED} F doubled(F); Pair pair(float3);
  kernel void k(global float *o) {{
    F f = {{.lanes = {{o[0], o[1], o[2], o[3]}}}};
    Pair p = pair(vload3(0, o));
    f = doubled(f);
    vstore3(f.v, 0, o);
    o[4] = p.c + p.l, o[5] = f.lanes[3]; }}"""


@pytest.mark.parametrize("cpu", GPUS)
@pytest.mark.parametrize("stage", ["-c", "-r", "--emit=bc", "--emit=bc -Os"])
def test_between_inputs(stage, cpu):
    sides = ((LIBRARY, stage), (CALLER, "-c"))
    inputs = [clcforge.compile(e, GPUS[cpu], cpu, options=words.split()) for e, words in sides]
    for opt in (0, 3):  # An optimiser may happen to keep a lane that is undefined.
        program = simulator.load(clcforge.link(inputs, opt=opt))
        program["k"](1, 1, out := np.float32([1, 2, 3, 4, 0, 0]))
        assert out.tolist() == [2, 4, 6, 4, 4, 8]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("cpu", GPUS)
@pytest.mark.parametrize("level", ["-O0", "-O3"])
@pytest.mark.parametrize("before", ["", "__attribute__((always_inline))"])
def test_between_optimised_inputs(before, level, cpu, seed, tmp_path):
    caller, *extent = random_unions.program("to another module", seed)
    library = f"{caller.partition('void clear')[0]} {before} T same(T a) {{ return a; }}"
    options = ["--emit=bc", *["-g"] * (seed % 2)]
    inputs = [clcforge.compile(each, GPUS[cpu], cpu, options=options) for each in (caller, library)]
    (tmp_path / "k.bc").write_bytes(clcforge.link(inputs, emit="bc"))
    assert copies_every_byte(cpu + level, tmp_path / "k.bc", *extent), caller


def test_exported_ptx_functions_keep_their_sizes_and_alignments():
    ptx = clcforge.compile(LIBRARY, "nvptx64", "sm_90").decode()
    headers = {name: result for result, name in re.findall(r"\.func\s+\((.*?)\) (\w+)\(", ptx)}
    assert headers["doubled"] == ".param .align 16 .b8 func_retval0[16]"
    assert headers["pair"] == ".param .align 8 .b8 func_retval0[16]"
    assert ".param .align 16 .b8 doubled_param_0[16]" in ptx


@pytest.mark.parametrize("cpu", GPUS)
def test_a_member_that_optimised_code_stores_alone_gets_no_padding(cpu):
    source = f"""{SHARED} global char neighbours[8]; Pair pair(float3);
      kernel void k(global char *o) {{
        neighbours[o[0]] = 7;
        neighbours[0] = pair(5).c;
        o[0] = neighbours[o[1]], o[1] = neighbours[o[2]]; }}"""
    caller = by_clang(22, source, cpu, "-O2", "-cl-std=CL2.0", "-fno-strict-aliasing")
    library = by_clang(22, LIBRARY, cpu, "-O0", "-cl-std=CL2.0")
    code = clcforge.link([caller, library], GPUS[cpu], cpu)
    simulator.load(code)["k"](1, 1, out := np.int8([1, 0, 1]))
    assert out.tolist() == [5, 7, 1]


@pytest.mark.parametrize("cpu", GPUS)
@pytest.mark.parametrize("steps", ["-r", "--emit=bc -O0", "--emit=bc", "-r, -r, --emit=ll"])
@pytest.mark.parametrize("member", ["a struct", "a vector of 3"])
def test_bitcode_that_no_longer_names_the_union(member, steps, cpu):
    """Joining names it after the struct, and the optimiser then drops that."""
    types = f"""typedef float Three __attribute__((ext_vector_type(3)));
      struct Twin {{ {MEMBERS[member]} wide; }};
      union U {{ {MEMBERS[member]} wide; int n[4]; }};"""
    sources = [
        "__device__ void copy(Twin *at) { Twin first = at[0]; at[1].wide = first.wide; }",
        """__device__ U swapped(U u) { return {.n = {u.n[3], u.n[2], u.n[1], u.n[0]}}; }
          __device__ U (*volatile chosen)(U) = swapped;
          extern "C" __global__ void k(int *o) {
            U u = chosen({.n = {o[0], o[1], o[2], o[3]}});
            o[0] = u.n[0], o[1] = u.n[1], o[2] = u.n[2], o[3] = u.n[3]; }""",
    ]
    options = ["-xcuda" if cpu == "sm_90" else "-xhip", "-nogpuinc", "-c"]
    inputs = [clcforge.compile(types + each, GPUS[cpu], cpu, options=options) for each in sources]
    for step in steps.split(", "):
        inputs = [clcforge.link(inputs, options=step.split())]
    simulator.load(clcforge.link(inputs, opt=0))["k"](1, 1, out := np.int32([1, 2, 3, 4]))
    assert out.tolist() == [4, 3, 2, 1]


def by_way_of_printing_bitcode(function, body):
    shared = """extern "C" int printf(const char *, ...);
      union U { struct { char c; long l; } wide; int n[4]; };"""
    library = f"""{shared} static void say(const char *format) {{ printf(format, 1); }}
      inline void tell(U u, const char *format) {{ printf(format, u.n[1]); }}
      {function} {{ if (!u.n[0]) {{ {body} }} u.n[1] *= 2; return u; }}"""
    caller = f"""{shared} {function};
      extern "C" __attribute__((amdgpu_kernel)) void k(int *o) {{
        *o = twice({{.n = {{o[0], o[1], o[2], o[3]}}}}).n[1]; }}"""
    inputs = [
        clcforge.compile(source, "amdgcn", "gfx942", options=["-xc++", "-w", stage])
        for source, stage in ((library, "--emit=bc"), (caller, "-c"))
    ]
    simulator.load(clcforge.link(inputs, opt=0))["k"](1, 1, out := np.int32([1, 2, 3, 4]))
    return out[0]


FORMATS = ['const char *format = "%d"; printf(format, 1);', 'say("%d");', 'tell(u, "%d");']


@pytest.mark.parametrize("body", FORMATS)
@pytest.mark.parametrize("before", ["", "__attribute__((always_inline))"])
def test_finding_a_format_of_printf_keeps_the_padding(before, body):
    assert by_way_of_printing_bitcode(f"{before} U twice(U u)", body) == 4


def test_where_it_would_not_the_bitcode_is_refused():
    with pytest.raises(clcforge.Error, match=r"cannot keep the padding of what 'twice"):
        by_way_of_printing_bitcode("U twice(U u, ...)", FORMATS[0])
