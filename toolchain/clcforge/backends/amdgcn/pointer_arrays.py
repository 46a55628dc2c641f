"""Making null the `local` and `private` pointers in an array that clang has cleared.

Such a null pointer has all its bits set. clang knows that of one pointer, but it clears an array of
them, or a struct that holds one, wherever C says that its elements are null.
"""

import functools
from collections.abc import Iterator

from clcforge.ir import llvm, rewriting, types, values
from clcforge.ir.builder import Builder
from clcforge.ir.function import Variable
from clcforge.ir.instructions import Call, Instruction
from clcforge.ir.module import Module
from clcforge.ir.types import Type
from clcforge.ir.values import Argument, Constant, Value
from clcforge.passes.narrow_nulls import null
from clcforge.targets import AMDGCN

_NARROW = (types.Pointer(AMDGCN.spaces.local), types.Pointer(AMDGCN.spaces.private))
_UNION = "%union."  # whose type shows only one of its members


def mend(module: Module) -> None:
    for symbol in module.variables():
        variable = symbol.parse_variable()
        if variable.initialiser and _holds_array(variable.value_type):
            variable.initialiser = _with_nulls(variable.initialiser)
            module.add(variable)
    clearing = [each.name for each in module.intrinsics() if each.name.startswith("llvm.memset.p")]
    for function in module.edit(module.users_of(clearing)):
        rewriting.replace(function, function.calls(*clearing), "", functools.partial(_copy, module))


def _parts(type_: Type) -> Iterator[Type]:
    if not str(type_).startswith(_UNION):
        yield type_
        for each in type_.parts:
            yield from _parts(each)


def _holds_array(type_: Type) -> bool:
    return any(isinstance(each, types.Array) and each.element in _NARROW for each in _parts(type_))


def _with_nulls(constant: Constant) -> Constant:
    type_ = constant.type
    if not any(each in _NARROW for each in _parts(type_)):
        return constant
    if constant != values.zero(type_):
        is_aggregate = isinstance(constant, values.Aggregate)
        return (
            values.Aggregate(type_, map(_with_nulls, constant.operands))
            if is_aggregate
            else constant
        )
    if type_ in _NARROW:
        return null(type_)
    members = [_with_nulls(values.zero(each)) for each in type_.parts]
    count = type_.count if isinstance(type_, types.Array) else max(type_.lanes, 1)
    return values.Aggregate(type_, members * count)


def _type_at(place: Value) -> Type:
    """Finds the type at this address, as unoptimised code shows it."""
    if isinstance(place, Argument):
        return place.attributes.types.get("sret", types.VOID)
    if not isinstance(place, Instruction):
        return types.VOID
    if place.opcode == "addrspacecast":
        return _type_at(place.operands[0])
    indices = (values.uniform_integer(each) or 0 for each in place.operands[2:])
    return functools.reduce(types.member, indices, place.element_type)


def _copy(module: Module, memset: Instruction, builder: Builder) -> Value | None:
    """In place of clearing a whole object, it copies one whose pointers are null."""
    assert isinstance(memset, Call)
    place, byte, length, is_volatile = memset.arguments
    type_ = _type_at(place)
    if values.uniform_integer(byte) != 0 or not _holds_array(type_):
        return None
    if [values.uniform_integer(length)] != llvm.sizes(module, [type_]):
        return None
    cleared = Variable(
        *(module.fresh_name("cleared"), type_, _with_nulls(values.zero(type_))),
        kind="constant",
        linkage="private",
        space=AMDGCN.spaces.constant,
    )
    module.add(cleared)
    assert isinstance(place.type, types.Pointer)
    name = f"llvm.memcpy.p{place.type.space}.p{cleared.space}.{length.type}"
    builder.call(types.VOID, name, [place, cleared.address, length, is_volatile])
    return rewriting.REMOVED
