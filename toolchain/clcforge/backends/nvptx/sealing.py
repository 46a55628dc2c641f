"""Operations that name their rounding, which neither LLVM nor ptxas then contracts or reorders."""

import functools

from clcforge.backends import sealing
from clcforge.ir import rewriting, types
from clcforge.ir.builder import Builder
from clcforge.ir.instructions import Instruction
from clcforge.ir.module import Module
from clcforge.ir.values import Value

_REGISTERS: dict[types.Type, str] = {types.FLOAT: "f", types.DOUBLE: "d"}


def sums_and_products(module: Module) -> None:
    helpers = sealing.Helpers(module)

    def expand(found: Instruction, builder: Builder) -> Value | None:
        is_half_sum = found.opcode != "fmul" and found.type.scalar == types.HALF
        is_chosen = is_half_sum or found.type.scalar in _REGISTERS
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
    name = opcode.removeprefix("f")
    result: Value = builder.call(x.type, f"llvm.nvvm.{name}.rn.{_REGISTERS[x.type]}", [x, y])
    if x.type == types.FLOAT:
        flushes = builder.compare("oeq", sealing.real(x, 2.0**-149), sealing.real(x, 0))
        flushed = builder.call(x.type, f"llvm.nvvm.{name}.rn.ftz.f", [x, y])
        result = builder.select(flushes, flushed, result)
    return sealing.unless_constant(builder, [x, y], builder.binary(opcode, x, y), result)


def _half_sum(builder: Builder, x: Value, y: Value) -> Value:
    """It has no intrinsic."""
    words = [builder.cast("bitcast", each, types.integer(16)) for each in (x, y)]
    total = builder.assembly("add.rn.f16 $0, $1, $2;", "=h,h,h", words)
    return builder.cast("bitcast", total, x.type)


def other_operations(module: Module) -> None:
    """In assembly, since LLVM turns their intrinsics back into its own operations. None flushes."""
    helpers = sealing.Helpers(module)

    def expand(found: Instruction, builder: Builder) -> Value | None:
        if found.type.scalar not in _REGISTERS:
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
    places = ", ".join(f"${n}" for n in range(len(operands) + 1))
    constraints = "=" + ",".join(_REGISTERS[type_] * (len(operands) + 1))
    return builder.assembly(f"{name}.rn.f{type_.float_bits} {places};", constraints, operands)
