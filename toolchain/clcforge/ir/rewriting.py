"""Replacing instructions where they stand.

A replacement takes over the instruction's name and debug location, so nothing else changes.
"""

from collections.abc import Callable, Collection, Iterable, Mapping

from clcforge.ir import types, values
from clcforge.ir.builder import Builder
from clcforge.ir.function import Function
from clcforge.ir.instructions import Call, Instruction, intrinsic_name
from clcforge.ir.module import Module
from clcforge.ir.values import Constant, Value

# Gives the value that replaces the instruction, or None to keep it.
Expansion = Callable[[Instruction, Builder], Value | None]
REMOVED = values.poison(types.VOID)  # for an instruction whose result nothing needs


def replace(
    function: Function, chosen: Iterable[Instruction], stem: str, expand: Expansion
) -> None:
    """Offer `expand` each of these instructions. New names begin with `stem`."""
    for old in chosen:
        builder = Builder(function, old, stem)
        new = expand(old, builder)
        if new is None:
            continue
        if builder.written:
            builder.written[0].records, old.records = old.records, ()
        if new is not REMOVED:
            old.replace_uses(new)
            if isinstance(new, Instruction) and new in builder.written:
                new.name = old.name
        old.erase()


def replace_opcodes(module: Module, opcodes: Collection[str], stem: str, expand: Expansion) -> None:
    for function in module.edit(
        each for each in module.functions() if each.may_have_operation(*opcodes)
    ):
        chosen = [each for each in function.instructions() if each.opcode in opcodes]
        replace(function, chosen, stem, expand)


def replace_intrinsics(
    module: Module,
    names: Collection[str],
    stem: str,
    expand: Callable[[Call, Builder], Value],
    only: Callable[[types.Signature], bool] | None = None,
) -> None:
    """Expand every call of the intrinsics with these names, and remove their declarations.

    `only` chooses among them by their signatures.
    """
    named = (each for each in module.intrinsics() if intrinsic_name(each.name) in names)
    overloads = [each.name for each in named if only is None or only(each.signature)]

    def expand_call(found: Instruction, builder: Builder) -> Value:
        assert isinstance(found, Call)
        return expand(found, builder)

    for function in module.edit(module.users_of(overloads)):
        replace(function, function.calls(*overloads), stem, expand_call)
    for name in overloads:
        module.remove(name)


def replace_globals(function: Function, builder: Builder, new: Mapping[str, Value]) -> None:
    """Put values of the function in the place of globals' addresses.

    A constant cannot hold such a value, so each that would is computed by `builder` instead.
    """

    def computed(constant: Constant) -> Value:
        if isinstance(constant, values.Global):
            return new.get(constant.name, constant)
        operands = [computed(each) for each in constant.operands]
        if all(now is old for now, old in zip(operands, constant.operands, strict=True)):
            return constant
        if isinstance(constant, values.Expression):
            flags = tuple(flag for flag in constant.flags if not flag.startswith("inrange"))
            return builder.pure(
                constant.opcode, constant.type, operands, flags, constant.element_type
            )
        if isinstance(constant, values.Splat):
            operands *= constant.type.lanes
        make = builder.vector if constant.type.lanes else builder.aggregate
        return make(constant.type, operands)

    for each in function.instructions():
        each.operands = [computed(o) if isinstance(o, Constant) else o for o in each.operands]
