"""IR's instructions of values: arithmetic, comparisons, casts, vectors and aggregates."""

from clcforge.backends.spirv.assembly import number
from clcforge.backends.spirv.declarations import GENERIC, Result
from clcforge.backends.spirv.emitter import Body, Emitter, Operation, Operations
from clcforge.ir import instructions, types, values
from clcforge.ir.instructions import Instruction
from clcforge.ir.values import Constant, Value

_INTEGER = {
    **{"add": "IAdd", "sub": "ISub", "mul": "IMul", "udiv": "UDiv", "sdiv": "SDiv"},
    **{"urem": "UMod", "srem": "SRem", "and": "BitwiseAnd", "or": "BitwiseOr", "xor": "BitwiseXor"},
    **{"shl": "ShiftLeftLogical", "lshr": "ShiftRightLogical", "ashr": "ShiftRightArithmetic"},
}
_LOGICAL = {
    **dict.fromkeys(("add", "sub", "xor"), "LogicalNotEqual"),
    **{"mul": "LogicalAnd", "and": "LogicalAnd", "or": "LogicalOr"},
}
_FLOAT = {"fadd": "FAdd", "fsub": "FSub", "fmul": "FMul", "fdiv": "FDiv", "frem": "FRem"}
_FAST_MATH = {"nnan": "NotNaN", "ninf": "NotInf", "nsz": "NSZ", "arcp": "AllowRecip"}
_RELATIONS = {
    **{"eq": "Equal", "ne": "NotEqual", "lt": "LessThan", "le": "LessThanEqual"},
    **{"gt": "GreaterThan", "ge": "GreaterThanEqual"},
}
_CONVERSIONS = {
    **{"trunc": "UConvert", "fptrunc": "FConvert", "fpext": "FConvert"},
    **{"fptoui": "ConvertFToU", "fptosi": "ConvertFToS"},
    **{"uitofp": "ConvertUToF", "sitofp": "ConvertSToF", "inttoptr": "ConvertUToPtr"},
    **{"ptrtoint": "ConvertPtrToU", "ptrtoaddr": "ConvertPtrToU"},
}


def _integer(out: Emitter, found: Operation) -> Result:
    if found.type.integer_bits > 1:
        return out.op(_INTEGER[found.opcode], found.type, *found.operands)
    if found.opcode in _LOGICAL:
        return out.op(_LOGICAL[found.opcode], found.type, *found.operands)
    # One bit can be divided only by 1, and shifted only by 0.
    return out.result(values.zero(found.type) if "rem" in found.opcode else found.operands[0])


def _float(out: Emitter, found: Operation) -> Result:
    result = out.op(_FLOAT[found.opcode], found.type, *found.operands)
    modes = [_FAST_MATH[flag] for flag in found.flags if flag in _FAST_MATH]
    # Only a kernel can say ContractionOff. Without it, Mesa reassociates whatever has no mode.
    if modes or out.declarations.is_library:
        modes += ["Fast"] * set(found.flags).issuperset(instructions.FAST_MATH)
        mask = out.assembly.enumerant("FPFastMathMode", *modes)
        out.assembly.decorate(result.id, "FPFastMathMode", mask)
    return result


def _compare_integers(out: Emitter, found: Instruction) -> Result:
    predicate, (left, right) = found.predicate, found.operands
    if isinstance(left.type, types.Pointer):
        left, right = addresses(out, left, right)
    elif left.type.integer_bits == 1:
        wide, signed = types.integer(32, left.type), predicate[0] == "s"
        left, right = (out.resize(each, wide, signed=signed) for each in (left, right))
    return out.compare((predicate[:-2].upper() or "I") + _RELATIONS[predicate[-2:]], left, right)


def addresses(out: Emitter, left: Value, right: Value) -> tuple[Result, Result]:
    """Turns two pointers into integers that can be compared."""
    made = out.result(left), out.result(right)
    a, b = made if made[0].type == made[1].type else (left, right)
    return out.op("ConvertPtrToU", types.I64, a), out.op("ConvertPtrToU", types.I64, b)


def _compare_floats(out: Emitter, found: Instruction) -> Result:
    predicate = found.predicate
    if predicate in ("true", "false"):
        return out.result(values.integer(found.type, predicate == "true"))
    name = {"ord": "Ordered", "uno": "Unordered"}.get(predicate)
    name = name or ("FOrd" if predicate[0] == "o" else "FUnord") + _RELATIONS[predicate[1:]]
    return out.compare(name, *found.operands)


def _convert(out: Emitter, found: Operation) -> Result:
    source: Value = found.operands[0]
    opcode, type_ = found.opcode, found.type
    if source.type.integer_bits == 1:
        source = out.resize(source, types.integer(32, type_), signed=opcode == "sitofp")
    if type_.integer_bits > 1 or not type_.integer_bits:
        return out.op(_CONVERSIONS[opcode], type_, source)
    if opcode != "trunc":
        source = out.op(_CONVERSIONS[opcode], types.integer(32, type_), source)
    return out.is_nonzero(out.binary("BitwiseAnd", source, 1))


def _extend(out: Emitter, found: Operation) -> Result:
    return out.resize(found.operands[0], found.type, signed=found.opcode == "sext")


def _reinterpret(out: Emitter, found: Operation) -> Result:
    (source,) = found.operands
    return (
        out.result(source) if source.type == found.type else out.op("Bitcast", found.type, source)
    )


def _change_space(out: Emitter, found: Operation) -> Result:
    """A pointer becomes generic only where it must, since OpenCL 1.2 has no such pointers."""
    source = out.result(found.operands[0])
    return source if found.type == GENERIC else out.pointer(source, source.pointee, found.type)


def _select(out: Body, found: Instruction) -> Result:
    condition, *choices = found.operands
    if isinstance(found.type, types.Pointer):
        made = [out.result(each) for each in choices]
        if made[0].type == made[1].type:
            choices = [out.pointer(each, types.I8) for each in made]
    elif not (found.type.integer_bits or found.type.float_bits):  # which OpSelect does not take
        taken, skipped = out.when(condition, lambda: None)
        return out.op("Phi", found.type, choices[0], taken, choices[1], skipped)
    return out.select(condition, *choices)


def _extract_lane(out: Emitter, found: Operation) -> Result:
    vector, index = found.operands
    if isinstance(index, values.Integer):
        return out.member(vector, index.unsigned % vector.type.lanes)
    return out.op("VectorExtractDynamic", found.type, vector, out.resize(index, types.I32))


def _insert_lane(out: Emitter, found: Operation) -> Result:
    vector, lane, index = found.operands
    if isinstance(index, values.Integer):
        position = number(index.unsigned % vector.type.lanes)
        return out.op("CompositeInsert", found.type, lane, vector, position)
    return out.op("VectorInsertDynamic", found.type, vector, lane, out.resize(index, types.I32))


def _shuffle(out: Emitter, found: Operation) -> Result:
    left, right, mask = found.operands
    assert isinstance(mask, Constant)
    lanes = mask.elements if isinstance(mask, values.Aggregate) else [mask] * mask.type.lanes
    positions = (number(values.uniform_integer(each) or 0) for each in lanes)
    return out.op("VectorShuffle", found.type, left, right, *positions)


def _extract_member(out: Emitter, found: Instruction) -> Result:
    return out.op("CompositeExtract", found.type, found.operands[0], *map(number, found.indices))


def _insert_member(out: Emitter, found: Instruction) -> Result:
    whole, member = found.operands
    return out.op("CompositeInsert", found.type, member, whole, *map(number, found.indices))


OPERATIONS: Operations = {
    **dict.fromkeys(_INTEGER, _integer),
    **dict.fromkeys(_FLOAT, _float),
    **dict.fromkeys(_CONVERSIONS, _convert),
    **dict.fromkeys(("zext", "sext"), _extend),
    **dict.fromkeys(("bitcast", "freeze"), _reinterpret),
    "fneg": lambda out, found: out.op("FNegate", found.type, *found.operands),
    "icmp": _compare_integers,
    "fcmp": _compare_floats,
    "addrspacecast": _change_space,
    "select": _select,
    "extractelement": _extract_lane,
    "insertelement": _insert_lane,
    "shufflevector": _shuffle,
    "extractvalue": _extract_member,
    "insertvalue": _insert_member,
}
