"""`llvm.is.fpclass` as integer tests on the bits, which no denormal mode can change.

Without its sign, a number's bits put the classes in order: zero, subnormal, normal, infinite,
signalling NaN, quiet NaN. So neighbouring classes are one range, and one comparison. Where the
mask treats the signs differently, one test of the sign chooses between two such sets.
"""

import functools
import itertools

from clcforge.errors import Error
from clcforge.ir import rewriting, types, values
from clcforge.ir.builder import Builder
from clcforge.ir.instructions import Call
from clcforge.ir.module import Module
from clcforge.ir.values import Value
from clcforge.mangling import shown

# The mask's bit for each class, in order of magnitude.
_POSITIVE_BITS = (6, 7, 8, 9, 0, 1)
_NEGATIVE_BITS = (5, 4, 3, 2, 0, 1)
_OPPOSITE = {"eq": "ne", "ult": "uge", "uge": "ult"}

Classes = tuple[bool, ...]
# Holds where `magnitude - offset` compares so with the limit.
RangeTest = tuple[int, str, int]


def run(module: Module) -> None:
    rewriting.replace_intrinsics(module, ["llvm.is.fpclass"], "fpclass", _expand)


def _expand(call: Call, builder: Builder) -> Value:
    number, mask = call.arguments[0], values.uniform_integer(call.arguments[1]) or 0
    form = number.type.scalar
    if not (isinstance(form, types.Float) and form.fraction_bits):
        raise Error(
            f"fpclass cannot legalise {call.callee_name} in {shown(builder.function.name)}:"
            f" {form} is not an IEEE interchange format"
        )
    width, fraction = form.bits, form.fraction_bits
    positive, negative = (
        tuple(bool(mask >> bit & 1) for bit in bits) for bits in (_POSITIVE_BITS, _NEGATIVE_BITS)
    )
    if len({*positive, *negative}) == 1:
        return values.integer(call.type, positive[0])

    bits = builder.cast("bitcast", number, types.integer(width, number.type))
    sign_bit = 1 << width - 1
    infinity = sign_bit - (1 << fraction)
    edges = (0, 1, 1 << fraction, infinity, infinity + 1, infinity + (1 << fraction - 1), sign_bit)

    def among(classes: Classes) -> Value:
        return _among(builder, builder.binary("and", bits, sign_bit - 1), classes, edges)

    if positive == negative:
        return among(positive)
    is_negative = builder.compare("slt", bits, 0)
    if_negative, if_positive = (
        among(classes) if len(set(classes)) > 1 else values.integer(call.type, classes[0])
        for classes in (negative, positive)
    )
    return builder.select(is_negative, if_negative, if_positive)


def _among(builder: Builder, magnitude: Value, classes: Classes, edges: tuple[int, ...]) -> Value:
    """Tests for any range of these classes or, if that is shorter, for no range of the others."""
    direct = _ranges(classes, edges)
    others = _ranges(tuple(not each for each in classes), edges)
    inverted = (_cost(others), not classes[0]) < (_cost(direct), classes[0])
    tests = [
        builder.compare(
            _OPPOSITE[predicate] if inverted else predicate,
            builder.binary("sub", magnitude, offset) if offset else magnitude,
            limit,
        )
        for offset, predicate, limit in (others if inverted else direct)
    ]
    return functools.reduce(functools.partial(builder.binary, "and" if inverted else "or"), tests)


@functools.cache
def _ranges(classes: Classes, edges: tuple[int, ...]) -> list[RangeTest]:
    tests = []
    for chosen, run_ in itertools.groupby(range(len(classes)), classes.__getitem__):
        members = list(run_)
        low, high = edges[members[0]], edges[members[-1] + 1]
        if not chosen:
            continue
        if high - low == 1:
            tests.append((0, "eq", low))
        elif high == edges[-1]:
            tests.append((0, "uge", low))
        else:
            tests.append((low, "ult", high - low))
    return tests


def _cost(tests: list[RangeTest]) -> int:
    return sum(3 if offset else 2 for offset, _, _ in tests)
