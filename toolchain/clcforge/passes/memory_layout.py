"""Keeping a module's sizes and offsets when it moves to another data layout.

Its compiler has already turned some of them into numbers. But a pointer may shrink to 32 bits, and
SPIR aligns an integer of more than 64 bits to 8 bytes, where x86-64 and NVPTX align it to 16. So
wherever a type describes memory, words of 64 bits take the place of both.
"""

import functools
from collections.abc import Collection

from clcforge.errors import Error
from clcforge.ir import rewriting, types, values
from clcforge.ir.attributes import Attributes
from clcforge.ir.builder import Builder
from clcforge.ir.function import Function
from clcforge.ir.instructions import Call, Instruction
from clcforge.ir.module import Module
from clcforge.ir.types import Type
from clcforge.ir.values import Constant, Value

_WORD = 64


def keep(module: Module, narrowed: Collection[int] = (), *, null: int = 0, is_spir: bool) -> None:
    """`narrowed` are the address spaces whose pointers shrink, and `null` is their null pointer."""
    if not (narrowed or (is_spir and module.may_have_wide_integers)):
        return
    words = _Words(narrowed, null, is_spir)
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
    def __init__(self, narrowed: Collection[int], null: int, is_spir: bool) -> None:
        self._narrowed = {types.Pointer(space) for space in narrowed}
        self._null, self._is_spir = null, is_spir
        self.type = functools.cache(self._type)

    def _type(self, type_: Type) -> Type:
        if type_ in self._narrowed:
            return types.I64
        if isinstance(type_, types.Integer) and type_.bits > _WORD and self._is_spir:
            return types.Array(types.I64, -(-type_.bits // _WORD))
        if isinstance(type_, types.Array):
            return types.Array(self.type(type_.element), type_.count)
        if isinstance(type_, types.Struct):
            members = tuple(map(self.type, type_.members))
            if members != type_.members:
                return types.Struct(members, is_packed=type_.is_packed)
        return type_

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
            return values.integer(new, self._null)
        if isinstance(constant, values.Keyword):
            holds_null = constant == values.zero(old) and not self._narrowed.isdisjoint(old.walk())
            if not (holds_null and self._null):
                return values.Keyword(new, constant.word)
            constant = values.Aggregate(old, map(values.zero, _members(old)))
        if isinstance(constant, values.Aggregate):
            return values.Aggregate(new, map(self.stored, constant.elements))
        if isinstance(constant, values.Integer):
            shifted = (constant.unsigned >> n for n in range(0, old.integer_bits, _WORD))
            return values.Aggregate(new, (values.Integer(types.I64, each) for each in shifted))
        if old in self._narrowed:
            return values.Expression("ptrtoint", new, [constant])
        raise Error(f"an initialiser in SPIR computes an integer of type '{old}'")

    def _by_members(self, access: Instruction, builder: Builder) -> Value | None:
        """A value keeps its type, so that of a whole struct or array must not reach memory."""
        stored = access.operands[0] if access.opcode == "store" else None
        whole = stored.type if stored else access.type
        if not whole.parts or self.type(whole) == whole:
            return None

        def accessed(type_: Type, at: Value, value: Value | None) -> Value:
            if not isinstance(type_, types.Struct | types.Array):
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
