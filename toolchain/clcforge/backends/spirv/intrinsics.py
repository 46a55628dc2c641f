"""The intrinsics for which SPIR-V has no instruction, in plainer terms."""

import functools
from collections.abc import Callable, Iterable

from clcforge.ir import rewriting, types, values
from clcforge.ir.builder import Builder
from clcforge.ir.instructions import Call
from clcforge.ir.module import Module
from clcforge.ir.values import Value
from clcforge.passes import fpclass
from clcforge.passes.integers import intrinsics as integer_intrinsics

_Expansion = Callable[[Call, Builder], Value]

# They only inform an optimiser.
_HINTS = (
    *("lifetime.start", "lifetime.end", "invariant.start", "invariant.end", "assume", "prefetch"),
    *("experimental.noalias.scope.decl", "sideeffect", "donothing", "var.annotation", "fake.use"),
)
_GIVING_FIRST = (
    *("expect", "expect.with.probability", "annotation", "ptr.annotation", "arithmetic.fence"),
    *("launder.invariant.group", "strip.invariant.group"),
)
_EXTREMES = ("minimum", "maximum", "minimumnum", "maximumnum")
_FLOAT_FOLDS = {
    "fmin": "minimumnum",
    "fmax": "maximumnum",
    "fminimum": "minimum",
    "fmaximum": "maximum",
}


def run(module: Module) -> None:
    groups: list[tuple[Iterable[str], _Expansion]] = [
        (_HINTS, lambda _call, _builder: rewriting.REMOVED),
        (_GIVING_FIRST, lambda call, _builder: call.arguments[0]),
        (["is.constant"], lambda call, _builder: values.zero(call.type)),
        (["objectsize"], _unknown_size),
        ([f"vector.reduce.{name}" for name in ("fadd", "fmul", *_FLOAT_FOLDS)], _reduce),
        (_EXTREMES, _float_extreme),
        (("fptosi.sat", "fptoui.sat"), _saturating_conversion),
        (["canonicalize"], _canonicalize),
    ]
    expansions = {f"llvm.{name}": expand for names, expand in groups for name in names}
    rewriting.replace_intrinsics(
        module, expansions, "plain", lambda call, builder: expansions[call.intrinsic](call, builder)
    )
    integer_intrinsics.run(module, also_usual=True)
    fpclass.run(module)


def _unknown_size(call: Call, _: Builder) -> Value:
    wants_least = values.uniform_integer(call.arguments[1])
    return values.integer(call.type, 0 if wants_least else -1)


def _reduce(call: Call, builder: Builder) -> Value:
    name = call.intrinsic.rpartition(".")[2]

    def combine(left: Value, right: Value) -> Value:
        if name in _FLOAT_FOLDS:
            return _extreme(builder, _FLOAT_FOLDS[name], left, right)
        return builder.binary(name, left, right)

    return functools.reduce(combine, [*call.arguments[:-1], *builder.lanes(call.arguments[-1])])


def _float_extreme(call: Call, builder: Builder) -> Value:
    return _extreme(builder, call.intrinsic.removeprefix("llvm."), *call.arguments)


def _extreme(builder: Builder, name: str, left: Value, right: Value) -> Value:
    """-0 is less than +0. A NaN wins, except in the `num` forms, where it loses."""
    is_minimum = name.startswith("min")
    bits = types.integer(left.type.float_bits, left.type)
    joined = builder.binary(
        "or" if is_minimum else "and",
        builder.cast("bitcast", left, bits),
        builder.cast("bitcast", right, bits),
    )
    is_nan = right if name.endswith("num") else left
    takes_left = builder.binary(
        "or",
        builder.compare("olt" if is_minimum else "ogt", left, right),
        builder.compare("uno", is_nan, is_nan),
    )
    return builder.select(
        builder.compare("oeq", left, right),
        builder.cast("bitcast", joined, left.type),
        builder.select(takes_left, left, right),
    )


def _saturating_conversion(call: Call, builder: Builder) -> Value:
    (number,) = call.arguments
    if number.type.scalar == types.HALF:  # whose range is too small for the limits
        number = builder.cast("fpext", number, number.type.with_scalar(types.FLOAT))
    opcode, bits = call.intrinsic.split(".")[1], call.type.integer_bits
    least = -(1 << bits - 1) if opcode == "fptosi" else 0
    beyond = least + (1 << bits)
    result = builder.cast(opcode, number, call.type)
    for predicate, limit, otherwise in (("olt", beyond, beyond - 1), ("ogt", least, least)):
        inside = builder.compare(predicate, number, values.real(number.type, limit))
        result = builder.select(inside, result, otherwise)
    return builder.select(builder.compare("ord", number, number), result, 0)


def _canonicalize(call: Call, builder: Builder) -> Value:
    return builder.binary("fmul", call.arguments[0], values.real(call.type, 1))
