"""An older LLVM reads the libraries that we write for it, and knows all that is in them."""

import re

import pytest

import clcforge
from clcforge import targets
from clcforge.ir import bitcode, llvm, older
from clcforge.ir.attributes import NO_ATTRIBUTES
from clcforge.ir.module import Module
from clcforge.ir.raw_bitcode import producer_version
from clcforge.layouts import writer
from support.checkouts import write
from support.consumers import LIBDEVICE
from support.tools import need, run

TOOLS = {16: "clang-16", 19: "clang-19"}
RECENT = """
@text = constant [28 x i8] c"disjoint samesign splat (i8)"
@splat = constant <2 x i32> splat (i32 7)
define range(i32 0, 9) i32 @disjoint(ptr captures(none) initializes((0, 4), (8, 12)) %nneg,
    ptr dead_on_return writable captures(address) %q, float nofpclass(nan) %x, <2 x i32> %v) #0 {
samesign:
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  %at = getelementptr inbounds nuw i8, ptr %nneg, i64 4
  %a = load i32, ptr %at
  %b = or disjoint i32 %a, 1
  %c = trunc nuw nsw i32 %b to i8
  %d = zext nneg i8 %c to i32
  %e = uitofp nneg i32 %d to double
  %f = fptrunc nnan contract double %e to float
  %g = add nuw <2 x i32> %v, splat (i32 3)
  %h = icmp samesign ult i32 %d, 9
  br i1 %h, label %writable, label %writable, !prof !0
writable:
  ret i32 %d
}
attributes #0 = { nocreateundeforpoison nounwind memory(read, argmem: readwrite, errnomem: none)
  "denormal-fp-math"="dynamic,dynamic" "disjoint"="nneg" }
!0 = !{!"branch_weights", !"expected", i32 1, i32 2000}
"""


def printed_by(tool, triple, source, language="ir"):
    options = ("-cc1", "-triple", triple, "-emit-llvm", "-disable-llvm-passes")
    return run(need(tool), *options, "-x", language, "-", "-o", "-", input=source)


@pytest.mark.parametrize("version", TOOLS)
def test_what_is_recent_is_respelled_but_not_in_names_or_strings(version):
    written = writer.Writer(version).written(Module.parse(llvm.printed(RECENT)))
    read = printed_by(TOOLS[version], "spir64", written)
    kept = ['c"disjoint samesign splat (i8)"', "@disjoint(", '"disjoint"="nneg"', "nocapture"]
    kept += ["inbounds i8", "<i32 7, i32 7>", "add nuw <2 x i32> %3, <i32 3, i32 3>"]
    assert [each for each in kept if each not in read] == []
    assert ("dynamic" in read) == (version == 19)


@pytest.mark.parametrize(
    ("effects", "kept"),
    [
        ("none", "none"),
        ("argmem: read", "argmem: read"),
        ("argmem: write, inaccessiblemem: read", "argmem: readwrite, inaccessiblemem: readwrite"),
        ("read, argmem: none", "read"),
        ("errnomem: write", "write"),
        ("read, argmem: readwrite", None),
    ],
)
def test_no_effect_on_memory_is_forgotten(effects, kept):
    module = Module.parse(llvm.printed(f"declare void @f() nounwind memory({effects})"))
    read = printed_by("clang-19", "spir64", writer.Writer(19).written(module))
    assert re.findall(r"\{.*memory\((.*?)\)", read) == [kept] * bool(kept)


@pytest.mark.parametrize("version", TOOLS)
@pytest.mark.parametrize("target", targets.TARGETS.values(), ids=lambda each: each.name)
def test_the_data_layout_is_that_versions_own(version, target):
    """A link warns if it differs."""
    own = re.search("target datalayout.*", printed_by(TOOLS[version], target.triple, b"", "c"))[0]
    module = Module(target.triple, target.data_layout)
    older.convert(module, version)
    assert own in str(module)


@pytest.mark.parametrize("version", TOOLS)
@pytest.mark.parametrize(
    ("target", "libraries"),
    [
        ("amdgcn", "libdevice-oc*.bc"),
        ("nvptx64", "libdevice-nv.bc"),
        *(pytest.param(name, "*.bc", marks=pytest.mark.slow) for name in targets.TARGETS),
    ],
)
def test_it_knows_every_intrinsic(built, version, target, libraries):
    """LLVM takes one that it does not know for a function, and gives attributes to the others."""
    paths = sorted((built / "lib" / target).glob(libraries))
    assert paths
    for path in paths:
        module = writer.module_in(path.read_bytes(), path)
        writer.Writer(version).convert(module)
        for each in module.intrinsics():
            module.set_attributes(each.name, NO_ATTRIBUTES)
        read = printed_by(TOOLS[version], module.triple, bitcode.write(module, version))
        assert re.findall(r"(?m)^declare .*@(llvm\.[\w.]+)\((?!.*#\d).*$", read) == [], path


@pytest.mark.parametrize(
    ("given", "version"), [("clang-16", 16), ("llvm-as-19", 19), (21, 21), ("14", 7), (None, 7)]
)
def test_a_tool_or_a_number_gives_the_version(built, given, version):
    given = need(given) if "-" in str(given) else given
    library = (clcforge.path("cuda", llvm=given) / LIBDEVICE).read_bytes()
    assert producer_version(library) == f"{version}.0"


@pytest.mark.parametrize("cpu", ["gfx90a", "gfx1100"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_steady_clock_of_the_default_file_suits_each_cpu(built, cpu, level):
    source = b"""ulong f(void) __asm("_Z17clock_read_devicev");
        kernel void k(global ulong *t) { *t = f(); }"""
    options = [
        f"--rocm-device-lib-path={clcforge.path('rocm', over='none')}",
        f"-mcpu={cpu}",
        level,
    ]
    text = run(
        need("clang-19"),
        "--target=amdgcn-amd-amdhsa",
        *options,
        *["-xcl", "-S", "-", "-o", "-"],
        input=source,
    )
    has = ("s_memrealtime" in text, "MSG_RTN_GET_REALTIME" in text)
    assert has == (cpu == "gfx90a", cpu == "gfx1100")


def fake_tool(folder, banner):
    script = f'#!/bin/sh\necho "{banner}"\n'
    write(folder / "a tool", script).chmod(0o755)
    return str(folder / "a tool")


@pytest.mark.parametrize(
    ("banner", "version"),
    [
        ("LLVM (http://llvm.org/):\n  LLVM version 21.1.8", 21),
        ("Ubuntu clang version 17.0.6 (9ubuntu1)", 17),
        ("AMD clang version 19.0.0git", 18),
        ("clang version 22.1.0", 22),
        ("clang version 24.0.0git", 22),
    ],
)
def test_the_dialect_follows_the_tools_version(tmp_path, banner, version):
    assert writer.for_llvm(fake_tool(tmp_path, banner)).version == version


@pytest.mark.parametrize(
    ("banner", "message"),
    [
        ("clang version 15.0.7", "LLVM 15, which is too old"),
        ("gcc (Debian 12.2.0) 12.2.0", "is not LLVM's clang or llvm-as"),
        ("Apple clang version 16.0.0", "is not LLVM's clang or llvm-as"),
    ],
)
def test_a_tool_that_does_not_serve_is_named(built, tmp_path, banner, message):
    with pytest.raises(clcforge.Error, match=f"a tool .*{message}"):
        clcforge.path("rocm", llvm=fake_tool(tmp_path, banner))
