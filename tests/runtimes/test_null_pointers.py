"""Null pointers to the memories in which address 0 is in use."""

import numpy as np
import pytest

import clcforge
from support.linking import unlinked
from support.tools import need, ptxas, run
from tools import simulator

pytestmark = pytest.mark.usefixtures("built")

# `o` holds 0 and 1 at first, which the optimiser cannot know.
TOP = """
#define KEPT __attribute__((noinline))
#define ANY __attribute__((overloadable))
ANY local void *__spirv_GenericCastToPtrExplicit_ToLocal(generic void *, int);
ANY local void *__spirv_GenericCastToPtr_ToLocal(generic void *, int);
typedef struct Node { constant struct Node *next; } Node;
"""
FIRST = "local int first; int *p = o[0] ? (int *)o : (int *)&first;"
# Each has further parameters of the kernel, what stands before it, and a body that sets `right`.
CASES = {
    "to_local": ("", "", f"{FIRST} right = to_local(p) != NULL && !to_local(o) && !to_global(p);"),
    "to_local is the variable": (
        "",
        "",
        f"{FIRST} *to_local(p) = 5; right = first == 5 && to_local(p);",
    ),
    "SPIR-V's checked cast": (
        "",
        "",
        f"{FIRST} right = __spirv_GenericCastToPtrExplicit_ToLocal(p, 4) != NULL;",
    ),
    "SPIR-V's plain cast": (
        "",
        "",
        f"""{FIRST} right = __spirv_GenericCastToPtr_ToLocal(p, 4) != NULL
          && __spirv_GenericCastToPtr_ToLocal(o[0] ? p : NULL, 4) == NULL;""",
    ),
    "to_private": (
        "",
        "",
        """int own; int *p = o[0] ? (int *)o : (int *)&own;
          right = to_private(p) != NULL && !to_local(p) && !to_private(o);""",
    ),
    "a parameter": (
        ", local int *given",
        "",
        "int *p = o[0] ? (int *)o : (int *)given; *given = 5; right = to_local(p) && *p == 5;",
    ),
    "a parameter alone": (", local int *given", "", "right = given != NULL;"),
    "in a function": (
        ", local int *given",
        "KEPT int is_set(local int *p) { return p != NULL; }",
        "local int a, b; right = is_set(&a) + is_set(&b) + is_set(given) + is_set(0) == 3;",
    ),
    "cleared memory": (
        "",
        "",
        """local int first; local int *list[9] = {0}; list[o[0]] = &first;
          right = list[0] && !list[o[1]] && list[o[1]] != &first;""",
    ),
    "cleared private pointers": (
        "",
        "typedef struct Tree { long values[8]; private struct Tree *next[2]; } Tree;",
        """Tree root = {0}, leaf = {0}; root.next[o[0]] = &leaf; leaf.values[1] = 5;
          right = !root.next[o[1]] && root.next[0]->values[o[1]] == 5 && !leaf.next[o[0]];""",
    ),
    "arrays that an initialiser leaves out": (
        "",
        """typedef struct { int n; local int *p[2]; } Small;
          typedef struct { long n[8]; Small rest[3]; } Large;
          global Small unset, partly[2] = {{1}}; local int *global plain[3];
          KEPT Large made(int n) { return (Large){n}; }
          KEPT void refill(Small *s, int n) { *s = (Small){n}; }""",
        """int i = o[1]; Small fixed = {1}, given = {i}, many[5] = {{i}}, later; refill(&later, i);
          local int *rows[3][3] = {0}; Large large = made(i);
          right = !unset.p[i] && !partly[i].p[i] && !partly[0].p[i] && !plain[i] && !fixed.p[i]
            && !given.p[i] && !many[i].p[i] && !later.p[i] && !rows[i][i] && !large.rest[i].p[i]
            && large.n[0] + given.n + many[0].n + later.n + partly[0].n == 5 && !large.n[i];""",
    ),
    "through an integer": (
        "",
        "",
        """local int first; volatile ulong kept[2]; first = 5;
          for (int n = 0; n < 2; n++) kept[n] = (ulong)(o[n] ? &first : 0);
          right = !(local int *)kept[0] && *(local int *)kept[1] == 5;""",
    ),
    "a variable that starts null": (
        "",
        "global struct { local int *p; int n; } s[] = {{0, 1}, {0, 2}}; local int *global alone;",
        "right = !s[o[1]].p && s[o[1]].n == 2 && !(&alone)[o[0]];",
    ),
    "null to generic": (
        "",
        "KEPT int *widened(local int *p) { return p; }",
        """local int first; local int *none = 0; int *same = none; first = 5;
          right = !same && !widened(o[0] ? &first : 0) && *widened(o[1] ? &first : 0) == 5;""",
    ),
    "null from generic": (
        "",
        "KEPT local int *narrowed(int *p) { return (local int *)p; }",
        "local int first; right = !narrowed(o[0] ? &first : NULL) && narrowed(&first) == &first;",
    ),
    "a list in constant memory": (
        "",
        "constant Node last = {0}, middle = {&last}, head = {&middle};",
        """int n = 0; for (constant Node *at = o[0] ? &last : &head; at; at = at->next) n++;
          right = n == 3;""",
    ),
}
DEVICES = {
    "cuda": ("nvptx64-nvidia-cuda", "sm_80"),
    "nvidiacl": ("nvptx64--nvidiacl", "sm_80"),
    "gfx942": ("amdgcn", "gfx942"),
}
CL2 = "-cl-std=CL2.0"


def source_of(case):
    parameters, before, body = CASES[case]
    kernel = f"kernel void k(global int *o{parameters}) {{ int right; {body} o[2] = right; }}"
    return TOP + before + kernel


def is_right(program, case):
    out = np.int32([0, 1, 0])
    program["k"](1, 1, out, *[clcforge.Local(4)] * bool(CASES[case][0]))
    return out[2] == 1


@pytest.mark.parametrize("case", CASES)
def test_on_the_host(case):
    assert is_right(clcforge.Program(source_of(case), [CL2]), case)


@pytest.mark.parametrize("opt", [pytest.param(0, marks=pytest.mark.slow), 3])
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("case", CASES)
def test_on_a_gpu(case, device, opt, tmp_path):
    target, cpu = DEVICES[device]
    code = clcforge.compile(source_of(case), target, cpu, opt=opt, options=[CL2])
    assert is_right(simulator.load(code), case)
    if opt and cpu == "sm_80":
        ptxas(code, tmp_path, for_opencl=device == "nvidiacl")


@pytest.mark.parametrize("device", ["cuda", "gfx942"])
@pytest.mark.parametrize("case", CASES)
def test_from_spir(case, device):
    spir, (target, cpu) = unlinked(source_of(case), CL2, target="host"), DEVICES[device]
    assert is_right(simulator.load(clcforge.link([spir], target=target, cpu=cpu)), case)


@pytest.mark.parametrize("case", CASES)
def test_from_a_clang_whose_null_pointer_is_address_zero(case, tmp_path):
    command = [need("clang-16"), "--target=nvptx64-nvidia-cuda", "-nogpulib", "-O2", CL2, "-xcl"]
    run(*command, "-c", "-emit-llvm", "-", "-o", tmp_path / "k.bc", input=source_of(case).encode())
    assert is_right(simulator.load(clcforge.link([tmp_path / "k.bc"], target="nvptx64")), case)


def local_bytes(source):
    return clcforge.compile(source, "nvptx64", emit="cubin", options=[CL2]).kernels["k"].local_bytes


def test_ptxas_keeps_the_variable_that_precedes_dynamic_memory():
    need("ptxas")
    assert local_bytes(source_of("a parameter")) > 0


def test_a_kernel_that_meets_no_null_pointer_keeps_all_its_local_memory():
    need("ptxas")
    source = """kernel void k(global float4 *o, int n) {
      local float all[12288];
      for (local float *p = all; p != all + n; p++) *p = n;
      if (all + n != NULL) *o = vload4(n, (generic float *)all); }"""
    assert local_bytes(source) == 49152
