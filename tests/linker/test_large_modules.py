"""A large module stays inside LLVM. The reference is the same from an archive, which does not."""

import re

import pytest

import clcforge
from clcforge.ir import llvm
from clcforge.ir.llvm import held
from support.linking import adding, archive, calling, ir, linked, refusal

pytestmark = pytest.mark.usefixtures("built")

COUNT = 1 << 16
NUMBERS = ", ".join(f"i64 {n * 0x9E3779B97F4A7C15 % 2**63}" for n in range(1, COUNT))
USER = """
define i64 @at(i64 %i) {
  %p = getelementptr i64, ptr addrspace(1) @table, i64 %i
  %x = load i64, ptr addrspace(1) %p
  ret i64 %x
}"""
CODE = (
    calling("inlined").replace("declare float @inlined(float)", "")
    + adding("inlined", 1, "linkonce_odr", "_Z3expf")
    + adding("unused", 2, "linkonce_odr", "nowhere")
    + USER
)


def large(code=CODE, first="i64 1", linkage="internal"):
    table = (
        f"@table = {linkage} addrspace(1) constant [{COUNT} x i64] [{first}, {NUMBERS}], align 64"
    )
    data = llvm.assembled(ir(f"{table}\n{code}").decode())
    assert len(data) >= held.LARGE_BYTES
    return data


def as_text(*modules, options=(), **settings):
    members = archive({f"{n}.bc": each for n, each in enumerate(modules)})
    text = linked(members, options=["--whole-archive", *options], **settings)
    assert "!clcforge.cpu" not in text
    return text


def symbols(text):
    found = re.findall(r"^(?:define .*?\n}|declare [^\n]*|@[^\n]*)", text, re.M | re.S)
    return sorted(re.sub(r" local_unnamed_addr| #\d+|!\d+", "", each) for each in found)


@pytest.mark.parametrize("linkage", ["internal", "hidden"])
def test_it_gives_the_same_symbols_and_remembers_the_cpu(linkage):
    module = large(linkage=linkage)
    text = linked(module, cpu="gfx1100")
    assert "!clcforge.cpu" in text and "amdhsa_code_object_version" in text
    assert symbols(text) == symbols(as_text(module, cpu="gfx1100"))
    table_only = linked(large(USER), cpu="gfx1100").encode()
    assert '"target-cpu"="gfx1100"' in linked(table_only, opt=1)


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({}, ["-cl-denorms-are-zero"]),
        (
            {
                "first": "i64 ptrtoint (ptr @kept to i64)",
                "code": USER + adding("kept", 1, "internal", "_Z4fabsf"),
            },
            [],
        ),
        ({"code": USER + adding("f", 1, then="_Z4fabsf") + "@a = internal alias i8, ptr @f"}, []),
    ],
)
def test_what_llvms_copy_cannot_follow_takes_the_usual_way(settings, options):
    module = large(**settings)
    text = linked(module, options=options)
    assert "!clcforge.cpu" not in text
    assert symbols(text) == symbols(as_text(module, options=options))


def test_what_only_llvms_own_passes_will_call_is_kept():
    code = "declare i32 @printf(ptr addrspace(4), ...) define ptr @f() { ret ptr @printf }"
    text = linked(large(code + adding("unused", 1, "linkonce_odr")))
    assert "!clcforge.cpu" in text and "@unused" not in text
    assert re.search(r"define internal .*@__printf_alloc", text)


def test_its_errors_are_the_usual_ones_and_the_optimiser_sees_its_tables():
    assert "undefined symbol 'gone', called from kernel 'k'" in str(
        refusal(large(calling("gone")), opt=0, emit="bc")
    )
    module = large(USER.replace("i64 %i\n", "i64 0\n"), first="i64 77")
    assert b"ret i64 77" in clcforge.link([module], emit="ll", opt=2)


def part(n, code=""):
    """Each has a table and a function of the same local names, and calls the next."""
    own = USER.replace("@at", f"@at{n}") + adding("step", n, "internal", "_Z3expf")
    own += f"define float @f{n}(float %x) {{ %y = call float @step(float %x) ret float %y }}"
    return large(own + code, first=f"i64 {n}")


@pytest.mark.parametrize(
    "modules",
    [
        lambda: [part(1), part(2), part(3)],
        lambda: [part(1), ir(calling("f1")), part(2)],
        lambda: [part(1, adding("shared", 1, "linkonce_odr")), part(2, calling("shared"))],
        lambda: [large(USER.replace("define", "define weak"))] * 2,
    ],
    ids=["three", "with a small one", "with an optional function", "one twice"],
)
def test_several_give_the_same_symbols(modules):
    assert symbols(linked(*modules())) == symbols(as_text(*modules()))


def test_several_are_joined_inside_llvm():
    assert "!clcforge.cpu" in linked(part(1), part(2), part(3))
