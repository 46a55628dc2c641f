"""Keeping a rounding to half apart from the operation before it, by empty assembly."""

from collections.abc import Callable

from clcforge.ir import rewriting, types
from clcforge.ir.builder import Builder
from clcforge.ir.instructions import Instruction
from clcforge.ir.module import Module
from clcforge.ir.values import Value

_NOT_PRODUCTS = ("load", "sitofp", "uitofp", "llvm.fma", "llvm.fmuladd")


def may_lose_sign(source: Value) -> bool:
    """For a product, LLVM gives `v_fma_mixlo_f16` an addend of +0, which turns -0 into +0.

    The back end makes products of its own, such as from a quotient.
    """
    if not isinstance(source, Instruction):
        return False
    is_open = "nsz" in source.flags or "fast" in source.flags
    return not is_open and (source.intrinsic or source.opcode) not in _NOT_PRODUCTS


def _in_assembly(builder: Builder, value: Value) -> Value:
    lanes = [builder.through_assembly(each, "v") for each in builder.lanes(value)]
    return builder.vector(value.type, lanes)


def keep_roundings_to_half(
    module: Module,
    of: Callable[[Value], bool] = lambda _: True,
    hide: Callable[[Builder, Value], Value] = _in_assembly,
) -> None:
    """Keeps each rounding apart, or it joins the float operation before it in `v_fma_mixlo_f16`."""

    def expand(found: Instruction, builder: Builder) -> Value | None:
        (source,) = found.operands
        if (source.type.scalar, found.type.scalar) == (types.FLOAT, types.HALF) and of(source):
            found.operands = [hide(builder, source)]
        return None

    rewriting.replace_opcodes(module, ["fptrunc"], "rounded", expand)
