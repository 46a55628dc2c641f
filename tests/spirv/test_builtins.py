"""Builtins of every chapter on a real consumer: as its own instructions, and linked from ours.

A linked math function is held to its own bound, against MPFR. Otherwise the expected values are the
host target's, which the chapters' own tests check against references.
"""

import functools
import re

import numpy as np
import pytest

import clcforge
from clcforge import catalog
from clcforge.catalog.types import Type
from clcforge.interfaces import OPENCL, SPIRV
from clcforge.targets import SPIRV64
from support import pocl, rows
from tools.accuracy.formats import FORMATS
from tools.accuracy.functions import Function, builtins
from tools.accuracy.judge import judge
from tools.harness import dtype

SAMPLE = 12
GROUP = 40
MODES = {"own": [], "linked": ["--link-builtins"]}


@functools.cache
def functions(chapter, half):
    """PoCL has no half, so the functions of it stand apart."""
    found = [f for b in catalog.chapter(chapter) for f in (*OPENCL.of(b), *SPIRV.of(b))]
    usable = [each for each in found if not SPIRV64.platform_supplies(each.name)]
    return rows.one_of_each_kind(each for each in usable if rows.uses_half(each) == half)


def groups(half):
    for chapter in catalog.chapter_names():
        count = len(functions(chapter, half))
        if count:
            yield pytest.param(chapter, slice(SAMPLE // (1 + 2 * half)), id=chapter)
        for start in range(0, count, GROUP):
            part = slice(start, start + GROUP)
            yield pytest.param(chapter, part, id=f"{chapter}-{start}", marks=pytest.mark.slow)


def consumers_tolerance(function, type_):
    if re.search("onvert|vload|vstore|shuffle|select", function.name):
        return 0
    approximate = re.search("native_|half_|fast_", function.name)
    return 2e-3 if approximate else 32 * np.finfo(f"f{type_.bits // 8}").eps


def linked_tolerance(function, type_):
    """The host runs the same code, but for math that it tunes."""
    is_tuned = math_of(function) or re.search("native_|half_", function.name)
    return consumers_tolerance(function, type_) if is_tuned else 0


def math_of(function):
    name, types = function.callee.removeprefix("__clc_"), rows.slot_types(function)
    real = next((each.scalar for each in types if each.is_float), None)
    return Function(name, FORMATS[real]) if name in builtins() and real and name != "nan" else None


def beyond_their_bounds(chosen, memory):
    for row, function in enumerate(chosen):
        if math := math_of(function):
            types, parameters = rows.slot_types(function), function.signature.parameters
            slots = [memory[:, row, n].view(dtype(t))[:, : t.width] for n, t in enumerate(types)]
            *given, result = (each.ravel() for each in np.broadcast_arrays(*slots))
            count = sum(isinstance(each, Type) for each in parameters)
            verdict = judge(math, given[:count], [result, *given[count:]], len(result))
            if not verdict.holds(math.bound):
                yield f"{function}: {verdict}"


@functools.lru_cache(maxsize=1)
def on_host(source):
    return clcforge.Program(source, ["-cl-std=CL3.0", "-O1"])["rows"]


def compare(chosen, mode):
    source = rows.source(chosen)
    found, expected = rows.memory(chosen), rows.memory(chosen)
    code = clcforge.compile(source, "spirv64", options=["-cl-std=CL3.0", *MODES[mode]])
    pocl.launch(code, "rows", (rows.ITEMS,), (1,), found)
    on_host(source)((rows.ITEMS,), None, expected)
    assert not np.array_equal(expected, rows.memory(chosen))
    tolerance = linked_tolerance if mode == "linked" else consumers_tolerance
    wrong = rows.differences(chosen, found, expected, tolerance)
    wrong += beyond_their_bounds(chosen, found) if mode == "linked" else []
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("chapter", "part"), list(groups(half=False)))
def test_the_consumer_gives_the_hosts_values(built, chapter, part, mode):
    compare(functions(chapter, False)[part], mode)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("chapter", "part"), list(groups(half=True)))
def test_half_is_valid(built, chapter, part, mode):
    source = rows.source(functions(chapter, True)[part])
    pocl.validate(clcforge.compile(source, "spirv64", options=["-cl-std=CL3.0", *MODES[mode]]))


def test_three_lanes_in_memory(built):
    """They take the room of three or of four, which back ends and consumers confuse."""
    found = (f for b in catalog.chapter("values.load_store") for f in (*OPENCL.of(b), *SPIRV.of(b)))
    chosen = [f for f in found if rows.is_of_values(f) and Type("float", 3) in rows.slot_types(f)]
    compare(chosen, "own")
