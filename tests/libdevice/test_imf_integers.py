"""imf's integer and packed functions, against CUDA's definitions in unbounded integers."""

import re

import numpy as np
import pytest

from support import libdevice
from support.c_calls import DTYPES
from support.intrinsics import (
    integer_arguments,
    packed_words,
    scalar_reference,
    simd_reference,
    wrapped,
)

PROTOTYPES = {each.name: each for group in libdevice.GROUPS.values() for each in group}

pytestmark = [
    pytest.mark.usefixtures("built"),
    pytest.mark.parametrize("target", libdevice.TARGETS),
]


@pytest.mark.parametrize("prototype", libdevice.GROUPS["imf integers"], ids=lambda each: each.name)
def test_scalar(prototype, target):
    limits = np.iinfo(DTYPES[prototype.parameters[0]])
    given = integer_arguments([DTYPES[each] for each in prototype.parameters])
    got = libdevice.loops("imf integers", target)[prototype.name](*given)
    reference = scalar_reference(prototype.name, limits.bits, limits.min < 0)
    exact = map(reference, *(each.tolist() for each in given))
    assert got.tolist() == [wrapped(x, 8 * got.itemsize, got.dtype.kind == "i") for x in exact]


def check_lanes(name, target, bits, signed, arity, reference):
    """Gives the lanes of the arguments, and any further results."""
    loops, lanes = libdevice.loops("imf packed", target), packed_words(bits, arity)
    word = DTYPES[PROTOTYPES[name].parameters[0]]
    results = loops[name](*(each.view(word) for each in lanes))
    got, *further = results if isinstance(results, tuple) else [results]
    values = [each.view(f"{'ui'[signed]}{bits // 8}") for each in lanes]
    want = [x % 2**bits for x in map(reference, *(each.tolist() for each in values))]
    if "sad" in name:
        assert got.tolist() == np.reshape(want, (len(got), -1)).sum(axis=1).tolist()
    else:
        assert got.view(lanes[0].dtype).tolist() == want
    return values, further


@pytest.mark.parametrize("name", [n for n in libdevice.names("imf packed") if "_vi" not in n])
def test_simd(name, target):
    operation, bits = name.removeprefix("__imf_v")[:-1], 32 // int(name[-1])
    signed = not operation.endswith(("u", "us"))
    arity = 1 if operation in ("abs", "absss", "neg", "negss") else 2
    check_lanes(name, target, bits, signed, arity, simd_reference(operation, bits, signed))


@pytest.mark.parametrize("name", [n for n in libdevice.names("imf packed") if "_vi" in n])
def test_fused_minima_and_maxima(name, target):
    pattern = r"__imf_vi(add|b|)(max|min)(3?)_([su])(16|32)(?:x2)?(_relu)?"
    kind, choice, three, sign, bits, relu = re.fullmatch(pattern, name).groups()
    bits, signed, pick = int(bits), sign == "s", {"max": max, "min": min}[choice]

    def reference(*lanes):
        best = (
            pick(wrapped(sum(lanes[:2]), bits, signed), lanes[2]) if kind == "add" else pick(lanes)
        )
        return max(best, 0) if relu else best

    values, flags = check_lanes(
        name, target, bits, signed, 3 if three or kind == "add" else 2, reference
    )
    if kind == "b":  # the high lane's flag comes first
        first_wins = (np.greater_equal if choice == "max" else np.less_equal)(*values)
        assert np.column_stack(flags[::-1]).reshape(-1).tolist() == first_wins.tolist()
