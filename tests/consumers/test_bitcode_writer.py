"""What the writer of older bitcode makes reads back, in LLVM, as the module that it was given."""

import re

import pytest

from clcforge import Error, targets
from clcforge.ir import bitcode, llvm, rewriting
from clcforge.ir.module import Module
from clcforge.ir.raw_bitcode import is_truncated, producer_version
from clcforge.layouts.writer import Writer, module_in

# What no library has today, at the edges of each encoding.
EDGES = """
%pair = type <{ i8, i128 }>
@least = hidden global i64 -9223372036854775808
@wide = protected addrspace(1) constant %pair <{ i8 -1, i128 -36893488147419103233 }>, align 32
@"ü a" = linkonce_odr global [2 x ptr] [ptr @least, ptr @f]
@inside = global ptr getelementptr inbounds (i8, ptr @least, i64 3)
@signalling = global float 0x7FF0000020000000
declare i32 @printf(ptr, ...)
define fastcc zeroext i8 @f(ptr byval(%pair) align 8 %p, i32 %n, bfloat %b) {
  %slots = alloca i16, i32 %n
  br label %later
first:
  %sum = add nuw nsw i32 %value, 1
  %picked = select nnan i1 true, bfloat %b, bfloat 0xR8001
  notail call i32 (ptr, ...) @printf(ptr null, i32 %value)
  %old = cmpxchg weak volatile ptr %p, i32 %value, i32 %value syncscope("x") acq_rel monotonic
  store atomic volatile i32 %value, ptr %p syncscope("singlethread") release, align 4
  switch i32 %value, label %later [ i32 -1, label %first ]
later:
  %value = load volatile i32, ptr %p, !nontemporal !0
  br label %first, !llvm.loop !1
}
!named = !{!0, !1}
!0 = !{i32 1}
!1 = distinct !{!1, null, !"ü"}
"""


def as_llvm_has_it(source):
    """Gives the text with no names of values, which the writer drops, and no casts between equal
    pointers.
    """
    module = Module.parse(llvm.printed(source))
    for function in module.edit(module.functions()):
        casts = [each for each in function.instructions() if each.opcode == "bitcast"]
        casts = [each for each in casts if each.type == each.operands[0].type]
        rewriting.replace(function, casts, "", lambda found, _: found.operands[0])
        for each in function.locals():
            each.name = ""
    text = llvm.printed(str(module))
    return re.sub(r" *;.*", "", text).splitlines()


def assert_reads_back(module, version):
    written = bitcode.write(module, version)
    assert producer_version(written) == f"{version}.0"
    assert not is_truncated(written, with_strings=True)
    assert as_llvm_has_it(written) == as_llvm_has_it(llvm.assembled(str(module)))


def test_the_edges_of_the_encodings():
    assert_reads_back(Module.parse(llvm.printed(EDGES)), 17)


@pytest.mark.parametrize(
    ("target", "libraries", "version"),
    [
        ("nvptx64", "libdevice-nv", 7),
        ("amdgcn", "libdevice-oc*", 17),
        *(
            pytest.param(t, "*", v, marks=pytest.mark.slow)
            for t in targets.TARGETS
            for v in (16, 21)
        ),
    ],
)
def test_a_library(built, target, libraries, version):
    paths = sorted((built / "lib" / target).glob(f"{libraries}.bc"))
    assert paths
    for path in paths:
        module = module_in(path.read_bytes(), path)
        Writer(version).convert(module)
        assert_reads_back(module, version)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("@x = thread_local global i8 0", "the qualifier 'thread_local'"),
        ('@x = global i8 0, section "s"', "the qualifier 'section \"s\"'"),
        ("@x = global i8 0\n@y = alias i8, ptr @x", "the kind of symbol 'alias'"),
        ("@x = common global i8 0", "the linkage 'common'"),
        ("declare fp128 @f()", "the type 'fp128', in 'f'"),
        ("declare void @f() naked", "the attribute 'naked', in 'f'"),
        ("declare amdgpu_kernel void @f()", "the calling convention 'amdgpu_kernel'"),
        ("define i8 @f(i8 %x) { %y = or disjoint i8 %x, 1\nret i8 %y }", "the flag 'disjoint'"),
        ("define void @f(ptr %p) { indirectbr ptr %p, [] }", "the instruction 'indirectbr'"),
        ('module asm "x"', "the module's own assembly"),
        ('!n = !{!0}\n!0 = !DIFile(filename: "a", directory: "")', "the metadata 'DIFile'"),
    ],
)
def test_the_rest_is_refused_by_name(text, message):
    with pytest.raises(Error, match=re.escape(f"for LLVM 17: {message}")):
        bitcode.write(Module.parse(llvm.printed(text)), 17)
