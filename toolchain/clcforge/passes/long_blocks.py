"""Cutting long blocks, since LLVM's schedulers take quadratic time over one.

LLVM would join two blocks again, so between them is a branch whose way it cannot know.
"""

from collections.abc import Callable

from clcforge.ir import types, values
from clcforge.ir.builder import Builder
from clcforge.ir.function import Function
from clcforge.ir.instructions import Instruction
from clcforge.ir.module import Module


def cut(module: Module, register: str, most: int, counts: Callable[[Instruction], bool]) -> None:
    """No block keeps more than `most` of the instructions that count."""
    for function in module.edit(each for each in module.functions() if each.length > most):
        for block in list(function.blocks):
            counted: list[Instruction] = []
            for each in list(block)[:-2]:  # a tail call stays beside its `ret`
                if each.opcode in ("phi", "alloca"):  # which must stay where they are
                    counted.clear()
                elif counts(each):
                    counted.append(each)
            for last in reversed(counted[most - 1 :: most]):
                _cut_after(function, last, register)


def _cut_after(function: Function, last: Instruction, register: str) -> None:
    block = last.block
    assert block is not None
    rest, detour = function.split_after(last), function.add_block()
    builder, zero = Builder(function, block), values.zero(types.I32)
    unknown = builder.through_assembly(zero, register, is_volatile=True)
    builder.branch(builder.compare("eq", unknown, 0), rest, detour)
    builder = Builder(function, detour)
    builder.through_assembly(zero, register, is_volatile=True)
    builder.jump(rest)
