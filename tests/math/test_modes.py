"""The layers that -cl-fast-relaxed-math, -cl-finite-math-only and -cl-denorms-are-zero select.

The bounds are the specification's, from its table for unsafe math optimisations.
"""

import functools
import re
from pathlib import Path

import numpy as np
import pytest

import clcforge
from clcforge import catalog
from clcforge.interfaces import OPENCL, SPIRV
from support.float_loops import (
    HUGE,
    TARGETS,
    TINY,
    as_floats,
    assert_within,
    by_exponent,
    evenly,
    float_expressions,
    with_signs,
)
from support.tools import clcforge_command, need, ptxas, run
from tools import gpus
from tools.accuracy.formats import FLOAT
from tools.harness import Calls, dtype

pytestmark = pytest.mark.usefixtures("built")

RELAXED, FINITE, FLUSH = "-cl-fast-relaxed-math", "-cl-finite-math-only", "-cl-denorms-are-zero"
UNARY = "sin cos tan sinpi cospi tanpi exp exp2 exp10 log log2 log10 sqrt rsqrt"
CALLS = {
    **{name: f"{name}(x)" for name in UNARY.split()},
    **{name: f"{name}(x, y)" for name in ("pow", "powr")},
    **{name: f"{name}(x, (int)y)" for name in ("pown", "rootn")},
    "sincos_sin": "sincos(x, &spare)",
    "sincos_cos": "(sincos(x, &spare), spare)",
}
ARITHMETIC = {
    "amdgcn": r"\tv_(?!mov|lshlrev)\w+",
    "nvptx64": r"\t(?!ld\.|st\.|mov\.)[a-z][\w.]+\.[a-z]32",
    "host": r"\tv(?!mov|p?broadcast)\w+|\tf[a-z]+\t",
}
on_each_target = pytest.mark.parametrize("target", TARGETS)


@functools.cache
def relaxed(target):
    return float_expressions(CALLS, target, [RELAXED])


def functions(calls):
    """The arguments are in registers, so that next to nothing but the builtin is compiled."""
    return "".join(
        f"float use_{name}(float x, float y) {{ float spare; return {call}; }}\n"
        for name, call in calls.items()
    )


def sizes(calls, target, options):
    text = clcforge.compile(functions(calls), target, options=options, emit="asm").decode()
    body = r"use_{}[:(].*?(\.Lfunc_end\d+:|\n}}\n)"
    bodies = {name: re.search(body.format(name), text, re.DOTALL)[0] for name in calls}
    return {name: len(re.findall(ARITHMETIC[target], each)) for name, each in bodies.items()}


@pytest.mark.parametrize(
    ("target", "options", "expected"),
    [
        *((target, [], []) for target in (*ARITHMETIC, "spirv64")),
        *((target, [RELAXED], ["relaxed", "finite"]) for target in (*ARITHMETIC, "spirv64")),
        ("host", [FINITE], ["finite"]),
        ("host", [FLUSH], []),
        ("amdgcn", [FLUSH], ["flush"]),
        ("nvptx64", [FLUSH, RELAXED], ["relaxed", "finite", "flush"]),
    ],
)
def test_the_plan_shows_the_layers(target, options, expected):
    done = clcforge_command("link", "k.bc", "--target", target, *options, "-###")
    assert done.returncode == 0, done.stderr
    names = [
        Path(path).stem for path in re.findall(r"layers/[\w-]+\.bc", done.stdout + done.stderr)
    ]
    assert [name for name in names if name in ("relaxed", "finite", "flush")] == expected


@pytest.mark.parametrize("target", ARITHMETIC)
def test_relaxed_code_is_shorter(target):
    full, short = sizes(CALLS, target, []), sizes(CALLS, target, [RELAXED])
    one_operation = ("sqrt", "rsqrt", "exp2")  # on some target, without the option too
    assert [
        name for name in CALLS if not 0 < short[name] < full[name] + (name in one_operation)
    ] == []
    if target != "host":
        assert max(short[name] for name in ("sin", "cos", "exp2", "exp10", "powr")) <= 3
        assert short["exp"] <= {"amdgcn": 2, "nvptx64": 4}[target]  # there, with a selection
        assert max(short.values()) <= 10, short


@on_each_target
@pytest.mark.parametrize("name", ["sin", "cos", "sinpi", "cospi", "sincos_sin", "sincos_cos"])
def test_relaxed_sine_and_cosine(target, name):
    unit = np.pi if name.endswith("pi") else 1
    x = evenly(-np.pi / unit, np.pi / unit)
    true = np.cos if "cos" in name.removeprefix("sincos") else np.sin
    assert_within(relaxed(target)(name, x), true(x * unit), 2.0**-11, x)


@on_each_target
@pytest.mark.parametrize(("name", "unit"), [("tan", 1), ("tanpi", np.pi)])
def test_relaxed_tangent_is_a_quotient_of_those(target, name, unit):
    x = evenly(-np.pi / unit, np.pi / unit)
    x = x[np.abs(np.cos(x * unit)) > 2**-10]
    want, cosine = np.tan(x * unit), np.abs(np.cos(x * unit))
    allowed = 2**-11 * (1 + np.abs(want)) / (cosine - 2**-11)
    assert_within(relaxed(target)(name, x), want, allowed, x)


@on_each_target
@pytest.mark.parametrize(("name", "base"), [("exp", np.e), ("exp2", 2.0), ("exp10", 10.0)])
def test_relaxed_exponentials(target, name, base):
    powers = [evenly(-125.9, 127.99), evenly(-1, 1), with_signs(by_exponent(2**-30, 8))]
    # Around each power of two, where the size of an ulp changes.
    powers.append(np.outer(np.arange(-125, 128), 1 + np.arange(-32, 33) * 2.0**-25).ravel())
    x = as_floats(np.concatenate(powers) / np.log2(base))
    bound = 8192 if name == "exp10" else 3 + np.floor(np.abs(2 * x))
    assert_within(relaxed(target)(name, x), base**x, bound * FLOAT.ulp(base**x), x)


@on_each_target
@pytest.mark.parametrize("name", ["log", "log2", "log10"])
def test_relaxed_logarithms(target, name):
    x = np.concatenate([by_exponent(TINY, HUGE), evenly(0.5, 2), by_exponent(1 / 16, 16)])
    want = getattr(np, name)(x)
    allowed = np.where((x >= 0.5) & (x <= 2), 2.0**-21, 3 * FLOAT.ulp(want))
    assert_within(relaxed(target)(name, x), want, allowed, x)


@on_each_target
@pytest.mark.parametrize("name", ["pow", "powr", "pown", "rootn"])
def test_relaxed_powers(target, name):
    x, y = by_exponent(2**-6, 2**6), with_signs(evenly(1, 20, 2))
    whole = np.arange(len(y)) % 2 == 0 if name.startswith("pow") and name != "pown" else True
    y = np.where(whole, np.rint(y), y)
    if name != "powr":
        x = np.where(y % 2 == 1 if name == "rootn" else whole, with_signs(x, 3), x)
    want = np.copysign(np.abs(x) ** (1 / y), x) if name == "rootn" else x**y
    assert_within(relaxed(target)(name, x, y), want, 8192 * FLOAT.ulp(want), x, y)
    assert (relaxed(target)(name, [0, 0], [1, 2]) == 0).all()


@on_each_target
def test_relaxed_square_root(target):
    x = by_exponent(TINY, HUGE)
    assert_within(relaxed(target)("sqrt", x), np.sqrt(x), 3 * FLOAT.ulp(np.sqrt(x)), x)


def test_relaxed_vectors_of_both_interfaces_give_the_scalar_bits():
    named = [catalog.by_name()[name] for name in ("sin", "log", "pow", "pown")]
    overloads = {
        each: builtin.name
        for builtin in named
        for each in OPENCL.of(builtin) + SPIRV.of(builtin)
        if each.signature.result.scalar == "float"
    }
    calls = Calls(overloads, [RELAXED])
    values = [evenly(0.1, 9)[:480], np.rint(evenly(-5, 5, 2)[:480])]
    for overload, name in overloads.items():
        pairs = zip(values, overload.signature.parameters, strict=False)
        (got,) = calls.run(overload, *(each.astype(dtype(type_)) for each, type_ in pairs))
        assert (got == relaxed("host")(name, *values)).all(), str(overload)


def test_what_has_no_relaxed_form_keeps_its_bits():
    """These call float functions that the layer replaces, or are of another type."""
    chosen = {
        "half": ("exp", "log", "sinpi", "pow"),
        "float": ("tgamma", "lgamma", "erfc", "acosh", "cosh", "expm1"),
        "double": ("sin", "exp", "log"),
    }
    overloads = [
        each
        for scalar, names in chosen.items()
        for name in names
        for each in OPENCL.of(catalog.by_name()[name])
        if str(each.signature.result) == f"{scalar}4"
    ]
    strict, loose = Calls(overloads), Calls(overloads, [RELAXED])
    for overload in overloads:
        x = evenly(1, 4)[:4000] * (-1 if "gamma" in overload.name else 1) + 2**-12
        arguments = [x.astype(dtype(type_)) for type_ in overload.signature.parameters]
        (want,), (got,) = strict.run(overload, *arguments), loose.run(overload, *arguments)
        assert np.array_equal(got, want), str(overload)


def test_a_users_override_beats_the_layer(tmp_path):
    own = tmp_path / "own.cl"
    own.write_text("__attribute__((overloadable)) float __clc_sin(float x) { return x + 40; }")
    loops = float_expressions({"sin": "sin(x)"}, "host", [RELAXED, "--override", str(own)])
    assert loops("sin", [2]) == 42


def test_link_selects_the_layer_too():
    module = 'target triple = "amdgcn-amd-amdhsa"\ndeclare float @_Z3sinf(float)\n'
    module += "define float @f(float %x) {\n %y = call float @_Z3sinf(float %x)\n ret float %y\n}\n"
    for options in ([], [RELAXED]):
        text = clcforge.link([module.encode()], "amdgcn", options=options, emit="ll")
        assert (b"llvm.amdgcn.sin" in text) == bool(options)


@pytest.mark.parametrize("target", ["amdgcn", "nvptx64", "spirv64"])
def test_all_layers_pass_the_back_end(target, tmp_path):
    stores = (f"p[{n}] = {call};" for n, call in enumerate([*CALLS.values(), "fmin(x, y)"]))
    source = (
        f"kernel void k(global float *p, float x, float y) {{ float spare; {''.join(stores)} }}"
    )
    options = [RELAXED, FLUSH, *["--link-builtins"] * (target == "spirv64")]
    code = clcforge.compile(source, target, options=options)
    if target == "nvptx64":
        ptxas(code, tmp_path)
    elif target == "spirv64":
        (tmp_path / "kernel.spv").write_bytes(code)
        run(need("spirv-val"), tmp_path / "kernel.spv")
    else:
        assert code.startswith(b"\x7fELF")


def test_finite_minimum_and_maximum():
    calls = {name: f"{name}(x, y)" for name in ("fmin", "fmax")}
    assert sizes(calls, "host", [FINITE]) == {"fmin": 1, "fmax": 1}
    loops, x, y = float_expressions(calls, "host", [FINITE]), evenly(-9, 9), evenly(-8, 8, 2)
    assert (loops("fmin", x, y) == np.minimum(x, y)).all()
    assert (loops("fmax", x, y) == np.maximum(x, y)).all()


@pytest.mark.parametrize("gpu", gpus.MAIN)
def test_flushing_spares_the_gpus_their_scaling_of_subnormals(gpu):
    calls = {name: CALLS[name] for name in ("exp2", "log2", "rsqrt", "log", "log10")}
    full, flushing = (float_expressions(calls, gpu, options) for options in ([], [FLUSH]))
    assert full("exp2", [-140])[0] == 2.0**-140 and flushing("exp2", [-140])[0] == 0
    assert full("rsqrt", [2.0**-140])[0] == 2.0**70 and flushing("rsqrt", [2.0**-140])[0] == np.inf
    x = by_exponent(TINY, HUGE)
    for name in ("log", "log2", "log10"):
        want = getattr(np, name)(x)
        assert_within(flushing(name, x), want, 2.5 * FLOAT.ulp(want), x)


@on_each_target
def test_relaxed_reciprocal_root_is_no_worse(target):
    x = by_exponent(TINY, HUGE)
    full = float_expressions({"rsqrt": CALLS["rsqrt"]}, target)("rsqrt", x)
    assert np.array_equal(relaxed(target)("rsqrt", x), full)
