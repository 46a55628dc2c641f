"""What a module asks of its consumer, what it says of itself, and what the writer refuses."""

import json
import re
from pathlib import Path

import pytest

import clcforge
from clcforge import Error
from clcforge.backends.spirv import grammar
from support import pocl
from support.tools import missing, need, run
from tools import spirv_grammar

pytestmark = pytest.mark.usefixtures("built")
ALWAYS = {"Addresses", "Kernel", "Int64", "Int8"}


def compiled(source, *options, target="spirv64", emit="bin"):
    return clcforge.compile(source, target, options=options, emit=emit)


def capabilities(code):
    return set(re.findall(r"OpCapability (\w+)", pocl.disassembled(code))) - ALWAYS


@pytest.mark.parametrize("level", ["-O0", "-O3"])
@pytest.mark.parametrize("form", [[], ["--link-builtins"]], ids=["own", "linked"])
def test_an_opencl_1_2_kernel_needs_no_more(form, level):
    source = """kernel void k(global half *h, global float *p, local int *n) {
      float own;
      vstore4(sin(vload_half4(0, h) + vload4(1, p)), 0, p);
      vstore_half(fract(p[9], &own) + own, 9, h);
      atomic_inc(n); atomic_cmpxchg((global int *)p, 1, 2);
      barrier(CLK_LOCAL_MEM_FENCE); write_mem_fence(CLK_GLOBAL_MEM_FENCE); }"""
    code = compiled(source, level, *form)
    pocl.validate(code, "opencl1.2")
    assert capabilities(code) == {"Float16Buffer", *["Int16"] * bool(form)}
    text = pocl.disassembled(code)
    # From "OpenCL SPIR-V Environment": scope 1 is Device and 2 Workgroup. 0x10 is SeqCst.
    assert re.findall(r"OpAtomic\w+ \S+ \S+ (\S+ \S+)", text) == ["%uint_1 %uint_0"] * 2
    assert f"OpControlBarrier %uint_2 %uint_2 %uint_{0x110}" in text
    assert f"OpMemoryBarrier %uint_2 %uint_{0x210}" in text


def test_a_barrier_waits_for_its_group_whatever_memory_it_orders():
    source = "kernel void k() { work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device); }"
    text = pocl.disassembled(compiled(source, "-cl-std=CL3.0"))
    assert f"OpControlBarrier %uint_2 %uint_1 %uint_{0x210}" in text


@pytest.mark.parametrize(
    ("statement", "minor", "needed"),
    [
        ("*p = 1", 0, ""),
        ("*p = sqrt((double)*p)", 0, "Float64"),
        ("*p = sqrt((half)*p)", 0, "Float16 Float16Buffer"),
        ("*(global int8 *)p = *p", 0, "Vector16"),
        ("atom_inc((global long *)p)", 0, "Int64Atomics"),
        (
            "atomic_fetch_add((global atomic_float *)p, 1.0f)",
            0,
            "AtomicFloat32AddEXT GenericPointer",
        ),
        ("*p = work_group_any(*p) + sub_group_scan_inclusive_max(*p)", 0, "Groups"),
        ("*p = sub_group_ballot(*p).x", 3, "GroupNonUniform GroupNonUniformBallot"),
    ],
)
def test_only_what_is_used_is_asked_for(statement, minor, needed):
    source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
    code = compiled(f"{source}kernel void k(global int *p) {{ {statement}; }}", "-cl-std=CL3.0")
    pocl.validate(code, f"spv1.{minor}")
    assert capabilities(code) == set(needed.split())
    assert ("OpExtension" in pocl.disassembled(code)) == ("EXT" in needed)


@pytest.mark.parametrize("minor", range(7))
def test_the_target_pins_the_version(minor):
    source = """constant int table[] = {4, 5};
      __attribute__((noinline)) int look(int n) { return table[n] + get_global_id(0); }
      kernel void k(global int *p) { local int t[2]; t[p[1]] = 1; *p = look(*p) + t[p[2]]; }"""
    code = compiled(source, target=f"spirv64v1.{minor}" + "-unknown-unknown" * (minor % 2))
    assert f"Version: 1.{minor}" in pocl.disassembled(code)
    pocl.validate(code)


def test_a_version_that_will_not_do_is_refused():
    source = "kernel void k(global uint4 *p) { *p = sub_group_ballot(1); }"
    with pytest.raises(Error, match=r"'k' needs .* of SPIR-V 1\.3, but the target is spirv64v1\.2"):
        compiled(source, "-cl-std=CL3.0", target="spirv64v1.2")
    with pytest.raises(Error, match=r"unknown SPIR-V version '1\.7'"):
        compiled(source, "-cl-std=CL3.0", target="spirv64v1.7")


def test_every_function_of_groups_is_valid():
    calls = [
        f"{group}_group_{name}"
        for group in ("work", "sub")
        for name in ("all(x)", "any(x)", "broadcast(f, 1)", "reduce_add(f)", "reduce_min(u)")
    ]
    calls += ["work_group_broadcast(x, 1, u, 2)", "work_group_scan_exclusive_max(x)"]
    calls += [f"sub_group_shuffle{kind}(f, u)" for kind in ("", "_xor", "_up", "_down")]
    calls += [
        f"sub_group_ballot_{name}(get_sub_group_le_mask())"
        for name in ("bit_count", "inclusive_scan", "exclusive_scan", "find_lsb", "find_msb")
    ]
    calls += ["sub_group_inverse_ballot((uint4)u)", "sub_group_ballot_bit_extract((uint4)u, u)"]
    calls += ["sub_group_broadcast_first(f)", "sub_group_non_uniform_broadcast(x, 1u)"]
    calls += ["sub_group_non_uniform_broadcast((float2)f, u).y", "get_global_linear_id()"]
    others = ["elect(void)", "non_uniform_all(int)", "non_uniform_all_equal(float)"]
    others += [f"non_uniform_reduce_{name}(int)" for name in ("logical_xor", "and", "mul", "min")]
    declared = "".join(f"__attribute__((overloadable)) int sub_group_{each};" for each in others)
    calls += [
        "sub_group_" + re.sub(r"\((int|float)", r"((\1)x", e).replace("void", "") for e in others
    ]
    stores = "".join(f"p[{n}] = {call};" for n, call in enumerate(calls))
    source = f"""{declared} kernel void k(global float *p, int x, uint u, float f) {{
      {stores} sub_group_barrier(u, x); prefetch(p, u); }}"""
    code = compiled(source, "-cl-std=CL2.0")
    pocl.validate(code)
    names = set(re.findall(r"OpGroup(\w+)", pocl.disassembled(code)))
    assert {"FAdd", "UMin", "SMax", "NonUniformBallotFindMSB"} <= names


ODD_TEXT = r"""
    constant float odd[] = {-0.0f, 0x1p-149f, INFINITY, -INFINITY, __builtin_nanf("0x123"), 0.1f};
    constant double wide[] = {0x1p-1074, -__builtin_nan("5"), 1e300};
    constant ulong most[] = {-1, 1UL << 32};
    void named(void) __asm__("a \"b\" \\ é");
    void named(void) {}
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global half *h, global long *p, char c) {
      h[0] = h[1] * 0x1p-24h + (half)INFINITY;
      switch (*p) { case -5: p[1] = c + 3; break; case 1L << 40: p[2] = convert_long_sat_rtp(*h); }
    }"""


def test_the_text_assembles_to_the_same_words(tmp_path):
    code, text = (compiled(ODD_TEXT, "-g", emit=each) for each in ("bin", "asm"))
    pocl.validate(code)
    command = [need("spirv-as"), "--preserve-numeric-ids", "--target-env", "spv1.0", "-"]
    run(*command, "-o", tmp_path / "k.spv", input=text)
    assert (tmp_path / "k.spv").read_bytes()[20:] == code[20:]
    assert "%float 0x1.800246p+128" in pocl.disassembled(code)


@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_debug_information_gives_lines_and_names(tmp_path, level):
    path = tmp_path / "é k.cl"
    path.write_text("kernel void k(global int *p) {\n  int tripled = *p * 3;\n  *p = tripled;\n}")
    text = pocl.disassembled(clcforge.link([path], "spirv64", options=["-g", level]))
    assert f'OpString "{path}"' in text and 'OpName %tripled "tripled"' in text
    assert re.search(r"OpLine \S+ 2 20\n.*OpIMul", text)


def test_a_kernels_attributes_become_modes():
    source = """__attribute__((reqd_work_group_size(4, 2, 1), work_group_size_hint(8, 1, 1),
      vec_type_hint(float4))) kernel void k(global uint2 *restrict p) {}"""
    text = pocl.disassembled(compiled(source))
    modes = set(re.findall(r"OpExecutionMode \S+ (.*)", text))
    hint = f"VecTypeHint {4 << 16 | 5}"
    assert modes == {"LocalSize 4 2 1", "LocalSizeHint 8 1 1", hint, "ContractionOff"}
    assert "OpFunctionParameter %_ptr_CrossWorkgroup_v2uint" in text and "NoAlias" in text


def test_a_library_exports_the_types_that_its_names_spell():
    source = """__attribute__((overloadable))
      float4 split(float4 x, local int4 *e, const global half *h, event_t *events) {
        return frexp(x + vload_half(0, h), e); }"""
    code = compiled(source, "--link-builtins")
    pocl.validate(code, "opencl1.2")
    text = pocl.disassembled(code)
    assert re.findall(r'LinkageAttributes "(\w+)" Export', text) == [
        "_Z5splitDv4_fPU3AS3Dv4_iPU3AS1KDhP9ocl_event"
    ]
    pointers = "%_ptr_Workgroup_v4uint %_ptr_CrossWorkgroup_half %_ptr_Function_Event"
    assert f"OpTypeFunction %v4float %v4float {pointers}" in text


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("call void %p()", "calls through a pointer"),
        ("store volatile ptr @f, ptr %p", "takes the address of 'f'"),
        ('call void asm sideeffect "", ""()', "uses 'asm'"),
        ("%a = alloca i32, i32 %n\nstore volatile ptr %a, ptr %p", "has an 'alloca' at run time"),
        ("%a = va_arg ptr %p, i32\nstore i32 %a, ptr %p", "has the instruction 'va_arg'"),
        ("%a = call i64 @llvm.readcyclecounter()", "calls 'llvm.readcyclecounter'"),
        ("atomicrmw volatile add ptr %p, i8 1 monotonic", "has an atomic instruction on 'i8'"),
        ('fence syncscope("agent") acquire', "has a 'fence' in the scope 'agent'"),
        ("%a = addrspacecast ptr %p to ptr addrspace(2)\n"
         "store volatile ptr addrspace(2) %a, ptr %p",
         r"casts 'ptr' to 'ptr addrspace\(2\)'"),
    ],
)  # fmt: skip
def test_what_spirv_lacks_is_refused_by_name(body, message):
    module = f"define spir_func void @f(ptr %p, i32 %n) {{\n{body}\nret void\n}}"
    with pytest.raises(Error, match=f"'f' {message}"):
        clcforge.link([module.encode()], "spirv64")


def test_an_alias_keeps_its_name_or_is_refused():
    function = b"define spir_func void @f() { ret void }\n@g = alias void (), ptr @f"
    code = clcforge.link([function], "spirv64")
    pocl.validate(code)
    assert set(re.findall(r'"(\w)" Export', pocl.disassembled(code))) == {"f", "g"}
    variable = b"@v = addrspace(1) global i32 0\n@w = alias i32, ptr addrspace(1) @v"
    with pytest.raises(Error, match="'w' is an alias of a variable"):
        clcforge.link([variable], "spirv64")


def test_a_constructor_that_must_run_is_refused():
    source = """struct Counter { int v; Counter() : v(get_global_id(0)) {} };
      Counter counter;
      kernel void k(global int *o) { *o = counter.v; }"""
    with pytest.raises(Error, match=r"the constructor '.*' must run(.|\n)*it uses 'counter'"):
        compiled(source, "-cl-std=CLC++2021")


def test_the_limit_of_an_instruction_is_stated():
    def table(length):
        text = f'@table = addrspace(2) constant [{length} x i8] c"{"a" * length}"'
        return clcforge.link([text.encode()], "spirv64")

    pocl.validate(table(65532))
    with pytest.raises(Error, match=r"'table' needs .* 65,536 words, and SPIR-V's limit is 65,535"):
        table(65533)


def test_the_grammar_is_khronoss():
    folder = Path(need("spirv-val")).parents[1] / "include/spirv/unified1"
    if not folder.is_dir():
        missing("spirv-headers is not installed beside spirv-val")
    theirs = spirv_grammar.extract(folder)
    for kind, table in json.loads(grammar.PATH.read_bytes()).items():
        shared = table.keys() & theirs[kind].keys()  # the installed one may be older
        assert len(shared) > 0.9 * len(table)
        assert [n for n in shared if table[n]["number"] != theirs[kind][n]["number"]] == []


@pytest.mark.parametrize(
    ("flags", "memories"),
    [("CLK_IMAGE_MEM_FENCE", 0x800), ("CLK_IMAGE_MEM_FENCE | CLK_LOCAL_MEM_FENCE", 0x900)],
)
def test_a_barrier_orders_images_too(flags, memories):
    code = compiled(f"kernel void k() {{ work_group_barrier({flags}); }}", "-cl-std=CL3.0")
    assert f"OpControlBarrier %uint_2 %uint_2 %uint_{memories | 0x10}" in pocl.disassembled(code)


@pytest.mark.parametrize(("minor", "shuffles"), [(3, True), (5, False), (6, False)])
def test_a_broadcast_takes_any_lane_from_version_1_5(minor, shuffles):
    source = "kernel void k(global int *p) { *p = sub_group_non_uniform_broadcast(*p, p[1]); }"
    code = compiled(source, "-cl-std=CL3.0", target=f"spirv64v1.{minor}")
    pocl.validate(code)
    assert ("GroupNonUniformShuffle" in capabilities(code)) == shuffles
