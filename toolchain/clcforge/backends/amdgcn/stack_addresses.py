"""Keeping the address of a private variable out of `s_cselect`.

LLVM 22 computes such an address just before its use, with an instruction that overwrites the
condition which `s_cselect` is about to read. Empty assembly makes it compute the address earlier.
"""

from clcforge.ir.builder import Builder
from clcforge.ir.instructions import Instruction
from clcforge.ir.module import Module
from clcforge.ir.values import Value

_KEEP_THE_ADDRESS = ("addrspacecast", "freeze", "getelementptr", "inttoptr", "ptrtoint", "zext")


def hide_from_selects(module: Module) -> None:
    chosen = (
        f
        for f in module.functions()
        if f.may_have_operation("alloca") and f.may_have_operation("select")
    )
    for function in module.edit(chosen):
        for select in [each for each in function.instructions() if each.opcode == "select"]:
            builder = Builder(function, select, "address")
            select.operands = [
                builder.through_assembly(each, "v") if _is_on_the_stack(each) else each
                for each in select.operands
            ]


def _is_on_the_stack(value: Value) -> bool:
    while isinstance(value, Instruction) and value.opcode in _KEEP_THE_ADDRESS:
        value = value.operands[0]
    return isinstance(value, Instruction) and value.opcode == "alloca"
