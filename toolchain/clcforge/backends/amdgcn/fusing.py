"""Keeping operations apart that the back end would fuse, by empty assembly between them.

LLVM 22 stops on `llvm.arithmetic.fence` where all lanes have the same value.
"""

from collections.abc import Callable

from clcforge.ir import rewriting, types
from clcforge.ir.builder import Builder
from clcforge.ir.instructions import Instruction
from clcforge.ir.module import Module
from clcforge.ir.values import Local, Value

_NOT_PRODUCTS = ("load", "sitofp", "uitofp", "llvm.fma", "llvm.fmuladd")


def may_lose_sign(source: Value) -> bool:
    """For a product, LLVM gives `v_fma_mixlo_f16` an addend of +0, which turns -0 into +0.

    The back end makes products of its own, such as from a quotient.
    """
    if not isinstance(source, Instruction):
        return False
    is_open = "nsz" in source.flags or "fast" in source.flags
    return not is_open and (source.intrinsic or source.opcode) not in _NOT_PRODUCTS


def keep_roundings_to_half(module: Module, of: Callable[[Value], bool] = lambda _: True) -> None:
    """Or each becomes one `v_fma_mixlo_f16` with the float operation before it."""

    def expand(found: Instruction, builder: Builder) -> Value | None:
        (source,) = found.operands
        if (source.type.scalar, found.type.scalar) != (types.FLOAT, types.HALF) or not of(source):
            return None
        return builder.cast("fptrunc", _hidden(builder, source), found.type)

    rewriting.replace_opcodes(module, ["fptrunc"], "rounded", expand)


def hide_products(module: Module) -> None:
    """And the arguments of what it exports, since each may be a product of the caller's."""
    chosen = (f for f in module.functions() if f.may_hold("half", "float", "double"))
    for function in module.edit(chosen):
        products: list[Local] = [each for each in function.instructions() if each.opcode == "fmul"]
        if not module[function.name].is_local:
            products += [each for each in function.arguments if each.type.float_bits]
        for each in products:
            after = each.next if isinstance(each, Instruction) else function.entry.first
            assert after is not None
            users = list(each.users)
            hidden = _hidden(Builder(function, after, "hidden"), each)
            for user in users:
                user.operands = [hidden if old is each else old for old in user.operands]


def _hidden(builder: Builder, value: Value) -> Value:
    lanes = [builder.through_assembly(each, "v") for each in builder.lanes(value)]
    return builder.vector(value.type, lanes)
