"""Before LLVM 15 a pointer had a pointee. Ours all point to bytes, and are cast where used."""

from clcforge.ir import types, values
from clcforge.ir.bitcode.codes import Unwritable
from clcforge.ir.builder import Builder
from clcforge.ir.function import Function
from clcforge.ir.instructions import Call, Instruction
from clcforge.ir.module import Module
from clcforge.ir.types import Type
from clcforge.ir.values import Constant, Value


class TypedPointer(types.Pointer):
    def __init__(self, pointee: Type, space: int = 0) -> None:
        Type.__init__(self, f"{pointee} addrspace({space})*")
        self.pointee, self.space = pointee, space

    @property
    def parts(self) -> tuple[Type, ...]:
        return (self.pointee,)


def _pointing_to(pointee: Type, model: Value) -> TypedPointer:
    assert isinstance(model.type, types.Pointer)
    return TypedPointer(pointee, model.type.space)


def in_constant(module: Module, constant: Constant) -> Constant:
    def cast(part: Constant) -> Constant:
        if isinstance(part, values.Expression) and part.opcode == "getelementptr":
            raise Unwritable("a constant 'getelementptr' with typed pointers")
        if not isinstance(part, values.Global):
            return part
        typed = values.Global(part.name, _pointing_to(module[part.name].value_type, part))
        return values.Expression("bitcast", part.type, [typed])

    return constant.mapped(cast)


def in_function(module: Module, function: Function) -> None:
    for each in function.instructions():
        callee = each.operands[: isinstance(each, Call)]
        rest = each.operands[len(callee) :]
        each.operands = [
            *callee,
            *(in_constant(module, o) if isinstance(o, Constant) else o for o in rest),
        ]
        if each.opcode == "load":
            _cast_operand(function, each, 0, each.type)
        elif each.opcode == "store":
            _cast_operand(function, each, 1, each.operands[0].type)
        elif each.opcode == "alloca":
            _cast_result(function, each, each.element_type)
        elif each.opcode == "getelementptr":
            _cast_operand(function, each, 0, each.element_type)
            reached = each.element_type
            for index in each.operands[2:]:
                reached = types.member(reached, values.uniform_integer(index) or 0)
            _cast_result(function, each, reached)


def _cast_operand(function: Function, user: Instruction, position: int, pointee: Type) -> None:
    address = user.operands[position]
    typed = Builder(function, user).cast("bitcast", address, _pointing_to(pointee, address))
    user.set_operand(position, typed)


def _cast_result(function: Function, made: Instruction, pointee: Type) -> None:
    assert made.next is not None
    cast = Builder(function, made.next).add(Instruction("bitcast", made.type))
    made.replace_uses(cast)
    made.type, cast.operands = _pointing_to(pointee, made), [made]
