"""SPIR-V's built-in variables, such as `__spirv_BuiltInWorkgroupId`, as calls of libspirv.

Each work-item sees its own value, so no library can define them. A function that reads one gets
a private copy instead, filled by the function of the same name. The optimiser removes the copy.
"""

from collections.abc import Collection, Mapping

from clcforge import mangling
from clcforge.errors import Error
from clcforge.ir import rewriting, types, values
from clcforge.ir.builder import Builder
from clcforge.ir.function import Function
from clcforge.ir.instructions import Instruction
from clcforge.ir.module import Module
from clcforge.ir.symbols import Symbol
from clcforge.ir.values import Value
from clcforge.mangling import MangledName, MangledType, shown
from clcforge.targets import Target

_PREFIX = "__spirv_BuiltIn"
_DIMENSIONS = 3
# What makes an address of others, and which of its operands those are.
_ADDRESSES = {
    **dict.fromkeys(("getelementptr", "bitcast", "addrspacecast"), slice(1)),
    **{"select": slice(1, 3), "phi": slice(0, None, 2)},
}


def run(module: Module, target: Target, defined_elsewhere: Collection[str]) -> None:
    """`target` is the one for which the module was compiled."""
    variables = {
        each.name: each
        for each in module.variables()
        if each.name.startswith(_PREFIX)
        and not (each.is_definition or each.name in defined_elsewhere)
    }
    for function in module.edit(module.users_of(variables)):
        builder = Builder.at_start(function)
        used = [variables[name] for name in module[function.name].references if name in variables]
        copies = {
            each: builder.variable(each.value_type, target.spaces.private, each.alignment)
            for each in used
        }
        # These casts are not valid, but all that do not give a generic pointer go again.
        casts = {
            each.name: builder.pure("addrspacecast", types.Pointer(each.space), [copy])
            for each, copy in copies.items()
        }
        rewriting.replace_globals(function, builder, casts)
        _make_private(function, casts, target)
        for name, cast in casts.items():
            if _is_returned(cast):
                raise _escapes(function, name)
        for variable, copy in copies.items():
            builder.store(_value(builder, variable, target), copy, variable.alignment)


def _value(builder: Builder, variable: Symbol, target: Target) -> Value:
    def call(result: types.Type, *dimension: Value) -> Value:
        parameters = (MangledType("builtin", "i"),) * len(dimension)
        symbol = mangling.mangle(MangledName((), variable.name, parameters))
        return builder.call(result, symbol, dimension, target.function_convention)

    type_ = variable.value_type
    if not isinstance(type_, types.Vector | types.Array) or type_.count != _DIMENSIONS:
        return call(type_)
    parts = [call(type_.element, values.integer(types.I32, n)) for n in range(_DIMENSIONS)]
    return (builder.vector if type_.lanes else builder.aggregate)(type_, parts)


def _make_private(function: Function, casts: Mapping[str, Value], target: Target) -> None:
    """Changes each address that comes from these, up to where it is generic or private anyway."""
    private = types.Pointer(target.spaces.private)
    origins = {cast: name for name, cast in casts.items()}
    queue = [each for each in origins if isinstance(each, Instruction)]
    for address in queue:
        if address.type not in (private, types.Pointer(target.spaces.generic)):
            address.type = private
            for user in address.users:
                if user.opcode in _ADDRESSES and user not in origins:
                    origins[user] = origins[address]
                    queue.append(user)
                elif user.opcode not in (*_ADDRESSES, "load") and not user.is_record:
                    raise _escapes(function, origins[address])
    for address in queue:
        if any(each.type != private for each in address.operands[_ADDRESSES[address.opcode]]):
            raise _escapes(function, origins[address])
        if address.opcode == "addrspacecast" and address.type == private:
            address.opcode = "bitcast"


def _is_returned(address: Value) -> bool:
    """The copy would be gone before the caller read it."""
    derived = [address] if isinstance(address, Instruction) else []
    for each in derived:
        derived += [
            user for user in each.users if user.opcode in _ADDRESSES and user not in derived
        ]
    return any(user.opcode == "ret" for each in derived for user in each.users)


def _escapes(function: Function, variable: str) -> Error:
    return Error(
        f"{shown(function.name)} uses the address of the built-in variable {shown(variable)}"
        " for more than reading it\n  read it into a variable of your own, and use that"
    )
