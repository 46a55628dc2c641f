"""The builtins of values, as instructions. One that has no rule here is linked from the library."""

import re
from collections.abc import Callable
from functools import partial

from clcforge.backends.spirv import grammar, signatures
from clcforge.backends.spirv.assembly import Operand, number
from clcforge.backends.spirv.declarations import Result
from clcforge.backends.spirv.emitter import Body
from clcforge.catalog.spirv_names import OF_FLOATS, OF_THE_CORE, RELATIONS
from clcforge.ir import types
from clcforge.ir.instructions import Call
from clcforge.ir.values import Value
from clcforge.mangling import base_name

Rule = Callable[[Body, Call], Result]

# These take a scalar for a vector, and their instructions do not.
_SPREADING = re.compile(r"[fsu]_?(min|max|clamp)(_common)?|ldexp|mix|step|smoothstep")
_RELATIONS = {
    **{f"__spirv_{each}": each for relation in RELATIONS.values() for each in relation.opposite},
    **{
        spelled: relation.same[0]
        for name, relation in RELATIONS.items()
        for spelled in (name, *(f"__spirv_{each}" for each in relation.same))
    },
}
_CORE_NAMES = {f"__spirv_{instruction}": name for name, instruction in OF_THE_CORE.items()}
_CONVERSION = re.compile(
    r"(?:convert|__spirv_(?:Convert\w+|FConvert))_R?(u?)(char|short|int|long|half|float|double)\d*"
    r"(_sat)?(?:_(rt[ezpn]))?"
)
_LOAD_STORE = re.compile(
    r"(?:__spirv_ocl_)?(v(?:load|store)(?:a?_half)?)(n|\d*)(?:_R[a-z]+(\d*)|_(rt[ezpn]))?"
)


def rule(symbol: str) -> Rule | None:
    name, kind = base_name(symbol), signatures.kind_of_first(symbol)
    if found := _LOAD_STORE.fullmatch(name):
        # PoCL 7.1 steps over three halves here, not four.
        is_misread = "a_half" in name and ("3" in found.group(2, 3) or "Dv3_" in symbol)
        return None if is_misread else partial(_load_or_store, found[1], bool(found[2]), found[4])
    if found := _CONVERSION.fullmatch(name):
        to = "F" if found[2] in ("half", "float", "double") else "U" if found[1] else "S"
        return partial(_convert, kind, to, bool(found[3]), found[4]) if "F" in (kind, to) else None
    if name in _RELATIONS:
        return partial(_relate, _RELATIONS[name])
    name = _CORE_NAMES.get(name) or name.removeprefix("__spirv_ocl_")
    if name == "dot":
        return _dot if kind == "F" else None
    name = OF_FLOATS.get(name, name) if kind == "F" else name
    # With `_r`, the rounding is an argument, which need not be a constant.
    known = grammar.table("OpenCL.std") if not name.startswith("vstore") else ()
    chosen = next((each for each in (name, f"{kind.lower()}_{name}") if each in known), None)
    return partial(extended, chosen) if chosen else None


def _operands(out: Body, call: Call) -> list[Value]:
    """Returns the call's operands, with each pointer as the builtin's name spells it."""
    if not any(isinstance(each.type, types.Pointer) for each in call.arguments):
        return list(call.arguments)
    pointees = signatures.mangled_pointees(call.callee_name)
    return [
        out.pointer(each, pointee, each.type) if isinstance(each.type, types.Pointer) else each
        for each, pointee in zip(call.arguments, pointees, strict=True)
    ]


def extended(name: str, out: Body, call: Call) -> Result:
    operands = _operands(out, call)
    if _SPREADING.fullmatch(name):
        operands = [out.splat(each, call.type.lanes) for each in operands]
    return out.extended(name, call.type, *operands)


def _load_or_store(
    name: str, is_vector: bool, rounding: str | None, out: Body, call: Call
) -> Result:
    name += "n" * is_vector
    operands: list[Value | Operand] = [*_operands(out, call)]
    if name.startswith("vload"):
        operands[2:] = [number(call.type.lanes)] * is_vector
    elif rounding:
        name += "_r"
        operands.append(out.assembly.enumerant("FPRoundingMode", rounding.upper()))
    return out.extended(name, call.type, *operands)


def _convert(
    from_: str, to: str, saturates: bool, rounding: str | None, out: Body, call: Call
) -> Result:
    (source,) = call.arguments
    if source.type == call.type:
        return out.result(source)
    result = out.op("FConvert" if from_ == to else f"Convert{from_}To{to}", call.type, source)
    if saturates:
        out.assembly.decorate(result.id, "SaturatedConversion")
    if rounding and not (from_ == to and source.type.float_bits < call.type.float_bits):
        mode = out.assembly.enumerant("FPRoundingMode", rounding.upper())
        out.assembly.decorate(result.id, "FPRoundingMode", mode)
    return result


def _relate(name: str, out: Body, call: Call) -> Result:
    truth = out.op(name, types.integer(1, call.type), *call.arguments)
    return out.resize(truth, call.type, signed=bool(call.type.lanes))


def _dot(out: Body, call: Call) -> Result:
    return out.op("Dot" if call.arguments[0].type.lanes else "FMul", call.type, *call.arguments)
