"""SPIR bitcode for a GPU. The reference is the same source, compiled by clang for that GPU."""

import re

import pytest

import clcforge
from support.linking import ir, linked, refusal, unlinked
from support.tools import ptxas

pytestmark = [
    pytest.mark.usefixtures("built"),
    pytest.mark.parametrize("target", ["amdgcn", "nvptx64"]),
]

KERNELS = {
    "pointers": """constant float table[4] = {1, 2, 3, 5};
      kernel void k(global float4 *p, constant float *c, local int *l) {
        float4 whole; float f[4] = {1, 2, 3, 4};
        *p = fract(*p, &whole) + whole + vload4(0, c) + vload4(0, f) + table[atomic_inc(l)];
        p[get_global_id(0)] = sincos(p[1], p + 2);
      }""",
    "events": """kernel void k(global int *p) {
        local int l[64];
        event_t e = async_work_group_copy(l, p, 64, 0);
        wait_group_events(1, &e);
        *p = l[*p];
      }""",
    "struct": """typedef struct { char c; float f[3]; } S;
      kernel void inner(global float *p, S s) { s.f[1] += 1; *p = s.f[s.c]; }
      kernel void k(global float *p, S s) { inner(p, s); }""",
    "printf": 'kernel void k(int x) { printf("%d %s\\n", x, "a"); }',
}


def called(text):
    return set(re.findall(r"^define internal .*?@(_Z\d+[a-z]\w+)", text, re.M))


@pytest.mark.parametrize("options", [["-cl-std=CL1.2"], ["-cl-std=CL2.0", "-g"]])
@pytest.mark.parametrize("kernel", KERNELS)
def test_it_calls_the_same_builtins_and_has_the_same_parameters(tmp_path, target, kernel, options):
    spir, own = (unlinked(KERNELS[kernel], *options, target=each) for each in ("host", target))
    assert called(linked(spir, target=target)) == called(linked(own, target=target))
    moved, expected = (clcforge.link([each], target=target, emit="asm") for each in (spir, own))
    layout = rb"\.entry \w+|\.param \..*k_param_\S+|\.(?:offset|size|address_space): +\w+"
    assert re.findall(layout, moved) == re.findall(layout, expected) != []
    if target == "nvptx64" and "-g" not in options:
        ptxas(moved, tmp_path)


def test_memory_keeps_the_layout_that_the_compiler_assumed(target):
    source = """typedef struct { local int *l; int *p; int last; } S;
    int at(S *s) { return s->last; }"""
    text = linked(unlinked(source, target="host"), target=target, opt=2)
    assert re.findall(r"getelementptr .* i8, ptr .*, i\d+ (\d+)", text) == ["16"]


def test_what_cannot_move_is_refused_by_name(target):
    body = "define spir_kernel void @a() { ret void } @p = addrspace(1) global ptr @a"
    if target == "amdgcn":
        assert "<input 1> is SPIR that cannot move to amdgcn" in str(refusal(ir(body, "host")))
    narrow = ir(body, "host", layout="e-p:32:32")
    assert "not for " + target in str(refusal(narrow, target=target))
