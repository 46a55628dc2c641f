"""Imports point one way, IR text stays in `ir/`, and targets are told apart in `backends/`."""

import ast
import graphlib
import re

import pytest

from clcforge import paths, targets

# A module may import from its own package and from a lower level.
LEVELS = {"driver": 5, "build": 4.7, "host": 5, "run": 4.7, "layouts": 4.5, "linker": 4}
LEVELS |= {"backends": 3, "passes": 2}
LEVELS |= {"interfaces": 1, "ir": 0.5, "catalog": 0.5}
ENTRY_POINTS = ("__init__.py", "__main__.py")
# `Program` compiles through the driver, as any other caller does.
SIDEWAYS = {("host", "driver")}
TREES = {
    str(path.relative_to(paths.PACKAGE)): ast.parse(path.read_text(encoding="utf-8"))
    for path in paths.PACKAGE.rglob("*.py")
}
IR_TEXT = re.compile(
    r"\b(?:define|declare) \S+ .*@|[%@][\w.{}]+ = |\bptr (?:%|@|addrspace)|\bi(?:1|8|32|64) %"
    r"|\bcall \S+ @|addrspace\("
)
TARGET_NAMES = {name for t in targets.TARGETS.values() for name in (t.name, t.backend)}
TARGET_CONSTANTS = {name for name, value in vars(targets).items() if type(value) is targets.Target}


def imports(nodes=ast.walk):
    for name, tree in TREES.items():
        for node in nodes(tree):
            if isinstance(node, ast.Import):
                yield from ((name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, name
                yield from ((name, f"{node.module}.{alias.name}") for alias in node.names)


def test_no_module_imports_from_above_or_beside_it():
    ours = [(n, m) for n, m in imports() if m.startswith("clcforge.") and n not in ENTRY_POINTS]
    assert len(ours) > 100
    for name, module in ours:
        user, used = name.partition("/")[0], module.split(".")[1]
        if user != used and used in LEVELS and (user, used) not in SIDEWAYS:
            assert LEVELS[used] < LEVELS.get(user, 0), f"{name} imports {module}"


def file_of(imported):
    parts = imported.split(".")[1:]
    stems = ["/".join(parts[:length]) for length in (len(parts), len(parts) - 1)]
    files = (stem + end for stem in stems for end in (".py", "/__init__.py"))
    return next((each for each in files if each in TREES), "")


def test_imports_make_no_circle():
    """Also inside functions, except in `ir/`, which loads its parser only when a pass asks."""
    eager = set(imports(lambda tree: tree.body))
    graph = {name: set() for name in TREES}
    for name, module in imports():
        is_counted = not name.startswith("ir/") or (name, module) in eager
        if module.startswith("clcforge.") and is_counted and not name.endswith("__init__.py"):
            graph[name].add(file_of(module))
    assert "driver/reading.py" in graph["driver/legalize.py"]
    graphlib.TopologicalSorter(graph).prepare()


def test_only_ir_touches_llvmlite_and_only_build_touches_scons():
    for library, package in (("llvmlite", "ir"), ("SCons", "build")):
        users = {name.partition("/")[0] for name, module in imports() if module.startswith(library)}
        assert users == {package}


def ir_text(tree):
    prose = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and node.attr in ("entities", "entity"):
            yield ast.unparse(node)
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("clcforge.ir.text"):
            yield node.module
        elif isinstance(node, ast.Constant | ast.JoinedStr) and id(node) not in prose:
            yield from IR_TEXT.findall(ast.unparse(node))


def target_tests(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare | ast.Match):
            words = set(re.findall(r"'(\w+)'|\b([A-Z0-9]+)\b(?!\.(?!name))", ast.unparse(node)))
            if any(s in TARGET_NAMES or name in TARGET_CONSTANTS for s, name in words):
                yield ast.unparse(node)
        elif isinstance(node, ast.Attribute) and ast.unparse(node).endswith("target.backend"):
            yield ast.unparse(node)


@pytest.mark.parametrize(
    ("find", "home", "samples"),
    [
        (ir_text, ("ir/",), ["module.entities", "x = f'%{a} = load i32, ptr %p'"]),
        (target_tests, ("backends/", "targets.py"), ["t.name == 'host'", "t is targets.AMDGCN"]),
    ],
)
def test_each_kind_of_knowledge_stays_in_its_package(find, home, samples):
    assert all(list(find(ast.parse(each))) for each in samples)
    found = {name: list(find(tree)) for name, tree in TREES.items() if not name.startswith(home)}
    assert {name: each for name, each in found.items() if each} == {}
