"""What records refer to by number: types, attributes, constants and metadata."""

import re
from collections.abc import Iterator, Sequence

from clcforge.ir import types, values
from clcforge.ir.attributes import Attributes
from clcforge.ir.bitcode import codes, stream
from clcforge.ir.bitcode.codes import Blocks, InConstants, InMetadata, InTypes, Unwritable
from clcforge.ir.bitcode.stream import Block
from clcforge.ir.bitcode.typed_pointers import TypedPointer
from clcforge.ir.module import Module
from clcforge.ir.text import printer, tokens
from clcforge.ir.types import Type
from clcforge.ir.values import Constant, Metadata

_ASSEMBLY = re.compile(r'asm( sideeffect)? ("[^"]*"), ("[^"]*")')
_OF_THE_FUNCTION = 2**32 - 1  # its result is at 0, and its parameters follow
_LIST, _GROUP = 2, 3
_FLAG, _NUMBER, _STRING, _STRING_PAIR, _TYPE = 0, 1, 3, 4, 6


class Types:
    def __init__(self, *, has_typed_pointers: bool) -> None:
        self.has_typed_pointers = has_typed_pointers
        self._numbers: dict[Type, int] = {}
        self._records: list[tuple[int, ...]] = []

    def __getitem__(self, type_: Type) -> int:
        if type_ not in self._numbers:
            self._records += list(self._describe(type_))  # after those of its parts
            self._numbers[type_] = len(self._numbers)
        return self._numbers[type_]

    def _describe(self, type_: Type) -> Iterator[tuple[int, ...]]:
        parts = [self[each] for each in type_.parts]
        match type_:
            case types.Integer():
                yield InTypes.INTEGER, type_.bits
            case types.Pointer() if self.has_typed_pointers:
                yield InTypes.TYPED_POINTER, *(parts or [self[types.I8]]), type_.space
            case types.Pointer():
                yield InTypes.POINTER, type_.space
            case types.Vector(is_scalable=False):
                yield InTypes.VECTOR, type_.count, *parts
            case types.Array():
                yield InTypes.ARRAY, type_.count, *parts
            case types.NamedStruct() if type_.body:
                yield InTypes.NAME, *tokens.name_of(str(type_)).encode()
                yield InTypes.NAMED_STRUCT, type_.is_packed, *parts
            case types.Struct() if not isinstance(type_, types.NamedStruct):
                yield InTypes.STRUCT, type_.is_packed, *parts
            case types.Signature():
                yield InTypes.SIGNATURE, type_.is_variadic, *parts
            case types.Extension():
                parts = [self[each] for each in type_.parameters if isinstance(each, Type)]
                numbers = (each for each in type_.parameters if isinstance(each, int))
                yield InTypes.NAME, *type_.name.encode()
                yield InTypes.EXTENSION, len(parts), *parts, *numbers
            case _:
                yield (codes.of(codes.PLAIN_TYPES, str(type_), "type"),)

    def block(self) -> Block:
        block = Block(Blocks.TYPES)
        for each in ((InTypes.COUNT, len(self._numbers)), *self._records):
            block.record(*each)
        return block


class AttributeLists:
    """A list has a group for each of a function, its result and its parameters. 0 is none."""

    def __init__(self, known: Types) -> None:
        self._types = known
        self._groups: dict[tuple[int, Attributes], int] = {}
        self._lists: dict[tuple[int, ...], int] = {(): 0}
        self.groups, self.lists = Block(Blocks.ATTRIBUTE_GROUPS), Block(Blocks.ATTRIBUTE_LISTS)

    def number(self, own: Attributes, result: Attributes, parameters: Sequence[Attributes]) -> int:
        placed = ((_OF_THE_FUNCTION, own), *enumerate((result, *parameters)))
        groups = tuple(self._group(place, each) for place, each in placed if each)
        if groups not in self._lists:
            self._lists[groups] = len(self._lists)
            self.lists.record(_LIST, *groups)
        return self._lists[groups]

    def _group(self, place: int, attributes: Attributes) -> int:
        if (place, attributes) not in self._groups:
            number = self._groups[place, attributes] = len(self._groups) + 1
            fields = (n for name in attributes.names for n in self._fields(attributes, name))
            self.groups.record(_GROUP, number, place, *fields)
        return self._groups[place, attributes]

    def _fields(self, attributes: Attributes, name: str) -> tuple[int, ...]:
        value = attributes.value(name)
        if value:
            return _STRING_PAIR, *name.encode(), 0, *value.encode(), 0
        if value is not None:
            return _STRING, *name.encode(), 0
        code = codes.of(codes.ATTRIBUTES, name, "attribute")
        if name in attributes.types:
            return _TYPE, code, self._types[attributes.types[name]]
        number = attributes.names[name].removeprefix(name).strip("( )")
        return (_NUMBER, code, int(number)) if number else (_FLAG, code)


class Constants:
    """Constants are numbered after the symbols.

    A function's own are numbered after the module's.
    """

    def __init__(self, known: Types, symbols: dict[str, int], first: int) -> None:
        self._types, self._symbols = known, symbols
        self._numbers: dict[Constant, int] = {}
        self._current_type: Type | None = None
        self.next_number = first
        self.block = Block(Blocks.CONSTANTS)

    def __getitem__(self, constant: Constant) -> int:
        if isinstance(constant, values.Global):
            return self._symbols[constant.name]
        if constant not in self._numbers:
            record, type_ = self._describe(constant), constant.type
            if record[0] == InConstants.ASSEMBLY:
                type_ = types.POINTER
            if type_ != self._current_type:
                self.block.record(InConstants.TYPE, self._types[type_])
                self._current_type = type_
            self.block.record(*record)
            self._numbers[constant] = self.next_number
            self.next_number += 1
        return self._numbers[constant]

    def of_a_function(self, argument_count: int) -> "Constants":
        return Constants(self._types, self._symbols, self.next_number + argument_count)

    def _describe(self, constant: Constant) -> tuple[int, ...]:
        match constant:
            case values.Integer() if constant.type.integer_bits <= 64:
                return InConstants.INTEGER, stream.signed(constant.signed)
            case values.Integer():
                shifts = range(0, constant.type.integer_bits, 64)
                words = (values.Integer(types.I64, constant.unsigned >> n) for n in shifts)
                return InConstants.WIDE_INTEGER, *(stream.signed(each.signed) for each in words)
            case values.Real():
                return InConstants.REAL, constant.pattern
            case values.Keyword():
                return (codes.of(codes.KEYWORDS, constant.word, "constant"),)
            case values.Bytes():
                return InConstants.BYTES, *constant.data
            case values.Aggregate():
                return InConstants.AGGREGATE, *map(self.__getitem__, constant.elements)
            case values.Splat():
                return InConstants.AGGREGATE, *[self[constant.element]] * constant.type.lanes
            case values.Expression() if constant.opcode in codes.CASTS:
                return InConstants.CAST, codes.CASTS[constant.opcode], *self._typed(constant)
            case values.Expression(opcode="getelementptr", flags=() | ("inbounds",)):
                code = InConstants.ELEMENT_IN_BOUNDS if constant.flags else InConstants.ELEMENT
                return code, self._types[constant.element_type], *self._typed(constant)
            case values.Opaque(type=TypedPointer() as pointer) if found := _ASSEMBLY.fullmatch(
                constant.spelling
            ):
                texts = (tokens.unquote(each).encode() for each in found.groups()[1:])
                fields = (bool(found[1]), *(n for text in texts for n in (len(text), *text)))
                if self._types.has_typed_pointers:
                    return InConstants.TYPED_ASSEMBLY, *fields
                return InConstants.ASSEMBLY, self._types[pointer.pointee], *fields
        raise Unwritable(f"the constant '{printer.constant(constant)[:60]}'")

    def _typed(self, expression: Constant) -> list[int]:
        return [n for each in expression.operands for n in (self._types[each.type], self[each])]


class MetadataNodes:
    """All the module's tuples, which may refer to each other in circles."""

    def __init__(self, module: Module, known: Types, constants: Constants) -> None:
        self._module = module
        self._kinds: dict[str, int] = {}
        self.kinds, self.block = Block(Blocks.METADATA_KINDS), Block(Blocks.METADATA)
        nodes = {each: module.metadata(each) for each in self._tuples()}
        operands = dict.fromkeys(each for listed in nodes.values() for each in listed)
        leaves = [each for each in operands if each not in nodes and each != Metadata("null")]
        self.numbers = {each: number for number, each in enumerate([*leaves, *nodes])}
        for leaf in leaves:
            if isinstance(leaf, Metadata) and leaf.string is not None:
                self.block.record(InMetadata.STRING, *leaf.string.encode())
            else:
                self.block.record(InMetadata.VALUE, known[leaf.type], constants[leaf])
        for node, listed in nodes.items():
            is_distinct = " = distinct " in module.entities[node.spelling].partition("{")[0]
            code = InMetadata.DISTINCT_NODE if is_distinct else InMetadata.NODE
            self.block.record(code, *(self.numbers.get(each, -1) + 1 for each in listed))
        for name in module.metadata_names():
            self.block.record(InMetadata.NAME, *name.encode())
            listed_nodes = (self.numbers[each] for each in module.named_metadata(name))
            self.block.record(InMetadata.NAMED_NODE, *listed_nodes)

    def _tuples(self) -> Iterator[Metadata]:
        for key, text in self._module.entities.items():
            if key[0] == "!" and key[1].isdigit():
                if special := re.match(r"\S+ = (?:distinct )?!(\w+)", text):
                    raise Unwritable(f"the metadata '{special[1]}'")
                yield Metadata(key)

    def kind(self, name: str) -> int:
        if name not in self._kinds:
            self._kinds[name] = len(self._kinds)
            self.kinds.record(InMetadata.KIND, self._kinds[name], *name.encode())
        return self._kinds[name]
