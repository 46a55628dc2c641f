"""SPIR-V's group instructions: as libspirv's functions, and as the spirv64 target writes them."""

import re

import numpy as np
import pytest

import clcforge
from clcforge import targets
from clcforge.interfaces import OPENCL
from support import pocl
from support.devices import OPTIONS, Device
from support.groups import KINDS, expected, random_values
from support.tools import need, run
from tools import gpus, simulator
from tools.harness import HALF

pytestmark = pytest.mark.usefixtures("built")
WORKGROUP, SUBGROUP, CLUSTERED_REDUCE = 2, 3, 3  # from the SPIR-V specification
DECLARE = "__attribute__((overloadable, convergent))"

# An instruction, the type that it is tried on, and its operation.
COMBINING = [
    *(("IMul", "long", "mul"), ("FMul", "double", "mul"), ("BitwiseAnd", "uchar", "and")),
    *(("BitwiseOr", "int", "or"), ("BitwiseXor", "ulong", "xor")),
    *((f"Logical{name.title()}", "bool", f"logical_{name}") for name in ("and", "or", "xor")),
]
NON_UNIFORM_ONLY = [("IAdd", "short", "add"), ("SMin", "char", "min"), ("UMax", "uint", "max")]
NON_UNIFORM_ONLY += [("FAdd", "float", "add"), ("FMin", "half", "min")]


def stored(type_):
    return "int" if type_ == "bool" else type_


def combining_program():
    source = ""
    for name, T, _ in COMBINING + NON_UNIFORM_ONLY:
        source += f"""
        {DECLARE} {T} __spirv_Group{name}KHR(int, int, {T});
        {DECLARE} {T} __spirv_GroupNonUniform{name}(int, int, {T});
        {DECLARE} {T} __spirv_GroupNonUniform{name}(int, int, {T}, uint);
        kernel void odd{name}(global {stored(T)} *p, int how) {{
          if ((p += get_local_id(0), get_local_id(0) % 2 == 0)) return;
          *p = how == {CLUSTERED_REDUCE}
                   ? __spirv_GroupNonUniform{name}({SUBGROUP}, {CLUSTERED_REDUCE}, ({T})*p, 4U)
                   : __spirv_GroupNonUniform{name}({SUBGROUP}, how, ({T})*p);
        }}"""
    for name, T, _ in COMBINING:
        source += f"""kernel void all{name}(global {stored(T)} *p, int scope, int how) {{
          p[get_local_id(0)] = __spirv_Group{name}KHR(scope, how, ({T})p[get_local_id(0)]);
        }}"""
    return Device("host", 8).program(source)


@pytest.mark.parametrize(("name", "type_", "operation"), COMBINING)
def test_uniform_arithmetic(name, type_, operation):
    values = random_values(stored(type_), 40, operation)
    for scope, size in ((WORKGROUP, 40), (SUBGROUP, 8)):
        for how, kind in enumerate(KINDS):
            found = values.copy()
            combining_program()[f"all{name}"](40, 40, found, np.int32(scope), np.int32(how))
            wanted = [expected(each, kind, operation) for each in values.reshape(-1, size)]
            np.testing.assert_array_equal(found, np.ravel(wanted))


@pytest.mark.parametrize(("name", "type_", "operation"), COMBINING + NON_UNIFORM_ONLY)
def test_non_uniform_arithmetic(name, type_, operation):
    values = random_values(stored(type_), 80, operation)
    for how, kind in enumerate((*KINDS, "reduce")):
        found, taking_part = values.copy(), 2 if how == CLUSTERED_REDUCE else 4
        combining_program()[f"odd{name}"](80, 80, found, np.int32(how))
        groups = values[1::2].reshape(-1, taking_part)
        wanted = [expected(each, kind, operation) for each in groups]
        np.testing.assert_array_equal(found[1::2], np.ravel(wanted))


CXX_CALLER = """
#define GLOBAL __attribute__((address_space(1)))
#define LOCAL __attribute__((address_space(3)))
template <typename T, int N> using Vector = T __attribute__((ext_vector_type(N)));
using uint = unsigned;
template <typename T> T __spirv_SubgroupBlockReadINTEL(const GLOBAL uint *);
template <typename T> T __spirv_SubgroupBlockReadINTEL(const LOCAL unsigned short *);
template <typename T> void __spirv_SubgroupBlockWriteINTEL(GLOBAL uint *, T);
void __spirv_SubgroupBlockWriteINTEL(LOCAL unsigned short *, Vector<unsigned short, 2>);
bool __spirv_GroupBroadcast(int, bool, uint);
Vector<double, 16> __spirv_GroupBroadcast(int, Vector<double, 16>, unsigned long);
bool __spirv_GroupNonUniformElect(int), __spirv_GroupNonUniformAllEqual(int, bool);
bool __spirv_GroupNonUniformAll(int, bool), __spirv_GroupNonUniformAny(int, bool);
bool __spirv_GroupLogicalOrKHR(int, int, bool);
int __spirv_GroupIMulKHR(int, int, int), __spirv_GroupNonUniformRotateKHR(int, int, int);
int __spirv_GroupNonUniformIAdd(int, int, int, uint);

extern "C" void body(GLOBAL uint *blocks, GLOBAL int *out, LOCAL unsigned short *shared, int i,
                     int width) {
  blocks += i / width * 2 * width, shared += i / width * 2 * width, out += 12 * i;
  auto pair = __spirv_SubgroupBlockReadINTEL<Vector<uint, 2>>(blocks);
  __spirv_SubgroupBlockWriteINTEL(blocks, Vector<uint, 2>(pair.yx));
  __spirv_SubgroupBlockWriteINTEL(shared, Vector<unsigned short, 2>{7, (unsigned short)i});
  *out++ = __spirv_GroupBroadcast(2, Vector<double, 16>(i), 11UL).sf;
  *out++ = __spirv_SubgroupBlockReadINTEL<unsigned short>(shared + width);
  *out++ = __spirv_GroupBroadcast(3, i == 2, 2U);
  *out++ = __spirv_GroupLogicalOrKHR(2, 1, i == 9);
  *out++ = __spirv_GroupIMulKHR(3, 1, -1);
  *out++ = __spirv_GroupNonUniformRotateKHR(3, i, 3);
  *out++ = __spirv_GroupNonUniformIAdd(3, 3, i, 2U);
  if (i % width < 3) return;
  *out++ = __spirv_GroupNonUniformElect(3);
  *out++ = __spirv_GroupNonUniformAllEqual(3, i > 2 && i < width + 4);
  *out++ = __spirv_GroupNonUniformAll(3, i != 0 && i != width + 7);
  *out++ = __spirv_GroupNonUniformAny(3, i == 0 || i == width + 7);
}"""
CALLING_KERNEL = """
void body(global uint *, global int *, local ushort *, int, int);
kernel void k(global uint *blocks, global int *out) {
  local ushort shared[256];
  body(blocks, out, shared, get_local_id(0), get_max_sub_group_size());
}"""


def cxx_caller(target, folder, cpu=None):
    flags = [f"--target={target.triple}", *target.clang_flags, "-fconvergent-functions"]
    flags += [target.cpu_flag + cpu] if cpu else []
    flags += ["--cuda-feature=+ptx78"] * (target.name == "nvptx64")
    path = folder / "caller.bc"
    command = [need("clang-22"), *flags, "-O1", "-c", "-emit-llvm", "-xc++", "-", "-o", path]
    run(*command, input=CXX_CALLER.encode())
    return [*OPTIONS, str(path)]


def check_cxx_caller(program, width):
    i = np.arange(2 * width)
    blocks, out = np.arange(4 * width, dtype=np.uint32), np.zeros((len(i), 12), np.int32)
    program["k"](len(i), len(i), blocks, out)
    np.testing.assert_array_equal(blocks, np.arange(4 * width) ^ width)
    lane, late, first = i % width, i % width >= 3, i < width
    wanted = [0 * i + 11, i, first, i >= 9, lane % 2 * 2 - 1, i - lane + (i + 3) % width]
    wanted += [i + (i ^ 1), lane == 3, late & first, late & first, late & ~first]
    np.testing.assert_array_equal(out.T[:11], wanted)


def test_a_cxx_caller_on_the_host(tmp_path):
    check_cxx_caller(clcforge.Program(CALLING_KERNEL, cxx_caller(targets.HOST, tmp_path)), 8)


@pytest.mark.parametrize("gpu", [*map(gpus.Gpu, gpus.MAIN)], ids=gpus.MAIN)
def test_a_cxx_caller_on_a_gpu(gpu, tmp_path):
    code = gpu.compile(CALLING_KERNEL, cxx_caller(gpu.target, tmp_path, gpu.cpu))
    check_cxx_caller(simulator.load(code), gpu.width)


def test_a_cxx_caller_gives_spirvs_instructions(tmp_path):
    options = cxx_caller(targets.SPIRV64, tmp_path)
    code = clcforge.compile(CALLING_KERNEL, "spirv64", options=options)
    pocl.validate(code)
    wanted = set(re.findall(r"__spirv_(\w+)", CXX_CALLER))
    assert wanted <= set(re.findall(r"Op(\w+)", pocl.disassembled(code)))


# Calls, and the instruction that the OpenCL SPIR-V environment gives for each.
INSTRUCTIONS = {
    "sub_group_elect()": "GroupNonUniformElect",
    "sub_group_non_uniform_all_equal((half)*p)": "GroupNonUniformAllEqual",
    "sub_group_scan_exclusive_max((uchar)*p)": "GroupUMax %uchar %uint_3 ExclusiveScan",
    "sub_group_non_uniform_reduce_mul((float)*p)": "GroupNonUniformFMul %float %uint_3 Reduce",
    "sub_group_non_uniform_scan_inclusive_logical_xor(*p)": "LogicalXor %bool .* InclusiveScan",
    "sub_group_clustered_reduce_min((char)*p, 4)": r"SMin %uchar .* ClusteredReduce \S+ %uint_4",
    "sub_group_clustered_reduce_logical_or(*p, 2)": r"LogicalOr .* ClusteredReduce \S+ %uint_2",
    "sub_group_rotate(*p, 5)": r"RotateKHR %uint %uint_3 \S+ %uint_5$",
    "sub_group_clustered_rotate(*p, 5, 8)": r"RotateKHR %uint %uint_3 \S+ %uint_5 %uint_8",
    "intel_sub_group_shuffle_up(*p, 6U, 7)": r"SubgroupShuffleUpINTEL %uint \S+ %uint_6 %uint_7",
    "intel_sub_group_block_read4(p).y": "SubgroupBlockReadINTEL %v4uint",
    "intel_sub_group_block_read(image, (int2)0)": "SubgroupImageBlockReadINTEL %uint",
    "intel_sub_group_block_write2(image, (int2)0, 1U), 0": "SubgroupImageBlockWriteINTEL",
}


def test_spirv64_has_an_instruction_for_each():
    body = "".join(f"*p++ = ({call});" for call in INSTRUCTIONS)
    source = f"{HALF}kernel void k(global uint *p, read_write image2d_t image) {{ {body} }}"
    code = clcforge.compile(source, "spirv64", options=OPTIONS, opt=0)
    pocl.validate(code)
    text = pocl.disassembled(code)
    assert [each for each in INSTRUCTIONS.values() if not re.search(each, text, re.M)] == []
    assert "GroupNonUniformArithmetic" in text and "GroupNonUniformClustered" in text


def test_pocl_runs_intels_shuffles_and_blocks_as_the_host_does():
    source = """__attribute__((intel_reqd_sub_group_size(8))) kernel void k(global uint *p) {
      uint2 read = intel_sub_group_block_read2(p);
      uint down = intel_sub_group_shuffle_down(read.x, read.y, 3);
      uint up = intel_sub_group_shuffle_up(read.x, read.y, 3);
      intel_sub_group_block_write2(p + 16, (uint2)(down, up));
    }"""
    ours, theirs = np.arange(32, dtype=np.uint32), np.arange(32, dtype=np.uint32)
    Device("host", 8).program(source)["k"](8, 8, ours)
    pocl.launch(
        bytes(clcforge.compile(source, "spirv64", options=OPTIONS)), "k", (8,), (8,), theirs
    )
    assert ours.tolist() == theirs.tolist() == [*range(16), *range(3, 11), *range(5, 13)]


def callers_of_every_overload():
    lines = [HALF]
    for each in (*OPENCL.chapter("collective"), *OPENCL.chapter("sub_group")):
        names = [f"a{n}" for n in range(len(each.signature.parameters))]
        listed = ", ".join(map("{} {}".format, each.signature.parameters, names)) or "void"
        arguments = ", ".join([*names[:-1], "4"] if "clustered" in each.name else names)
        head = f"{each.signature.result} f{len(lines)}({listed})"
        lines.append(f"{head} {{ return {each.name}({arguments}); }}")
    return "\n".join(lines)


def test_every_overload_is_valid_spirv():
    code = clcforge.compile(callers_of_every_overload(), "spirv64", options=OPTIONS, opt=1)
    pocl.validate(code)
    assert " Import" not in re.sub(r".*BuiltIn.*", "", pocl.disassembled(code))


@pytest.mark.parametrize("size", ["*p", "3", "0"])
def test_spirv64_needs_clusters_of_a_constant_power_of_two(size):
    source = f"kernel void k(global int *p) {{ *p = sub_group_clustered_reduce_add(*p, {size}); }}"
    with pytest.raises(clcforge.Error, match=r"'k' calls .* no constant power of two"):
        clcforge.compile(source, "spirv64", options=OPTIONS)


def test_placeholders_take_the_new_names():
    source = f"""{DECLARE} int __spir_ocl_sub_group_clustered_reduce_add(int, uint);
    {DECLARE} uint2 __spir_ocl_intel_sub_group_block_read2(const global uint *);
    kernel void k(global uint *p) {{
      int read = __spir_ocl_intel_sub_group_block_read2(p).x;
      *p = __spir_ocl_sub_group_clustered_reduce_add(read, 2);
    }}"""
    options = [*OPTIONS, "--legalize=spir-names"]
    text = clcforge.compile(source, "spirv64", options=options, emit="ll").decode()
    assert "@_Z30sub_group_clustered_reduce_addij(" in text
    assert "@_Z27intel_sub_group_block_read2PU3AS1Kj(" in text
