"""The SPIR-V names of the execution builtins, and these builtins on the spirv64 target."""

import re

import numpy as np
import pytest

import clcforge
from clcforge import targets
from support.devices import hosts
from support.groups import GPUS
from support.tools import need, run
from tools import gpus, simulator

pytestmark = pytest.mark.usefixtures("built")

# From the SPIR-V specification.
WORKGROUP, SUBGROUP, DEVICE, SEQ_CST = 2, 3, 1, 0x310

# A SPIR-V function's declaration, a call of it, and the same in OpenCL C.
VARIABLES = {
    "GlobalInvocationId": "get_global_id", "GlobalSize": "get_global_size",
    "GlobalOffset": "get_global_offset", "NumWorkgroups": "get_num_groups",
    "WorkgroupSize": "get_local_size", "WorkgroupId": "get_group_id",
    "LocalInvocationId": "get_local_id",
}  # fmt: skip
SUB_GROUP_VARIABLES = {
    "SubgroupSize": "get_sub_group_size", "SubgroupMaxSize": "get_max_sub_group_size",
    "NumSubgroups": "get_num_sub_groups", "SubgroupId": "get_sub_group_id",
    "SubgroupLocalInvocationId": "get_sub_group_local_id",
}  # fmt: skip
ATOMICS = {
    "IAdd": ("int", "add"), "ISub": ("long", "sub"), "And": ("uint", "and"), "Or": ("int", "or"),
    "Xor": ("ulong", "xor"), "SMin": ("int", "min"), "SMax": ("long", "max"),
    "UMin": ("uint", "min"), "UMax": ("ulong", "max"), "FAddEXT": ("float", "add"),
    "FMinEXT": ("double", "min"), "FMaxEXT": ("half", "max"),
}  # fmt: skip
GROUPS = {
    "IAdd": ("int", "add"), "SMin": ("long", "min"), "UMax": ("uint", "max"),
    "FAdd": ("float", "add"), "FMax": ("double", "max"),
}  # fmt: skip


def pairs():
    for name, opencl in VARIABLES.items():
        for d, axis in enumerate("xyz"):
            yield f"size_t BuiltIn{name}(int)", f"({d})", f"{opencl}({d})"
            yield f"size_t {name}_{axis}()", "()", f"{opencl}({d})"
    for name, opencl in SUB_GROUP_VARIABLES.items():
        yield f"uint BuiltIn{name}()", "()", f"{opencl}()"
    for name, (t, operation) in ATOMICS.items():
        yield (
            f"{t} Atomic{name}(global {t} *, int, int, {t})",
            f"(SET({t}), {DEVICE}, {SEQ_CST}, -3), GET({t})",
            f"atomic_fetch_{operation}((global atomic_{t} *)SET({t}), ({t})-3), GET({t})",
        )
    atomic = f"(SET(int), {DEVICE}, {SEQ_CST}"
    yield "int AtomicIIncrement(global int *, int, int)", f"{atomic}), GET(int)", "x + 1"
    yield "int AtomicIDecrement(global int *, int, int)", f"{atomic}), GET(int)", "x - 1"
    yield "int AtomicLoad(const global int *, int, int)", f"{atomic})", "x"
    yield "void AtomicStore(global int *, int, int, int)", f"{atomic}, 9), GET(int)", "9"
    yield "int AtomicExchange(global int *, int, int, int)", f"{atomic}, 9) + GET(int)", "x + 9"
    exchange = "int AtomicCompareExchange(global int *, int, int, int, int, int)"
    yield exchange, f"{atomic}, 0, 99, 2), GET(int)", "x == 2 ? 99 : x"
    for scope, group in ((WORKGROUP, "work_group"), (SUBGROUP, "sub_group")):
        for number, (name, (t, operation)) in enumerate(GROUPS.items()):
            kind = ("reduce", "scan_inclusive", "scan_exclusive")[number % 3]
            yield (
                f"{t} Group{name}(int, int, {t})",
                f"({scope}, {number % 3}, ({t})x)",
                f"{group}_{kind}_{operation}(({t})x)",
            )
        yield "bool GroupAny(int, bool)", f"({scope}, x == 2)", f"{group}_any(x == 2) != 0"
        yield "bool GroupAll(int, bool)", f"({scope}, x != 2)", f"{group}_all(x != 2) != 0"
    yield "char GroupIAdd(int, int, char)", "(2, 0, (char)x)", "(char)work_group_reduce_add(x)"
    yield "int GroupBroadcast(int, int, uint)", "(3, x, 1U)", "sub_group_broadcast(x, 1)"
    three = "int GroupBroadcast(int, int, ulong3)"
    yield three, "(2, x, (ulong3)(3, 1, 2))", "work_group_broadcast(x, 3, 1, 2)"
    yield "int SubgroupShuffleINTEL(int, uint)", "(x, 3)", "sub_group_shuffle(x, 3)"
    yield "int SubgroupShuffleXorINTEL(int, uint)", "(x, 3)", "sub_group_shuffle_xor(x, 3)"
    yield "int SubgroupShuffleDownINTEL(int, int, uint)", "(lane, lane + size, 3)", "lane + 3"
    yield "int SubgroupShuffleUpINTEL(int, int, uint)", "(lane - size, lane, 3)", "lane - 3"
    yield "uint4 GroupNonUniformBallot(int, bool)", "(3, x > 0).x", "sub_group_ballot(x > 0).x"
    count = "uint GroupNonUniformBallotBitCount(int, int, uint4)"
    yield count, "(3, 2, (uint4)x)", "sub_group_ballot_exclusive_scan((uint4)x)"
    down = "int GroupNonUniformShuffleDown(int, int, uint)"
    yield down, "(3, lane, size - 1 - lane)", "size - 1"
    for space, is_there in (("Global", "1"), ("Local", "0"), ("Private", "0")):
        cast = f"{space.lower()} void *GenericCastToPtrExplicit_To{space}(void *, int)"
        yield cast, "((void *)out, 0) != 0", is_there


@pytest.mark.parametrize("device", [*hosts(8), *GPUS])
def test_each_gives_what_its_opencl_counterpart_gives(device):
    listed = list(pairs())
    lines, steps = [], []
    for declaration, arguments, opencl in listed:
        name = re.search(r"(\w+)\(", declaration)[1]
        spelled = declaration.replace(name, f"__spirv_{name}").replace("()", "(void)")
        lines.append(f"__attribute__((overloadable)) {spelled};")
        steps.append(f"*out++ = (__spirv_{name}{arguments}); *out++ = ({opencl});")
    source = f"""{" ".join(lines)}
    #define SET(T) (*(global T *)cell = x, (global T *)cell)
    #define GET(T) (*(global T *)cell)
    kernel void k(global double *out, global long *cell, global const int *in) {{
      size_t i = get_global_linear_id();
      int x = in[i], lane = get_sub_group_local_id(), size = get_max_sub_group_size();
      cell += i, out += i * {2 * len(listed)};
      {" ".join(steps)}
    }}"""
    values = np.random.default_rng(0).integers(-9, 10, 8 * 6 * 3, np.int32)
    out = np.full((len(values), len(listed), 2), np.nan)
    kernel = device.program(source)["k"]
    offset = (0, 0, 0) if gpus.is_nvidia(device.name) else (5, 6, 7)
    kernel((8, 6, 3), (4, 2, 3), out, np.zeros(len(values), np.int64), values, offset=offset)
    for row, case in enumerate(listed):
        assert (out[:, row, 0] == out[:, row, 1]).all(), case


def test_copies_barriers_and_printf_on_the_host(capfd):
    source = """
    #define DECLARE __attribute__((overloadable))
    DECLARE event_t __spirv_GroupAsyncCopy(int, local int *, const global int *, ulong,
                                           ulong, event_t);
    DECLARE void __spirv_GroupWaitEvents(int, int, event_t *);
    DECLARE void __spirv_ControlBarrier(int, int, int);
    #pragma OPENCL EXTENSION __cl_clang_variadic_functions : enable
    DECLARE int __spirv_ocl_printf(constant const char *, ...);
    kernel void k(global int *data) {
      local int shared[32];
      size_t i = get_local_id(0), group = get_sub_group_id();
      event_t e = __spirv_GroupAsyncCopy(3, shared + 16 * group, data + group, 16, 2, 0);
      __spirv_GroupWaitEvents(3, 1, &e);
      __spirv_ControlBarrier(2, 2, 0x110);
      data[i] = shared[31 - i];
      if (i == 0) __spirv_ocl_printf("%s %v2hld\\n", "got", (int2)(shared[1], shared[17]));
    }"""
    data = np.arange(32, dtype=np.int32)
    options = ["-cl-std=CL3.0", "-Xclang", "-cl-ext=+__cl_clang_variadic_functions"]
    clcforge.Program(source, options)["k"]((13,), (13,), data)
    assert data[:13].tolist() == list(range(31, 5, -2))
    assert capfd.readouterr().out == "got 2,3\n"


CXX_CALLER = """
namespace __spv {
struct Scope { enum Flag : unsigned { Device = 1, Workgroup = 2 }; };
struct MemorySemanticsMask { enum Flag : unsigned { Acquire = 2 }; };
}
using Scope = __spv::Scope::Flag;
using Semantics = __spv::MemorySemanticsMask::Flag;
#define GLOBAL __attribute__((address_space(1)))
long long __spirv_AtomicLoad(const GLOBAL long long *, Scope, Semantics);
long long __spirv_GroupIAdd(Scope, unsigned, long long);
void __spirv_ControlBarrier(Scope, Scope, Semantics);
void __spirv_MemoryBarrier(int, int);
unsigned long __spirv_GlobalInvocationId_x();
int __spirv_ocl_printf(const char *, ...);
extern "C" __attribute__((KERNEL)) void k(GLOBAL long long *p) {
  long long x = __spirv_AtomicLoad(p, Scope::Device, Semantics::Acquire);
  __spirv_ControlBarrier(Scope::Workgroup, Scope::Workgroup, Semantics::Acquire);
  __spirv_MemoryBarrier(1, 0x204);
  p[__spirv_GlobalInvocationId_x()] = __spirv_GroupIAdd(Scope::Workgroup, 0, x);
  __spirv_ocl_printf("read %lld", x);
}"""


@pytest.mark.parametrize(
    ("cpu", "kernel"), [("gfx942", "amdgpu_kernel"), ("sm_90", "nvptx_kernel")]
)
def test_cxx_callers_with_the_older_enumerations(cpu, kernel):
    target = gpus.Gpu(cpu).target
    flags = [f"--target={target.triple}", *target.clang_flags, target.cpu_flag + cpu]
    flags += [f"-DKERNEL={kernel}", "-O1", "-S", "-emit-llvm", "-x", "c++"]
    flags += ["--cuda-feature=+ptx78"] * (target == targets.NVPTX64)
    ir = run(need("clang-22"), *flags, "-", "-o", "-", input=CXX_CALLER.encode())
    values = np.full(3, 2**40, np.int64)
    printed = simulator.load(clcforge.link([ir.encode()], target.name, cpu))["k"](3, 3, values)
    assert values.tolist() == [3 * 2**40] * 3
    assert [text for _, text in printed] == [b"read %d" % 2**40] * 3


# Statements of OpenCL C, and the instructions that they must become.
ON_SPIRV64 = {
    "CL1.2": {
        "*o = get_global_id(0) + get_work_dim()": ["GlobalInvocationId", "WorkDim"],
        "barrier(1); mem_fence(1); read_mem_fence(2)": ["OpControlBarrier", "OpMemoryBarrier"],
        "atomic_inc(l); atomic_min(o, 3); atom_max((global ulong *)o, 3)": ["IAdd", "SMin", "UMax"],
        "atomic_cmpxchg(o, 1, 2); atomic_xchg((global float *)o, 1.0f)": [
            "OpAtomicCompareExchange"
        ],
        "event_t e = async_work_group_copy(l, o, 4, 0); wait_group_events(1, &e)": ["AsyncCopy"],
        "prefetch(o, 4)": ["prefetch"],
        'printf("a"); printf("%d %f %s %v4hld", *o, 1.5, "b", (int4)*o)': [" printf "],
    },
    "CL3.0": {
        "*o = get_sub_group_id() + get_local_linear_id()": ["SubgroupId", "LocalInvocationIndex"],
        "sub_group_barrier(*o); work_group_barrier(2, memory_scope_device)": ["OpControlBarrier"],
        "atomic_work_item_fence(1, memory_order_acquire, memory_scope_device)": ["OpMemoryBarrier"],
        "atomic_store(A(int), atomic_load(A(int)) + 1)": ["OpAtomicStore", "OpAtomicLoad"],
        "atomic_fetch_max(A(uint), 2U); atomic_flag_test_and_set(A(int))": ["UMax", "Exchange"],
        "int e = 0; *o = atomic_compare_exchange_weak(A(int), &e, 1)": ["OpAtomicCompareExchange"],
        "atomic_fetch_sub(A(float), 1.0f); atomic_fetch_min(A(double), 1.0)": [
            "FAddEXT",
            "FMinEXT",
        ],
        "*o = sub_group_reduce_add(*o) + work_group_scan_exclusive_min(*o)": ["GroupIAdd", "SMin"],
        "*o = work_group_broadcast(*o, 1) + sub_group_any(*o)": ["OpGroupBroadcast", "OpGroupAny"],
        "*o = sub_group_shuffle_up(*o, 1) + sub_group_ballot(*o).x": ["ShuffleUp", "UniformBallot"],
        "int *p = *o ? (int *)o : (int *)l; *o = !to_global(p) + get_fence(p)": ["ToPtrExplicit"],
    },
}


@pytest.mark.parametrize("level", [0, 3])
@pytest.mark.parametrize("standard", ON_SPIRV64)
def test_spirv64_has_its_own_instructions(standard, level, tmp_path):
    source = "#define A(T) ((global atomic_##T *)o)\n" + "\n".join(
        f"kernel void k{number}(global int *o, local int *l) {{ {statement}; }}"
        for number, statement in enumerate(ON_SPIRV64[standard])
    )
    path = tmp_path / "k.spv"
    path.write_bytes(
        clcforge.compile(source, "spirv64", options=[f"-cl-std={standard}"], opt=level)
    )
    run(need("spirv-val"), path)
    text = run(need("spirv-dis"), path)
    assert [w for wanted in ON_SPIRV64[standard].values() for w in wanted if w not in text] == []
    assert standard != "CL1.2" or "GenericPointer" not in text
    assert "relaxed_printf" not in text
