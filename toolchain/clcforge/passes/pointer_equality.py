"""Comparing a generic pointer with one of a named address space.

For `named == generic`, clang casts the generic one to the named space. There a private variable can
have the same offset as a local one. So both are compared as generic pointers.
"""

from clcforge.ir import rewriting, types, values
from clcforge.ir.builder import Builder
from clcforge.ir.instructions import Instruction
from clcforge.ir.module import Module
from clcforge.ir.values import Value


def run(module: Module, generic_space: int) -> None:
    generic = types.Pointer(generic_space)

    def expand(comparison: Instruction, builder: Builder) -> Value | None:
        given = comparison.operands
        sources = [_before_cast(each) for each in given]
        if given[0].type == generic or any(map(values.is_null, given)):
            return None
        if all(each.type != generic for each in sources):
            return None
        left, right = (builder.cast("addrspacecast", each, generic) for each in sources)
        return builder.compare(comparison.predicate, left, right)

    casting = (each for each in module.functions() if each.may_have_operation("addrspacecast"))
    for function in module.edit(f for f in casting if f.may_test_equality_of(types.POINTER)):
        comparisons = (each for each in function.instructions() if each.opcode == "icmp")
        chosen = [each for each in comparisons if each.predicate in ("eq", "ne")]
        rewriting.replace(function, chosen, "generic", expand)


def _before_cast(pointer: Value) -> Value:
    if isinstance(pointer, Instruction | values.Expression) and pointer.opcode == "addrspacecast":
        return pointer.operands[0]
    return pointer
