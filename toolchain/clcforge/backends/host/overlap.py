"""Keeping a loop vectorised when it is given one array as both its input and its output.

Before such a loop, LLVM tests whether the later of two accesses is less than a vector ahead of the
earlier, and then runs scalar code. That includes a distance of 0, which is harmless: both accesses
are then in one turn of the loop, and vector code keeps their order.
"""

from clcforge.ir import values
from clcforge.ir.builder import Builder
from clcforge.ir.module import Module

_TEST = "diff.check"  # the vectoriser's name for it


def has_tests(module: Module) -> bool:
    return any(each.may_have_value_named(_TEST) for each in module.functions())


def allow_same_place(module: Module) -> None:
    """This suits only a module that had no such tests before it was optimised."""
    for function in module.edit(
        each for each in module.functions() if each.may_have_value_named(_TEST)
    ):
        for each in function.instructions():
            if each.name.startswith(_TEST) and each.opcode == "icmp" and each.predicate == "ult":
                distance, limit = each.operands
                if (least := values.uniform_integer(limit) or 0) > 0:
                    less_one = Builder(function, each).binary("sub", distance, 1)
                    each.operands = [less_one, values.integer(limit.type, least - 1)]
                    each.flags = (each.predicate,)
