"""Seeded property tests of the parsers that we write."""

import contextlib
import hashlib
import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clcforge import Error, mangling
from clcforge.driver import dependencies, response_files
from clcforge.ir import llvm, raw_bitcode
from clcforge.ir.linking.retarget import Retargeter
from clcforge.ir.module import Module
from clcforge.ir.text import tokens
from clcforge.linker.inputs import fat, formats
from clcforge.linker.library import index
from support.linking import archive
from support.tools import need

IR_WORDS = (
    "ptr",
    "spir_func",
    "addrspace(4)",
    "@f",
    "#0",
    "!1",
    '"',
    "\\",
    "\n}",
    "define ",
    " ",
    ";",
    "(",
    "é",
    "0",
)
ir_like = st.lists(st.sampled_from(IR_WORDS), min_size=1, max_size=6).map("".join)
text = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1)


@given(ir_like, ir_like)
def test_ir_text_keeps_every_name_and_string(name, string):
    key, data = tokens.key_of(f"x{name}"), tokens.quote(string)
    size = len(string.encode())
    printed = llvm.printed(
        f"@s = addrspace(4) constant [{size} x i8] c{data}\n"
        f"define weak spir_func ptr addrspace(4) {key}(ptr %{tokens.quote('v' + name)})"
        f' "a"={data} {{\n'
        f"{tokens.quote('l' + name)}:\n ret ptr addrspace(4) @s }}"
    )
    module = Module.parse(printed)
    assert llvm.printed(str(module)) == printed
    assert tokens.name_of(key) == f"x{name}"
    symbol = module[f"x{name}"]
    assert str(symbol.signature) == "ptr addrspace(4) (ptr)"
    assert module.reachable(symbol.name) == [symbol.name, "s"]
    module.add(module.function(symbol.name))
    assert llvm.printed(str(module)) == printed

    Retargeter({0: 5, 4: 0}, ("spir_func",)).retarget(module)
    module.rename({"s": "t"})
    after = Module.parse(llvm.printed(str(module)))
    function = after[symbol.name]
    assert (str(function.signature), function.convention) == ("ptr (ptr addrspace(5))", "")
    assert repr(after["t"]).endswith(f"c{data}") and function.attributes.value("a") == string


@given(
    st.dictionaries(
        text.filter(lambda name: not name.startswith(("/", "__.")) and not name.endswith("/")),
        st.binary(),
        max_size=5,
    )
)
def test_archive_members_come_back(members):
    found = list(formats.archive_members("a", archive(members)))
    assert found == [(f"a({name})", body) for name, body in members.items()]


@given(st.binary(max_size=200), st.data())
def test_a_damaged_archive_is_read_or_refused(body, data):
    damaged = bytearray(archive({"one": body, "two": body}))
    damaged[data.draw(st.integers(8, len(damaged) - 1))] = data.draw(
        st.sampled_from(b"0/9 -#`\xff")
    )
    with contextlib.suppress(Error):
        members = list(formats.archive_members("a", bytes(damaged)))
        assert sum(len(each) for _, each in members) < len(damaged)


@given(st.sampled_from(list(formats._MAGICS)), st.binary(max_size=120))
def test_any_bytes_after_a_magic_are_read_or_refused(magic, rest):
    assert formats.kind(magic + rest) == formats._MAGICS[magic]
    assert raw_bitcode.producer_version(magic + rest) is None
    with contextlib.suppress(Error):
        assert all(image.data in rest for image in fat.images("f", magic + rest) or ())


@given(st.dictionaries(text, text, max_size=20), text, st.data())
def test_an_index_gives_the_right_text_or_says_that_it_is_damaged(
    tmp_path_factory, records, other, data
):
    path = tmp_path_factory.getbasetemp() / "property.index"
    digest = hashlib.sha256().digest()
    whole = bytearray(b"".join(index.serialise(records, digest)))
    path.write_bytes(whole)
    expected = {key: records.get(key) for key in (*records, other)}
    assert {key: index.Index(str(path), digest).get(key) for key in expected} == expected
    with pytest.raises(index.Damaged):
        index.Index(str(path), bytes(32))

    whole[data.draw(st.integers(0, len(whole) - 1))] ^= data.draw(st.integers(1, 255))
    path.write_bytes(whole)
    for key, value in expected.items():
        with contextlib.suppress(index.Damaged):
            assert index.Index(str(path), digest).get(key) == value


@given(
    st.lists(st.sampled_from([*"PKVNESDU_vfi019", "Dv4_", "S_", "S0_", "3foo", "U3AS1"])).map(
        "".join
    )
)
def test_any_symbol_is_demangled_or_shown_as_it_is(rest):
    symbol = f"_Z1f{rest}"
    shown = mangling.demangle(symbol)
    assert shown == symbol or (shown.startswith("f(") if rest else shown == "f")
    assert mangling.base_name(symbol) == "f"


SCALARS = {
    "float": "float",
    "unsigned char": "uchar",
    "long long": "long long",
    "_Float16": "_Float16",
}
OTHERS = {"float4": "float4", "int2": "int2", "a::b::E": "a::b::E", "a::F": "a::F", "G": "G"}
values = st.sampled_from([*SCALARS.items(), *OTHERS.items()])
pointers = st.tuples(
    values, st.sampled_from(["", "const ", "const volatile "]), st.sampled_from([0, 1, 3])
).map(
    lambda p: (
        f"{p[1]}{f'__attribute__((address_space({p[2]}))) ' * bool(p[2])}{p[0][0]} *",
        f"{p[0][1]}{f' {p[1]}'.rstrip()}{f' AS{p[2]}' * bool(p[2])}*",
    )
)


@given(st.lists(st.lists(values | pointers, max_size=6), min_size=8, max_size=8))
def test_demangling_undoes_what_clang_mangles(functions):
    source = """typedef float float4 __attribute__((ext_vector_type(4)));
    typedef int int2 __attribute__((ext_vector_type(2)));
    namespace a { struct F {}; namespace b { enum E {}; } } struct G {};\n"""
    expected = []
    for number, parameters in enumerate(functions):
        scope = ("", "a::", "a::b::", "c::")[number % 4]
        definition = f"void f{number}({', '.join(each for each, _ in parameters)}) {{}}"
        source += f"namespace {scope[:-2]} {{ {definition} }}\n" if scope else f"{definition}\n"
        expected.append(f"{scope}f{number}({', '.join(shown for _, shown in parameters)})")
    command = [need("clang-22"), "-cc1", "-triple", "spir64", "-xc++", "-emit-llvm", "-o", "-"]
    printed = subprocess.run(
        command, input=source, capture_output=True, text=True, check=True
    ).stdout
    names = [each.name for each in Module.parse(printed).functions()]
    assert [mangling.demangle(name) for name in names] == expected


@pytest.mark.parametrize(
    ("symbol", "shown"),
    [
        ("_Z5twiceIfET_S0_", "float twice<float>(float)"),
        ("_ZNK2ns3Box4sizeEv", "ns::Box::size() const"),
        ("_Z3fmaDv4_DF16_S_S_", "fma(_Float16 vector[4], _Float16 vector[4], _Float16 vector[4])"),
        ("_Z6sincosDv4_fPU3AS1S_", "sincos(float4, float4 AS1*)"),
    ],
)
def test_templates_methods_and_vectors_are_demangled(symbol, shown):
    assert mangling.demangle(symbol) == shown


@given(st.lists(text.filter(lambda word: "\\\n" not in word and "\\\r" not in word)))
def test_response_files_undo_a_shells_quoting(words):
    assert response_files.split_words(shlex.join(words), "test") == words


@given(st.lists(st.text("ab $#é", min_size=1), unique=True))
def test_dependency_rules_come_back(paths):
    assert dependencies.parse_rule(dependencies.rule({}, "out", paths).decode()) == paths
