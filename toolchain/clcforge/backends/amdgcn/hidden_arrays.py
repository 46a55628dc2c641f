"""Refusing the arrays of `local` or `private` pointers that clang clears, and that IR hides.

A union's type shows only one of its members, and what C++'s `new` clears has no type at all. So
`pointer_arrays` cannot mend those. For a source, clang tells what its records hold. In bitcode
there are only the ways in which the memory is read.
"""

import functools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from clcforge.backends.amdgcn import Doubts
from clcforge.backends.amdgcn.pointer_arrays import (
    NARROW,
    SPACES,
    holds_array,
    is_union,
    memsets,
    parts,
    type_at,
)
from clcforge.backends.amdgcn.record_layouts import Holders
from clcforge.backends.steps import Source
from clcforge.errors import Error
from clcforge.ir import llvm, types, values
from clcforge.ir.control_flow import postorder
from clcforge.ir.instructions import ADDRESS_STEPS, Call, Instruction, base_of, start_and_offset
from clcforge.ir.llvm import reading
from clcforge.ir.module import Module
from clcforge.ir.types import Type
from clcforge.ir.values import Constant, Expression, Global, Value
from clcforge.mangling import shown
from clcforge.targets import AMDGCN

_GENERIC = AMDGCN.spaces.generic
_NAME_IN_SOURCE = re.compile(r"([^.:]*)(?:\.\d+)*$")


class _Cleared(NamedTuple):
    symbol: str  # the function that clears it, or the variable that starts so
    type: Type  # void if it is not known
    size: float  # infinite if the code computes it
    place: Value = values.zero(types.POINTER)  # of a function's `memset`


def doubts(source: Source) -> Doubts:
    try:
        module = _module_of(source)
    except llvm.LLVMError:
        return Doubts()  # The link says what is wrong with it.
    has_arrays = module.has_arrays_of_pointers(SPACES)
    if not (has_arrays or module.has_unions or source.is_cpp):
        return Doubts()
    in_functions = _cleared_in_functions(module)
    cleared = (*in_functions, *_cleared_variables(module))
    needs_types = any(_unions(each.type) or _is_unbounded(each) for each in cleared)
    # Here what `new` clears looks like any other memory.
    bases = {base_of(each.place) for each in in_functions if source.is_cpp}
    needs_types |= any(has_arrays or not _holds_only_numbers(module, each) for each in bases)
    clears_a_global = any(isinstance(each, Global) for each in bases)
    return Doubts(bool(in_functions), has_arrays, needs_types, clears_a_global)


def refuse_in_source(asked: tuple[Source, Holders]) -> None:
    """The address of each `new` must be the result of a call."""
    source, holders = asked
    module = _module_of(source)
    has_arrays = holders.exist or module.has_arrays_of_pointers(SPACES)
    if doubtful := [
        each.symbol
        for each in (*_cleared_variables(module), *_cleared_in_functions(module))
        if any(holders.may_include(_name_in_source(union)) for union in _unions(each.type))
        or _is_unbounded(each)
        or (source.is_cpp and holders.exist and each.type == types.VOID)
        or (source.is_cpp and has_arrays and _may_be_misread_new(each.place))
    ]:
        raise Error(*_messages(source.name, doubtful))


def found_in_bitcode(
    inputs: Sequence[tuple[str, Module]], modules: Sequence[Module]
) -> Iterator[str]:
    """Reports the cleared memory of unknown contents that `modules` may read as such an array."""
    with_arrays = (each for each in modules if each.has_arrays_of_pointers(SPACES))
    sizes = (size for each in with_arrays for size in llvm.sizes(each, list(_overlaid(each))))
    least = min(sizes, default=None)
    # clang folds an array's type away where its address is a constant.
    read = functools.cache(lambda: {place for each in modules for place in _read_as_pointers(each)})
    for name, module in inputs:
        variables, in_functions = _cleared_variables(module), _cleared_in_functions(module)
        doubtful = [e.symbol for e in in_functions if _is_unbounded(e)]
        doubtful += (
            e.symbol
            for e in variables
            if not read().isdisjoint([e.symbol, module[e.symbol].space, _GENERIC])
        )
        if least is not None:
            unknown = _of_unknown_contents(module, [*variables, *in_functions])
            doubtful += (each.symbol for each in unknown if each.size >= least)
        yield from _messages(name, doubtful)


def _module_of(source: Source) -> Module:
    is_text = source.ir.startswith(b";")
    return reading.module_of(source.ir.decode(errors="replace") if is_text else source.ir)


def _messages(name: str, symbols: Iterable[str]) -> Iterator[str]:
    for symbol in dict.fromkeys(symbols):
        yield (
            f"{shown(symbol)} of {name} clears a union, or memory of no known type or length, that"
            " may hold an array of local or private pointers\n  clang does not make those null:"
            " keep such pointers out of unions, and assign to each element"
        )


def _unions(within: Type) -> list[Type]:
    return list(filter(is_union, parts(within)))


def _name_in_source(union: Type) -> str:
    assert isinstance(union, types.NamedStruct)
    return str(_NAME_IN_SOURCE.findall(union.name)[0])


def _holds_only_numbers(module: Module, base: Value) -> bool:
    """Says whether it is a local that is read only as numbers, as C++ lets no pointer be read."""

    def steps(address: Instruction) -> list[Instruction]:
        return [each for each in address.users if each.opcode in ADDRESS_STEPS]

    def is_plain(user: Instruction, address: Value) -> bool:
        if isinstance(user, Call):
            return user.callee_name.startswith(("llvm.memset.", "llvm.lifetime."))
        if user.opcode == "load":
            return user.type not in NARROW and _is_typed(module, user)
        if user.opcode == "store":
            return user.operands[0] is not address
        return user.opcode in ADDRESS_STEPS

    if not (isinstance(base, Instruction) and base.opcode == "alloca"):
        return False
    return all(is_plain(user, each) for each in postorder([base], steps) for user in each.users)


def _is_typed(module: Module, access: Instruction) -> bool:
    """Says whether its tag names a type. Any object may be read as `char`, or with no tag."""
    if not (tag := access.metadata.get("tbaa")):
        return False
    accessed = module.metadata(tag)[1]
    return values.metadata_string("omnipotent char") not in module.metadata(accessed)


def _may_be_misread_new(place: Value) -> bool:
    """Only a step to a member shows its type, and clang folds that away at a constant address."""
    base = base_of(place)
    if not isinstance(base, Call):
        return False
    is_member = isinstance(place, Instruction) and place is not base and len(place.operands) > 2
    return not is_member or any(isinstance(each, Constant) for each in base.arguments)


def _is_unbounded(cleared: _Cleared) -> bool:
    return cleared.size == math.inf and holds_array(cleared.type)


def _of_unknown_contents(module: Module, cleared: Sequence[_Cleared]) -> list[_Cleared]:
    unions = [(each.symbol, union) for each in cleared for union in _unions(each.type)]
    sizes = llvm.sizes(module, [union for _, union in unions])
    untyped = [each for each in cleared if each.type == types.VOID]
    return untyped + [_Cleared(*each, size) for each, size in zip(unions, sizes, strict=True)]


def _cleared_variables(module: Module) -> list[_Cleared]:
    """Gives the cleared unions with which variables start."""
    found = []
    for symbol in (e for e in module.variables() if e.has_layout and e.may_have_cleared_part):
        constants = initial.walk() if (initial := symbol.parse_variable().initialiser) else ()
        cleared = (each.type for each in constants if each == values.zero(each.type))
        found += [_Cleared(symbol.name, union, 0) for each in cleared for union in _unions(each)]
    return found


def _cleared_in_functions(module: Module) -> list[_Cleared]:
    found, clearing = [], memsets(module)
    for symbol in module.users_of(clearing):
        for memset in symbol.parse_function().calls(*clearing):
            place, byte, length, _ = memset.arguments
            if values.uniform_integer(byte) == 0:
                type_, size = _extent(module, place, length)
                found.append(_Cleared(symbol.name, type_, size, place))
    return found


def _extent(module: Module, place: Value, length: Value) -> tuple[Type, float]:
    whole, size = start_and_offset(place)[0], values.uniform_integer(length)
    type_, base = type_at(module, whole), base_of(whole)
    if size is not None:
        return type_ if type_.parts else types.VOID, size
    has_count = isinstance(base, Instruction) and base.opcode == "alloca" and base.operands
    return types.Array(type_, 1) if has_count else types.VOID, math.inf


def _overlaid(module: Module) -> Iterator[Type]:
    """Finds the types with such an array that are read in memory which may have another type."""
    for symbol in module.functions():
        for instruction in symbol.parse_function().instructions():
            constants = (each for each in instruction.operands if isinstance(each, Constant))
            for step in (instruction, *(part for each in constants for part in each.walk())):
                if not isinstance(step, Instruction | Expression) or step.opcode != "getelementptr":
                    continue
                held = step.element_type
                if holds_array(held) and type_at(module, step.operands[0]) != held:
                    yield held


def _read_as_pointers(module: Module) -> Iterator[str | int]:
    """Finds where such a pointer is loaded, and no struct's or array's type accounts for it.

    It gives the variable's name, or the address space if the variable is not known.
    """
    for symbol in (each for each in module.functions() if each.may_load(*NARROW)):
        for load in symbol.parse_function().instructions():
            if load.opcode != "load" or load.type not in NARROW:
                continue
            place, base = load.operands[0], base_of(load.operands[0])
            is_member = isinstance(place, Instruction | Expression) and len(place.operands) > 2
            if is_member and type_at(module, place) in NARROW:
                continue
            if isinstance(base, Global):
                yield base.name
            elif not (isinstance(base, Instruction) and base.opcode == "alloca"):
                assert isinstance(place.type, types.Pointer)
                yield place.type.space
