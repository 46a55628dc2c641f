"""Integers of 1, 8, 16, 32 and 64 bits in place of the other widths below 64.

The wider integer holds the value in its low bits, and anything in the others. So most
instructions only change their type, and those that read the high bits extend their operands first.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from clcforge.ir import instructions, rewriting, types, values
from clcforge.ir.builder import Builder
from clcforge.ir.function import Function
from clcforge.ir.instructions import Instruction
from clcforge.ir.module import Module
from clcforge.ir.types import Type
from clcforge.ir.values import Constant, Local, Value

WIDTHS = (1, 8, 16, 32, 64)
_ODD = frozenset(range(2, WIDTHS[-1])).difference(WIDTHS)

_MOVES = ("phi", "select", "freeze", "shufflevector")
_INDEXED = ("extractelement", "insertelement")
_CONVERSIONS = ("uitofp", "sitofp", "fptoui", "fptosi")
_SIGNED = ("sdiv", "srem", "ashr", "sext", "sitofp", "slt", "sle", "sgt", "sge")
_READS_LOW_BITS = ("add", "sub", "mul", "and", "or", "xor")


class _Narrow(NamedTuple):
    """A value in its wider type, and the type that it had."""

    value: Value
    type: Type


def widen(module: Module, functions: Sequence[str]) -> None:
    """This also rewrites `trunc` to `i1` lanes. A signature or a struct keeps its widths."""
    for function in module.edit(
        f for name in functions if (f := module[name]).has_unusual_integers
    ):
        _widen(function)


def _is_affected(found: Instruction) -> bool:
    used = [each.type for each in (found, *found.operands)]
    if found.opcode == "trunc" and any(t.lanes and t.integer_bits == 1 for t in used):
        return True
    return any(each.integer_bits in _ODD for each in used)


def _can_widen(found: Instruction) -> bool:
    if any(
        isinstance(each, values.Expression) for each in found.operands if each.type.integer_bits
    ):
        return False
    plain = ("icmp", "switch", "trunc", "zext", "sext", *_CONVERSIONS, *_MOVES, *_INDEXED)
    return found.opcode in instructions.BINARY or found.opcode in plain


def _widen(function: Function) -> None:
    every = list(filter(_is_affected, function.instructions()))
    affected, kept = list(filter(_can_widen, every)), [e for e in every if not _can_widen(e)]
    before = {each: [value.type for value in each.operands] for each in affected}
    _convert_around(function, kept)
    # All types change first, since an instruction may use one that is written after it.
    for each in affected:
        each.type = _wider(each.type)
        each.operands = [
            o.mapped(_wider_constant) if isinstance(o, Constant) else o for o in each.operands
        ]

    def expand(found: Instruction, builder: Builder) -> Value | None:
        return _expand(found, builder, list(map(_Narrow, found.operands, before[found])))

    rewriting.replace(function, (e for e in affected if e.opcode not in _MOVES), "wide", expand)


def _convert_around(function: Function, kept: list[Instruction]) -> None:
    """These instructions and the parameters stay narrow, while all about them gets wider."""
    for each in kept:
        builder = Builder(function, each)
        each.operands = [
            builder.pure("trunc", o.type, [o]) if isinstance(o, Local) and _is_odd(o) else o
            for o in each.operands
        ]
    for narrow in filter(_is_odd, (*function.arguments, *kept)):
        following = narrow.next if isinstance(narrow, Instruction) else function.entry.first
        assert following is not None
        extension = Builder(function, following).add(Instruction("zext", _wider(narrow.type)))
        narrow.replace_uses(extension)
        extension.operands = [narrow]


def _is_odd(value: Value) -> bool:
    return value.type.integer_bits in _ODD


def _wider(type_: Type) -> Type:
    if type_.integer_bits not in _ODD:
        return type_
    return types.integer(next(bits for bits in WIDTHS if bits > type_.integer_bits), type_)


def _wider_constant(constant: Constant) -> Constant:
    type_ = _wider(constant.type)
    if isinstance(constant, values.Integer):
        return values.Integer(type_, constant.signed)
    if isinstance(constant, values.Keyword):
        return values.Keyword(type_, constant.word)
    if isinstance(constant, values.Splat):
        return values.Splat(type_, constant.element)
    is_vector = isinstance(constant, values.Aggregate) and type_.lanes
    return values.Aggregate(type_, constant.operands) if is_vector else constant


def _extended(builder: Builder, narrow: _Narrow, *, signed: bool) -> Value:
    wide, bits = narrow.value, narrow.type.integer_bits
    spare = wide.type.integer_bits - bits
    if spare and isinstance(wide, values.Integer):  # an index must stay a constant
        own = values.Integer(narrow.type, wide.unsigned)
        return values.Integer(wide.type, own.signed if signed else own.unsigned)
    if spare and signed:
        return builder.binary("ashr", builder.binary("shl", wide, spare), spare)
    return builder.binary("and", wide, (1 << bits) - 1) if spare else wide


def _expand(found: Instruction, builder: Builder, operands: list[_Narrow]) -> Value | None:
    opcode, type_ = found.opcode, found.type
    signed = opcode in _SIGNED or any(flag in _SIGNED for flag in found.flags)
    extended = functools.partial(_extended, builder, signed=signed)
    if opcode in _READS_LOW_BITS:
        return builder.binary(opcode, operands[0].value, operands[1].value)
    if opcode in instructions.BINARY:
        return builder.binary(opcode, extended(operands[0]), extended(operands[1]))
    if opcode == "icmp":
        return builder.compare(found.predicate, extended(operands[0]), extended(operands[1]))
    if opcode == "switch":  # whose cases have been extended by their signs
        found.set_operand(0, _extended(builder, operands[0], signed=True))
        return None
    if opcode in _INDEXED:
        found.set_operand(-1, extended(operands[-1]))
        return None
    if opcode == "trunc" and type_.integer_bits == 1:
        return builder.compare("ne", builder.binary("and", found.operands[0], 1), 0)
    if opcode in ("trunc", "zext", "sext"):
        return builder.resize(extended(operands[0]), type_, signed=signed)
    return builder.cast(opcode, extended(operands[0]), type_)
