"""Promises about memory that OpenCL C makes, and that do not hold on the host."""

from collections.abc import Collection

from clcforge.ir.attributes import Attributes
from clcforge.ir.instructions import Call
from clcforge.ir.module import Module


def forget_alignment(module: Module) -> None:
    """NumPy aligns an array less strictly than OpenCL C aligns a vector, or not at all.

    The optimiser infers the alignment of variables again.
    """
    for function in module.edit(
        each for each in module.functions() if each.may_have_attribute("align")
    ):
        function.result_attributes = _unaligned(function.result_attributes)
        for argument in function.arguments:
            argument.attributes = _unaligned(argument.attributes)
        for each in function.instructions():
            if each.opcode in ("load", "store") and not each.orderings:
                each.alignment = 1
            elif isinstance(each, Call):
                each.result_attributes = _unaligned(each.result_attributes)
                each.argument_attributes = tuple(map(_unaligned, each.argument_attributes))


def _unaligned(attributes: Attributes) -> Attributes:
    return attributes.with_alignment(1) if "align" in attributes else attributes


def forget_restrict(module: Module, waiting: Collection[str]) -> None:
    """`restrict` speaks of one work-item, but across a barrier others use the same pointer.

    Where an optimiser has inlined such a function, the promise is in the accesses' metadata.
    """
    chosen = (
        f for f in module.functions() if f.name in waiting and f.may_have_attribute("noalias")
    )
    for function in module.edit(chosen):
        for argument in function.arguments:
            argument.attributes = argument.attributes.without("noalias")
        for each in function.instructions():
            each.metadata.pop("noalias", None)
