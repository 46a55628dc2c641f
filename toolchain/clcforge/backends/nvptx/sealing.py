"""Operations that name their rounding, which neither LLVM nor ptxas then contracts or reorders."""

import functools
from collections.abc import Callable

from clcforge.backends import sealing
from clcforge.backends.nvptx import older
from clcforge.ir import rewriting, types
from clcforge.ir.builder import Builder
from clcforge.ir.instructions import Instruction
from clcforge.ir.module import Module
from clcforge.ir.values import Value

_SEALED = (types.FLOAT, types.DOUBLE)


def sums_and_products(module: Module) -> None:
    helpers = sealing.Helpers(module)

    def expand(found: Instruction, builder: Builder) -> Value | None:
        is_half_sum = found.opcode != "fmul" and found.type.scalar == types.HALF
        is_chosen = is_half_sum or found.type.scalar in _SEALED
        if not is_chosen or sealing.is_helper(builder.function.name):
            return None
        body = functools.partial(_rounded, found.opcode)
        sealed = helpers.call(builder, found.opcode, body, found.operands)
        sealed.flags = found.flags
        return sealed

    rewriting.replace_opcodes(module, sealing.ARITHMETIC, "rounded", expand)
    helpers.finish()


def _rounded(opcode: str, builder: Builder, x: Value, y: Value) -> Value:
    """The intrinsics do not follow the kernel's denormal mode, but a comparison shows it."""
    if opcode == "fsub":
        return _rounded("fadd", builder, x, builder.pure("fneg", y.type, [y]))
    if x.type == types.HALF:
        return _half_sum(builder, x, y)

    def rounded(suffix: str) -> Callable[[Builder], Value]:
        name = f"llvm.nvvm.{opcode.removeprefix('f')}.rn.{suffix}"
        return lambda side: side.call(x.type, name, [x, y])

    if x.type == types.FLOAT:
        # A branch, since for an older LLVM these become assembly, which stays even if unused.
        flushes = builder.compare("oeq", sealing.real(x, 2.0**-149), sealing.real(x, 0))
        result = builder.either(flushes, rounded("ftz.f"), rounded("f"))
    else:
        result = rounded("d")(builder)
    return sealing.unless_constant(builder, [x, y], builder.binary(opcode, x, y), result)


def _half_sum(builder: Builder, x: Value, y: Value) -> Value:
    """It has no intrinsic."""
    words = [builder.cast("bitcast", each, types.integer(16)) for each in (x, y)]
    total = older.instruction(builder, "add.rn.f16", types.I16, *words)
    return builder.cast("bitcast", total, x.type)


def other_operations(module: Module) -> None:
    """Writes these as assembly, since LLVM turns their intrinsics back into its own operations.

    None flushes.
    """
    helpers = sealing.Helpers(module)

    def expand(found: Instruction, builder: Builder) -> Value | None:
        if found.type.scalar not in _SEALED:
            return None
        if found.opcode == "fdiv":
            name, operands = "div", found.operands
        elif found.intrinsic in ("llvm.sqrt", "llvm.fma"):
            name, operands = found.intrinsic.removeprefix("llvm."), found.operands[1:]
        else:
            return None
        return helpers.call(builder, name, functools.partial(_in_assembly, name), operands)

    rewriting.replace_opcodes(module, ["fdiv", "call"], "rounded", expand)
    helpers.finish()


def _in_assembly(name: str, builder: Builder, *operands: Value) -> Value:
    type_ = operands[0].type
    return older.instruction(builder, f"{name}.rn.f{type_.float_bits}", type_, *operands)
