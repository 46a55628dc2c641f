"""LLVM's intrinsics on integers, as plain instructions of the same width."""

import functools
from collections.abc import Callable, Iterable

from clcforge.ir import rewriting, types, values
from clcforge.ir.builder import Builder
from clcforge.ir.instructions import Call, intrinsic_name
from clcforge.ir.module import Module
from clcforge.ir.values import Value

CHOICES = {"smin": "slt", "smax": "sgt", "umin": "ult", "umax": "ugt"}


def run(module: Module, *, also_usual: bool = False) -> None:
    """Intrinsics on C's integers stay. Under `also_usual`, only those that OpenCL has do."""
    folds = (f"vector.reduce.{name}" for name in ("or", "and", "xor", "add", "mul", *CHOICES))
    checked = (f"{s}{name}.with.overflow" for s in "su" for name in ("add", "sub", "mul"))
    groups: list[tuple[Iterable[str], Callable[[Call, Builder], Value], bool]] = [
        (folds, _reduce, also_usual),
        (CHOICES, choose, also_usual),
        (["abs"], magnitude, also_usual),
        (("scmp", "ucmp"), _three_way_comparison, also_usual),
        (checked, _overflowing, also_usual),
        (("fshl", "fshr"), funnel_shift, also_usual),
        (("bitreverse", "bswap"), _reverse, also_usual),
        (("sshl.sat", "ushl.sat"), _saturating, also_usual),
        (("sadd.sat", "ssub.sat", "uadd.sat", "usub.sat"), _saturating, False),
        (("ctpop", "ctlz", "cttz"), _count, False),
    ]
    present = {intrinsic_name(each.name) for each in module.intrinsics()}
    for names, expand, takes_all in groups:
        if chosen := present.intersection(f"llvm.{name}" for name in names):
            only = None if takes_all else _is_unusual
            rewriting.replace_intrinsics(module, chosen, "plain", expand, only)


def _is_unusual(signature: types.Signature) -> bool:
    return any(each.integer_bits not in (0, 8, 16, 32, 64) for each in signature.parts[:2])


def _reduce(call: Call, builder: Builder) -> Value:
    name = call.intrinsic.rpartition(".")[2]

    def combine(left: Value, right: Value) -> Value:
        if name in CHOICES:
            return builder.select(builder.compare(CHOICES[name], left, right), left, right)
        return builder.binary(name, left, right)

    return functools.reduce(combine, builder.lanes(call.arguments[0]))


def funnel_shift(call: Call, builder: Builder) -> Value:
    high, low, amount = call.arguments
    bits, is_left = call.type.integer_bits, call.intrinsic == "llvm.fshl"
    if bits == 1:  # which cannot move
        return high if is_left else low
    if (known := values.uniform_integer(amount)) is not None:
        near: Value = values.integer(call.type, known % 2**bits % bits)
    elif bits.bit_count() == 1:
        near = builder.binary("and", amount, bits - 1)
    else:
        near = builder.binary("urem", amount, bits)
    # The other half moves in two steps, since a shift by the whole width is poison.
    far = builder.binary("sub", values.integer(call.type, bits - 1), near)
    if is_left:
        parts = (("shl", high, near), ("lshr", builder.binary("lshr", low, 1), far))
    else:
        parts = (("lshr", low, near), ("shl", builder.binary("shl", high, 1), far))
    return builder.binary("or", builder.binary(*parts[0]), builder.binary(*parts[1]))


def choose(call: Call, builder: Builder) -> Value:
    predicate, (left, right) = CHOICES[call.intrinsic.removeprefix("llvm.")], call.arguments
    return builder.select(builder.compare(predicate, left, right), left, right)


def magnitude(call: Call, builder: Builder) -> Value:
    value = call.arguments[0]
    negated = builder.binary("sub", values.zero(call.type), value)
    return builder.select(builder.compare("slt", value, 0), negated, value)


def _three_way_comparison(call: Call, builder: Builder) -> Value:
    sign = call.intrinsic.removeprefix("llvm.")[0]
    above, below = (builder.compare(sign + each, *call.arguments) for each in ("gt", "lt"))
    return builder.select(
        below, values.integer(call.type, -1), builder.cast("zext", above, call.type)
    )


def _overflowing(call: Call, builder: Builder) -> Value:
    """No struct is made unless it is used whole, since its integer may be an unusual one."""
    members = _with_overflow(builder, call.intrinsic.split(".")[1], *call.arguments)
    for user in [each for each in call.users if each.opcode == "extractvalue"]:
        user.replace_uses(members[user.indices[0]])
        user.erase()
    return builder.aggregate(call.type, members) if call.users else rewriting.REMOVED


def _with_overflow(builder: Builder, name: str, a: Value, b: Value) -> tuple[Value, Value]:
    sign, opcode = name[0], name[1:]
    result = builder.binary(opcode, a, b)
    if opcode == "shl":
        undone = builder.binary("ashr" if sign == "s" else "lshr", result, b)
        overflows = builder.compare("ne", undone, a)
    elif opcode == "mul":
        # It fits if division undoes it. No division is by 0, nor by -1, which may itself overflow.
        is_zero = builder.compare("eq", a, 0)
        negates = builder.compare("eq", a, -1) if sign == "s" else values.zero(is_zero.type)
        is_special = builder.binary("or", is_zero, negates)
        divisor = builder.select(is_special, values.integer(a.type, 1), a)
        differs = builder.compare("ne", builder.binary(f"{sign}div", result, divisor), b)
        is_least = builder.compare("eq", b, 1 << a.type.integer_bits - 1)
        overflows = builder.select(is_special, builder.binary("and", negates, is_least), differs)
    else:
        overflows = builder.compare(sign + ("lt" if opcode == "add" else "gt"), result, a)
        if sign == "s":  # a negative operand should move it the other way
            overflows = builder.binary("xor", overflows, builder.compare("slt", b, 0))
    return result, overflows


def _saturating(call: Call, builder: Builder) -> Value:
    name, (a, b) = call.intrinsic.split(".")[1], call.arguments
    result, overflows = _with_overflow(builder, name, a, b)
    limit: Value = values.integer(call.type, 0 if name == "usub" else -1)
    if name[0] == "s":
        least = 1 << call.type.integer_bits - 1
        is_negative = builder.compare("slt", a, 0)
        limit = builder.select(is_negative, values.integer(call.type, least), least - 1)
    return builder.select(overflows, limit, result)


def _count(call: Call, builder: Builder) -> Value:
    """Counts the ones, once the zeros that are asked for have become the only ones."""
    value, bits = call.arguments[0], call.type.integer_bits
    if call.intrinsic == "llvm.cttz":
        below = builder.binary("sub", value, 1)
        value = builder.binary("and", builder.binary("xor", value, -1), below)
    elif call.intrinsic == "llvm.ctlz":
        for step in (2**n for n in range((bits - 1).bit_length())):
            value = builder.binary("or", value, builder.binary("lshr", value, step))
        value = builder.binary("xor", value, -1)
    word = types.integer(64, call.type)
    name = f"llvm.ctpop.v{word.lanes}i64" if word.lanes else "llvm.ctpop.i64"
    words = (builder.binary("lshr", value, start) for start in range(0, bits, 64))
    counts: Iterable[Value] = (
        builder.call(word, name, [builder.resize(e, word, signed=False)]) for e in words
    )
    total = functools.reduce(functools.partial(builder.binary, "add"), counts)
    return builder.resize(total, call.type, signed=False)


def _reverse(call: Call, builder: Builder) -> Value:
    (value,) = call.arguments
    bits, unit = call.type.integer_bits, 8 if call.intrinsic == "llvm.bswap" else 1
    pieces = (
        builder.binary(
            "shl",
            builder.binary("and", builder.binary("lshr", value, at), (1 << unit) - 1),
            bits - unit - at,
        )
        for at in range(0, bits, unit)
    )
    return functools.reduce(functools.partial(builder.binary, "or"), pieces)
