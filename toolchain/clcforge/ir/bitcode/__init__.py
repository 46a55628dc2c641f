"""A writer of bitcode for older readers, since LLVM writes only its own version.

It writes the module as it stands: `older.py` first takes out what the reader would not know.
It has codes for what our libraries contain, and refuses the rest by name.
"""

from collections.abc import Sequence

from clcforge.errors import Error
from clcforge.ir.bitcode import bodies, codes, stream, tables, typed_pointers
from clcforge.ir.bitcode.codes import Blocks, InModule, Unwritable
from clcforge.ir.bitcode.stream import Block
from clcforge.ir.function import Function, Variable
from clcforge.ir.module import Module

_OPAQUE_POINTERS = 15
_NAMES_IN_A_TABLE = 2  # the version of the module's records
_PRODUCER, _EPOCH, _STRINGS, _SCOPE = 1, 2, 1, 1
_VARIABLE_STATES_TYPE = 2
# Each word's place among the visibility, `unnamed_addr`, `dso_local` and the last; and its code.
_QUALIFIERS = {
    "hidden": (0, 1),
    "protected": (0, 2),
    "unnamed_addr": (1, 1),
    "local_unnamed_addr": (1, 2),
    "dso_local": (2, 1),
    "externally_initialized": (3, 1),
}


def write(module: Module, version: int) -> bytes:
    """Writes bitcode that LLVM of this major version reads."""
    try:
        return _Writer(module, version).file()
    except Unwritable as failure:
        raise Error(f"cannot write {module.source_name} for LLVM {version}: {failure}") from None


def _qualifiers(words: Sequence[str]) -> list[int]:
    found = dict(codes.of(_QUALIFIERS, each, "qualifier") for each in words)
    return [found.get(place, 0) for place in range(4)]


class _Writer:
    def __init__(self, module: Module, version: int) -> None:
        if module.assembly:
            raise Unwritable("the module's own assembly")
        self._module, self._version = module, version
        self._variables = [each.parse_variable() for each in module.variables()]
        self._functions = [each.name for each in module.symbols() if each.is_function]
        names = [*(each.name for each in self._variables), *self._functions]
        known = tables.Types(has_typed_pointers=version < _OPAQUE_POINTERS)
        constants = tables.Constants(known, {name: n for n, name in enumerate(names)}, len(names))
        metadata = tables.MetadataNodes(module, known, constants)
        scopes = {"singlethread": 0, "": 1}
        self._tables = bodies.Tables(
            known, tables.AttributeLists(known), constants, metadata, scopes
        )
        self._strings = bytearray()

    def file(self) -> bytes:
        identification, strings = Block(Blocks.IDENTIFICATION), Block(Blocks.STRINGS)
        identification.text(_PRODUCER, f"LLVM{self._version}.0.0 clcforge".encode())
        identification.record(_EPOCH, 0)
        module = self._module_block()
        strings.blob(_STRINGS, bytes(self._strings))
        return stream.file_of([identification, module, strings])

    def _module_block(self) -> Block:
        """The tables come first in the file, but are whole only when the rest is written."""
        module, shared = self._module, self._tables
        symbols, definitions = [self._variable(each) for each in self._variables], []
        for name in self._functions:
            try:
                function = module[name].parse_function()
                symbols.append(self._function(function))
                definitions += [self._body(function)] if function.blocks else []
            except Unwritable as failure:
                raise Unwritable(f"{failure}, in '{name}'") from None
        block, scopes = Block(Blocks.MODULE), Block(Blocks.SCOPES)
        block.record(InModule.VERSION, _NAMES_IN_A_TABLE)
        for table in (shared.types.block(), shared.attributes.groups, shared.attributes.lists):
            block.add(table)
        block.record(InModule.TRIPLE, *module.triple.encode())
        block.record(InModule.DATA_LAYOUT, *module.data_layout.encode())
        block.record(InModule.SOURCE_NAME, *module.source_name.encode())
        for record in symbols:
            block.record(*record)
        for name in shared.scopes:
            scopes.record(_SCOPE, *name.encode())
        for each in (shared.constants.block, shared.metadata.kinds, shared.metadata.block, scopes):
            block.add(each)
        for each in definitions:
            block.add(each)
        return block

    def _name(self, name: str) -> tuple[int, int]:
        start = len(self._strings)
        self._strings += name.encode()
        return start, len(self._strings) - start

    def _variable(self, found: Variable) -> Sequence[int]:
        shared, initialiser = self._tables, found.initialiser
        if initialiser is not None and shared.types.has_typed_pointers:
            initialiser = typed_pointers.in_constant(self._module, initialiser)
        is_constant = codes.of({"global": 0, "constant": 1}, found.kind, "kind of symbol")
        words = (*found.words_before_space, *found.words_after_space, *found.trailing_clauses)
        visibility, is_unnamed, is_local, is_set_outside = _qualifiers(words)
        return (
            *(InModule.VARIABLE, *self._name(found.name), shared.types[found.value_type]),
            is_constant | _VARIABLE_STATES_TYPE | found.space << 2,
            0 if initialiser is None else shared.constants[initialiser] + 1,
            codes.of(codes.LINKAGES, found.linkage, "linkage"),
            bodies.alignment_code(found.alignment),
            *(0, visibility, 0, is_unnamed, is_set_outside, 0, 0, 0, is_local),
        )

    def _function(self, found: Function) -> Sequence[int]:
        shared, parameters = self._tables, [each.attributes for each in found.arguments]
        words = [*found.words_before_type, *found.words_before_attributes]
        words += [*found.words_after_attributes, *(f"!{kind}" for kind, _ in found.metadata)]
        visibility, is_unnamed, is_local, _ = _qualifiers(words)
        return (
            *(InModule.FUNCTION, *self._name(found.name), shared.types[found.signature]),
            codes.of(codes.CONVENTIONS, found.convention, "calling convention"),
            not found.blocks,
            codes.of(codes.LINKAGES, found.linkage, "linkage"),
            shared.attributes.number(found.attributes, found.result_attributes, parameters),
            *(0, 0, visibility, 0, is_unnamed, 0, 0, 0, 0, 0, is_local),
        )

    def _body(self, function: Function) -> Block:
        if self._tables.types.has_typed_pointers:
            typed_pointers.in_function(self._module, function)
        return bodies.Body(function, self._tables).block()
