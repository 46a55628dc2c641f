"""Variadic functions for a CPU, whose own convention cannot pass OpenCL C's vectors.

As on the GPUs, the caller stores the extra arguments, each at its natural alignment, and the
`va_list` is a pointer to them. Functions that are only declared keep the CPU's convention.
"""

from collections.abc import Collection

from clcforge.backends.host.launch import ALIGNMENT
from clcforge.errors import Error
from clcforge.ir import rewriting, types, values
from clcforge.ir.attributes import NO_ATTRIBUTES
from clcforge.ir.builder import Builder
from clcforge.ir.function import Function
from clcforge.ir.instructions import Call, Instruction
from clcforge.ir.module import Module
from clcforge.ir.values import Argument, Value
from clcforge.mangling import shown


def pack_arguments(module: Module) -> None:
    declared = (
        each for each in module.declarations() if each.is_function and each.signature.is_variadic
    )
    native = {each.name for each in declared}
    chosen = (each for each in module.functions() if each.may_be_variadic)
    for function in module.edit(chosen):
        for each in function.instructions():
            _check_addresses(function, each, native)
        for call in function.calls():
            if call.signature.is_variadic and call.callee_name not in native:
                _pack(function, call)
        if function.is_variadic:
            function.is_variadic = False
            function.arguments.append(Argument(types.POINTER))
        rewriting.replace(function, function.instructions(), "", _expand_list_operation)


def _check_addresses(function: Function, found: Instruction, native: Collection[str]) -> None:
    """A call through a pointer packs its arguments, so it must not reach the CPU's convention."""
    for operand in found.operands[isinstance(found, Call) :]:
        if isinstance(operand, values.Global) and operand.name in native:
            raise Error(
                f"{shown(function.name)} takes the address of the variadic function"
                f" {shown(operand.name)}, which the host can only call directly"
            )


def _pack(function: Function, call: Call) -> None:
    fixed = len(call.signature.parameters)
    attributes = [*call.argument_attributes[:fixed], NO_ATTRIBUTES]
    if call.tail == "musttail":  # which passes on the caller's own extra arguments
        raise Error(f"{shown(function.name)} forwards variadic arguments, which the host cannot do")
    start, builder = Builder.at_start(function), Builder(function, call)
    extra = list(call.arguments[fixed:])
    for position, passed in enumerate(call.argument_attributes[fixed:]):
        if copied := passed.types.get("byval"):
            copy = start.variable(copied)
            builder.store(builder.load(copied, extra[position], 1), copy)
            extra[position] = copy
    layout = types.Struct(each.type for each in extra)
    record = start.variable(layout, alignment=ALIGNMENT)
    for position, value in enumerate(extra):
        builder.store(value, builder.element(layout, record, 0, position))
    call.set_arguments([*call.arguments[:fixed], record], attributes)
    call.signature = types.Signature(call.type, (*call.signature.parameters, types.POINTER))
    # The callee now reads the caller's stack.
    call.tail, call.attributes = "", call.attributes.without("memory")


def _expand_list_operation(found: Instruction, builder: Builder) -> Value | None:
    if found.opcode == "va_arg":
        return _next_argument(builder, found.operands[0], found.type)
    if found.intrinsic == "llvm.va_start":
        builder.function.attributes = builder.function.attributes.without("memory")
        builder.store(builder.function.arguments[-1], found.operands[1])
    elif found.intrinsic == "llvm.va_copy":
        builder.store(builder.load(types.POINTER, found.operands[2]), found.operands[1])
    elif found.intrinsic != "llvm.va_end":
        return None
    return rewriting.REMOVED


def _next_argument(builder: Builder, list_: Value, type_: types.Type) -> Value:
    # A type's alignment is its offset after one byte.
    after_byte = builder.element(types.Struct([types.I8, type_]), values.zero(types.POINTER), 0, 1)
    spare_bits = builder.binary("sub", builder.cast("ptrtoint", after_byte, types.I64), 1)
    unaligned = builder.load(types.POINTER, list_)
    negated = builder.binary("mul", builder.cast("ptrtoint", unaligned, types.I64), -1)
    place = builder.byte_at(unaligned, builder.binary("and", negated, spare_bits))
    builder.store(builder.element(type_, place, 1), list_)
    return builder.load(type_, place)
