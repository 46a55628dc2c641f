"""Keeping a module's sizes and offsets when it moves to another data layout.

Its compiler has already turned some of them into numbers. But a pointer may shrink to 32 bits, and
SPIR aligns an integer of more than 64 bits to 8 bytes, where x86-64 and NVPTX align it to 16. So
wherever a type describes memory, words of 64 bits take the place of both.
"""

import functools
from collections.abc import Callable, Collection

from clcforge.errors import Error
from clcforge.ir import rewriting, types, values
from clcforge.ir.attributes import Attributes
from clcforge.ir.builder import Builder
from clcforge.ir.function import Function
from clcforge.ir.instructions import Call, Instruction
from clcforge.ir.module import Module
from clcforge.ir.types import Type
from clcforge.ir.values import Constant, Value
from clcforge.passes.integers.packed_bits import is_packed

_WORD = 64


def keep(module: Module, narrowed: Collection[int] = (), *, mark: int = 0, is_spir: bool) -> None:
    """`narrowed` are the spaces whose pointers shrink. In memory, `mark` is added to an address."""
    pointers = {types.Pointer(space) for space in narrowed}

    def stored_as(type_: Type) -> Type:
        if type_ in pointers:
            return types.I64
        is_wide = isinstance(type_, types.Integer) and type_.bits > _WORD
        return _stored_integers(type_) if is_wide and is_spir else type_

    if narrowed or (is_spir and module.may_have_wide_integers):
        _rewrite(module, _Words(stored_as, mark))


def use_usual_integers(module: Module) -> None:
    """Leaves only usual integers, since in SPIR-V not even a variable's type can hold another."""
    _rewrite(module, _Words(lambda type_: _stored_integers(type_) if is_packed(type_) else type_))


def _stored_integers(type_: Type) -> Type:
    """Keeps the size and alignment that SPIR gives this integer, or this vector of them."""
    bits = type_.integer_bits * max(type_.lanes, 1)
    room = max(8, 1 << (bits - 1).bit_length())
    if room <= _WORD:
        return types.Integer(room)
    if type_.lanes:
        return types.Vector(types.I64, room // _WORD)
    return types.Array(types.I64, -(-bits // _WORD))


def _rewrite(module: Module, words: "_Words") -> None:
    for function in module.edit(module.functions()):
        words.rewrite(function)
    for symbol in module.variables():
        if symbol.has_layout:
            variable = symbol.parse_variable()
            variable.value_type = words.type(variable.value_type)
            if variable.initialiser:
                variable.initialiser = words.stored(variable.initialiser.mapped(words.indexing))
            module.add(variable)


class _Words:
    def __init__(self, stored_as: Callable[[Type], Type], mark: int = 0) -> None:
        self._stored_as, self._mark = stored_as, mark
        self.type = functools.cache(self._type)

    def _type(self, type_: Type) -> Type:
        if isinstance(type_, types.Array):
            return types.Array(self.type(type_.element), type_.count)
        if isinstance(type_, types.Struct):
            members = tuple(map(self.type, type_.members))
            if members != type_.members:
                return types.Struct(members, is_packed=type_.is_packed)
        return self._stored_as(type_)

    def rewrite(self, function: Function) -> None:
        accesses = [each for each in function.instructions() if each.opcode in ("load", "store")]
        rewriting.replace(function, accesses, "member", self._by_members)
        for argument in function.arguments:
            argument.attributes = self._attributes(argument.attributes)
        for each in function.instructions():
            each.element_type = self.type(each.element_type)
            each.map_constants(self.indexing)
            if isinstance(each, Call):
                each.argument_attributes = tuple(map(self._attributes, each.argument_attributes))

    def _attributes(self, attributes: Attributes) -> Attributes:
        for name, type_ in attributes.types.items():
            attributes = attributes.with_type(name, self.type(type_))
        return attributes

    def indexing(self, found: Constant) -> Constant:
        if not isinstance(found, values.Expression):
            return found
        element = self.type(found.element_type)
        return values.Expression(found.opcode, found.type, found.operands, found.flags, element)

    def stored(self, constant: Constant) -> Constant:
        old, new = constant.type, self.type(constant.type)
        if new == old:
            return constant
        if values.is_null(constant):
            return values.zero(new)
        if isinstance(constant, values.Keyword):
            return (
                values.zero(new) if constant == values.zero(old) else values.Keyword(new, "undef")
            )
        if isinstance(old, types.Pointer):
            return marked(constant, self._mark)
        if not old.integer_bits:
            return values.Aggregate(new, map(self.stored, constant.operands))
        number = _packed(constant)
        if isinstance(new, types.Integer):
            return values.Integer(new, number)
        words = range(new.lanes or len(_members(new)))
        return values.Aggregate(
            new, (values.Integer(types.I64, number >> n * _WORD) for n in words)
        )

    def _by_members(self, access: Instruction, builder: Builder) -> Value | None:
        """A value keeps its type, so that of a whole struct or array must not reach memory."""
        stored = access.operands[0] if access.opcode == "store" else None
        whole = stored.type if stored else access.type
        if not whole.is_aggregate or self.type(whole) == whole:
            return None

        def accessed(type_: Type, at: Value, value: Value | None) -> Value:
            if not type_.is_aggregate:
                new = builder.store(value, at, 1) if value else builder.load(type_, at, 1)
                new.flags = access.flags
                return new
            members = [
                accessed(
                    member,
                    builder.element(self.type(type_), at, 0, n),
                    value and builder.member(value, n),
                )
                for n, member in enumerate(_members(type_))
            ]
            return rewriting.REMOVED if value else builder.aggregate(type_, members)

        return accessed(whole, access.operands[-1], stored)


def _members(aggregate: Type) -> tuple[Type, ...]:
    return aggregate.parts * (aggregate.count if isinstance(aggregate, types.Array) else 1)


def marked(address: Constant, mark: int) -> Constant:
    number = values.Expression("ptrtoint", types.I64, [address])
    offset = values.integer(types.I64, mark)
    return values.Expression("add", types.I64, [number, offset]) if mark else number


def _packed(constant: Constant) -> int:
    """Gives the bits of an integer, or of all a vector's lanes."""
    if isinstance(constant, values.Integer):
        return constant.unsigned
    if isinstance(constant, values.Expression):
        raise Error(f"an initialiser in SPIR computes an integer of type '{constant.type}'")
    lanes = constant.operands * (constant.type.lanes if isinstance(constant, values.Splat) else 1)
    return sum(_packed(each) << n * each.type.integer_bits for n, each in enumerate(lanes))
