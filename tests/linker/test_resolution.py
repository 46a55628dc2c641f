import re

import numpy as np
import pytest

import clcforge
from clcforge import targets
from support.devices import SimulatedGpu
from support.linking import adding, bitcode, calling, files, ir, linked, refusal, unlinked
from support.tools import ptxas
from tools import simulator

pytestmark = pytest.mark.usefixtures("built")

MATH = "kernel void k(global float4 *p) { *p = normalize(exp(*p) + log(p[1])); }"


def calls(text):
    return [
        name for name in re.findall(r"call .*?@([\w.]+)\(", text) if not name.startswith("llvm.")
    ]


def flag(name, value, behaviour=1):
    return f'\n!llvm.module.flags = !{{!0}}\n!0 = !{{i32 {behaviour}, !"{name}", i32 {value}}}'


def test_only_what_is_needed_is_linked_and_it_is_internal():
    text = linked(ir(calling("_Z4fabsf")))
    defined = re.findall(r"define (\w+) .*?@(\w+)", text)
    assert defined == [
        ("amdgpu_kernel", "k"),
        ("internal", "_Z4fabsf"),
        ("internal", "_Z10__clc_fabsf"),
    ]


@pytest.mark.parametrize(
    ("target", "cpu", "options", "marker"),
    [
        ("amdgcn", "gfx1100", ["-mwavefrontsize64"], ".wavefront_size: 64"),
        ("amdgcn", "gfx1100", [], ".wavefront_size: 32"),
        ("amdgcn", "gfx90a", ["-cl-denorms-are-zero"], ".amdhsa_float_denorm_mode_32 0"),
        ("amdgcn", "gfx90a", [], ".amdhsa_float_denorm_mode_32 3"),
        ("amdgcn", "gfx90a", ["-mcode-object-version=5"], ".amdhsa_code_object_version 5"),
    ],
)
def test_the_library_is_inlined_under_the_kernels_settings(target, cpu, options, marker):
    code = unlinked(MATH, *options, target=target, cpu=cpu)
    assert calls(clcforge.link([code], emit="ll").decode()) == []
    assert marker in clcforge.link([code], emit="asm").decode()


@pytest.mark.parametrize("target", ["amdgcn", "nvptx64"])
def test_link_takes_the_denormal_option_and_kernels_may_differ(target):
    def result(code, kernel):
        x = np.float32([3e-40, 2e-40])
        simulator.load(code)[kernel](1, 1, x)
        return x[0]

    source, flush = (
        "kernel void k(global float *p) { *p = fdim(*p, p[1]); }",
        "-cl-denorms-are-zero",
    )
    plain = unlinked(source, target=target)
    assert result(clcforge.link([plain], options=[flush]), "k") == 0
    assert result(clcforge.compile(source, target, options=[flush]), "k") == 0
    flushing = unlinked(source.replace(" k(", " f("), flush, target=target)
    both = clcforge.link([plain, flushing])
    assert (result(both, "k"), result(both, "f")) == (np.float32(3e-40) - np.float32(2e-40), 0)
    assert calls(linked(plain, flushing, target=target, opt=3)) == []


@pytest.mark.parametrize(
    ("target", "cpu"),
    [
        (t.name, cpu)
        for t in targets.TARGETS.values()
        for cpu in t.cpus
        if t.name != "host" or "-v" in cpu
    ],
)
def test_every_cpu_compiles(tmp_path, target, cpu):
    code = clcforge.compile(
        "kernel void k(global float *p) { *p = exp(*p); }", target, cpu, emit="asm"
    )
    assert target == "host" or cpu.encode() in code
    if cpu in ("sm_75", "sm_88", "sm_90a", "sm_100a", "sm_100f", "sm_110f", "sm_110", "sm_121"):
        ptxas(code, tmp_path, cpu)


def test_a_target_id_reaches_the_code_object():
    assert b"gfx90a:xnack+" in clcforge.compile(MATH, "amdgcn", "gfx90a:xnack+", emit="asm")


@pytest.mark.parametrize("device", ["gfx942", "sm_90", "host"])
def test_machine_code_at_o0(device):
    on_host, p = device == "host", np.float32([0, 1, 2, 3, 4, 5, 6, 7])
    program = (
        clcforge.Program(MATH, ["-O0"]) if on_host else SimulatedGpu(device, ("-O0",)).program(MATH)
    )
    wanted = np.exp(p[:4]) + np.log(p[4:])
    program["k"](1, 1, p)
    np.testing.assert_allclose(p[:4], wanted / np.linalg.norm(wanted), 1e-6)


def test_an_override_replaces_a_core_symbol_for_the_librarys_own_callers(tmp_path):
    (override,) = files(
        tmp_path,
        mine_cl=b"""__attribute__((overloadable)) float __clc_fabs(float);
        __attribute__((overloadable)) float __clc_rsqrt(float x) { return __clc_fabs(-2.0f); }""",
    )
    source = """__attribute__((overloadable)) float2 __spirv_ocl_fast_normalize(float2);
    kernel void k(global float2 *p) {
      p[0] = fast_normalize(p[0]); p[1] = __spirv_ocl_fast_normalize(p[1]); }"""
    values = np.array([3, 4, 5, 12], np.float32)
    clcforge.Program(source, ["--override", str(override)])["k"]((1,), None, values)
    assert values.tolist() == [6, 8, 10, 24]


def test_without_override_a_users_definition_serves_only_the_user():
    source = """__attribute__((overloadable)) float __clc_fabs(float x) { return 7; }
    __attribute__((overloadable)) float exp(float x) { return 8; }
    kernel void k(global float *p) {
      p[0] = fabs(p[0]); p[1] = __clc_fabs(p[1]); p[2] = exp(p[2]); }"""
    values = np.full(3, -1, np.float32)
    clcforge.Program(source)["k"]((1,), None, values)
    assert values.tolist() == [1, 7, 8]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (adding("_Z10__clc_fasbf", 1), "'__clc_fasb(float)' in {} overrides nothing"),
        (
            "define double @_Z10__clc_fabsf(double %x) { ret double %x }",
            "is overridden in {} with another signature",
        ),
    ],
)
def test_a_bad_override_is_an_error(tmp_path, body, said):
    (path,) = files(tmp_path, mine_ll=ir(body))
    assert said.format(path) in str(refusal(ir(calling("_Z4fabsf")), options=["--override", path]))


def test_a_strong_definition_beats_weak_ones_and_locals_stay_apart():
    def with_local(name, amount, linkage=""):
        body = adding("helper", amount, "internal") + adding(name, 0, linkage, then="helper")
        return bitcode(body.replace("declare float @helper(float)", ""))

    text = linked(
        with_local("f", 11, "weak"), with_local("f", 22), with_local("g", 33), ir(calling("f"))
    )
    assert re.findall(r"fadd float %b, (\d\.[1-9])", text) == ["2.2", "3.3"]


def test_names_and_strings_that_look_like_ir_stay_as_they_are():
    odd = r'@"spir_func ptr #0 !1 \22@k\22 é"'
    string = r'c"call spir_func @k addrspace(1) ptr ; %x }\0A\00"'
    body = f"{odd} = addrspace(1) constant [43 x i8] {string}\n"
    body += f"define spir_func ptr addrspace(1) @ptr() {{ ret ptr addrspace(1) {odd} }}"
    text = linked(ir(body, "host"), target="host", opt=2)
    assert string in text and odd.replace("é", r"\C3\A9") in text and "ptr @ptr()" in text


def test_used_lists_and_struct_types_are_joined():
    def keeping(name):
        return f"""@{name} = internal addrspace(1) global i32 1
        @llvm.used = appending addrspace(1) global [1 x ptr]
          [ptr addrspacecast (ptr addrspace(1) @{name} to ptr)],
          section "llvm.metadata"
        %{name}.pair = type {{ float, float }}\n"""

    first = keeping("a") + "define %a.pair @pair() { ret %a.pair { float 1.0, float 2.0 } }"
    second = (
        keeping("b")
        + """declare %b.pair @pair()
        define float @f() {
          %p = call %b.pair @pair() %x = extractvalue %b.pair %p, 1 ret float %x }"""
    )
    text = linked(ir(first), ir(second), opt=3)
    assert "[2 x ptr]" in text and "ret float 2.0" in text


def test_all_errors_are_found_in_one_run(tmp_path):
    paths = files(
        tmp_path,
        undefined_ll=ir(calling("_Z3expi", "i32", "blur")),
        twice_ll=ir(adding("_Z5twicef", 1) + flag("amdhsa_code_object_version", 500)),
        again_ll=ir(adding("_Z5twicef", 2) + flag("amdhsa_code_object_version", 600)),
        signature_ll=ir(calling("_Z4fabsf", "double", "sharpen")),
        convention_ll=ir(calling("_Z3logf", name="edge").replace("declare", "declare fastcc")),
        kind_ll=ir("@blur = external global i8\ndefine ptr @where() { ret ptr @blur }"),
        foreign_ll=ir(calling("_Z3expf", name="p", convention="ptx_kernel"), "nvptx64"),
        narrow_ll=ir(adding("n", 1), layout="e-p:32:32-A5"),
    )
    messages = [m.replace(f"{tmp_path}/", "") for m in refusal(*paths, cpu="gfx90a").messages]
    expected = [
        ("undefined symbol 'exp(int)', called from kernel 'blur' in undefined.ll", "mean 'exp("),
        ("'twice(float)' is defined twice: in again.ll and in twice.ll",),
        ("'amdhsa_code_object_version': 500 in twice.ll, 600 in again.ll",),
        ("'fabs(float)'", "kernel 'sharpen' in signature.ll", "double (double)", "float (float)"),
        ("'log(float)'", "'edge' in convention.ll with another calling convention", "'fastcc'"),
        ("'blur'", "kind.ll has a variable", "undefined.ll has a function"),
        ("foreign.ll is for the target 'nvptx64-nvidia-cuda', not for amdgcn",),
        ("narrow.ll", "is 32 bits, but amdgcn's is 64 bits"),
    ]
    for parts in expected:
        assert sum(all(part in message for part in parts) for message in messages) == 1, parts
    assert len(messages) == len(expected)


def test_an_undefined_symbol_in_code_that_is_dropped_is_no_error():
    assert "missing" not in linked(
        ir(calling("_Z4fabsf") + adding("f", 1, "linkonce_odr", "missing"))
    )


def test_a_deselected_library_is_hidden_in_the_others_too():
    kernel = ir(calling("__imf_fabsbf16", "i16"))
    assert "define internal" in linked(kernel)
    assert "libdevice-bf16, which --no-device-lib" in str(
        refusal(kernel, options=["--no-device-lib=bf16"])
    )


@pytest.mark.parametrize(
    ("triple", "layout"),
    [
        ("nvptx64--nvidiacl", None),
        ("nvptx64-nvidia-cuda", "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"),
    ],
)
def test_an_equivalent_triple_or_layout_links(triple, layout):
    kernel = ir(calling("_Z3expf", convention="ptx_kernel"), "nvptx64", triple, layout)
    assert b".entry k" in clcforge.link([kernel])


def test_flags_merge_by_their_behaviour_and_old_code_objects_are_refused():
    text = linked(
        ir(adding("a", 1) + flag("level", 1, 7)), ir(adding("b", 1) + flag("level", 2, 7))
    )
    assert '!{i32 7, !"level", i32 2}' in text
    old = ir(adding("a", 1) + flag("amdhsa_code_object_version", 400))
    assert "must have 500 or 600" in str(refusal(old))


@pytest.mark.parametrize(
    ("target", "feature", "lacks", "has", "convention"),
    [
        ("amdgcn", "gfx11-insts", "gfx90a", "gfx1100", "amdgpu_kernel"),
        ("nvptx64", "sm_90", "sm_80", "sm_100", "ptx_kernel"),
    ],
)
def test_a_function_that_needs_what_the_cpu_lacks(target, feature, lacks, has, convention):
    newer = ir(adding("newer", 1).replace(") {", f') "target-features"="+{feature}" {{'), target)
    unused, called = (ir(calling(f, convention=convention), target) for f in ("_Z3expf", "newer"))
    assert "@newer" not in linked(newer, unused, target=target, cpu=lacks)
    assert "@newer" in linked(newer, called, target=target, cpu=has)
    said = str(refusal(newer, called, target=target, cpu=lacks))
    assert all(part in said for part in ("'newer'", "kernel 'k'", f"'{feature}'", lacks))
