"""Making null the `local` and `private` pointers in an array that clang has cleared.

Such a null pointer has all its bits set. clang knows that of one pointer, but it clears an array of
them, or a struct that holds one, wherever C says that its elements are null.
"""

import functools

from clcforge.ir import llvm, rewriting, types, values
from clcforge.ir.builder import Builder
from clcforge.ir.control_flow import postorder
from clcforge.ir.function import Variable
from clcforge.ir.instructions import Call, Instruction, start_and_offset, without_casts
from clcforge.ir.module import Module
from clcforge.ir.types import Type
from clcforge.ir.values import Argument, Constant, Expression, Global, Value
from clcforge.passes.narrow_nulls import null
from clcforge.targets import AMDGCN

SPACES = (AMDGCN.spaces.local, AMDGCN.spaces.private)
NARROW = tuple(map(types.Pointer, SPACES))
_STEP = "getelementptr"


def mend(module: Module) -> None:
    for symbol in module.variables():
        variable = symbol.parse_variable()
        if variable.initialiser and any(map(_is_array, variable.value_type.walk())):
            variable.initialiser = _with_nulls(variable.initialiser)
            module.add(variable)
    clearing = memsets(module)
    for function in module.edit(module.users_of(clearing)):
        rewriting.replace(function, function.calls(*clearing), "", functools.partial(_copy, module))


def memsets(module: Module) -> list[str]:
    return [each.name for each in module.intrinsics() if each.name.startswith("llvm.memset.p")]


def is_union(type_: Type) -> bool:
    return isinstance(type_, types.NamedStruct) and type_.name.startswith("union.")


def parts(type_: Type) -> list[Type]:
    """Stops at a union, whose type need not show the member that is in use."""
    return postorder([type_], lambda each: () if is_union(each) else each.parts)


def holds_array(type_: Type) -> bool:
    return any(map(_is_array, parts(type_)))


def _is_array(type_: Type) -> bool:
    return isinstance(type_, types.Array) and type_.element in NARROW


def type_at(module: Module, place: Value) -> Type:
    """Finds the type at this address, as unoptimised code shows it."""
    place = without_casts(place)
    if isinstance(place, Argument):
        return place.attributes.types.get("sret", types.VOID)
    if isinstance(place, Global):
        return module[place.name].value_type
    if not isinstance(place, Instruction | Expression):
        return types.VOID
    if place.opcode == "phi":  # A loop fills the elements that an initialiser leaves out.
        steps = (e for e in place.operands if isinstance(e, Instruction) and e.opcode == _STEP)
        return next((e.element_type for e in steps if e.operands[0] is place), types.VOID)
    indices = place.operands[2:] if place.opcode == _STEP else ()
    numbers = (values.uniform_integer(each) or 0 for each in indices)
    return functools.reduce(types.member, numbers, place.element_type)


def _with_nulls(constant: Constant) -> Constant:
    type_ = constant.type
    if constant != values.zero(type_):
        # A union that is not all zeros has the type of the member that it holds.
        is_aggregate = isinstance(constant, values.Aggregate)
        if not (is_aggregate and any(each in NARROW for each in type_.walk())):
            return constant
        return values.Aggregate(type_, map(_with_nulls, constant.operands))
    if not any(each in NARROW for each in parts(type_)):
        return constant
    if type_ in NARROW:
        return null(type_)
    members = [_with_nulls(values.zero(each)) for each in type_.parts]
    count = type_.count if isinstance(type_, types.Array) else max(type_.lanes, 1)
    return values.Aggregate(type_, members * count)


def _copy(module: Module, memset: Instruction, builder: Builder) -> Value | None:
    """In place of clearing an object, or a part of one, it copies one whose pointers are null."""
    assert isinstance(memset, Call)
    place, byte, length, is_volatile = memset.arguments
    # An optimiser trims the clearing to the bytes that nothing else writes.
    whole, start = start_and_offset(place)
    type_, count = type_at(module, whole), values.uniform_integer(length)
    if values.uniform_integer(byte) != 0 or not holds_array(type_) or count is None:
        return None
    if not 0 <= start <= llvm.sizes(module, [type_])[0] - count:
        return None
    cleared = Variable(
        module.fresh_name(f"{builder.function.name}.cleared"),
        type_,
        _with_nulls(values.zero(type_)),
        kind="constant",
        linkage="private",
        space=AMDGCN.spaces.constant,
    )
    module.add(cleared)
    assert isinstance(place.type, types.Pointer)
    name = f"llvm.memcpy.p{place.type.space}.p{cleared.space}.{length.type}"
    builder.call(
        types.VOID, name, [place, builder.byte_at(cleared.address, start), length, is_volatile]
    )
    return rewriting.REMOVED
