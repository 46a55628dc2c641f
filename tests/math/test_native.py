"""native_* and half_*, on the host and in the simulator."""

import functools

import numpy as np
import pytest

import clcforge
from clcforge import catalog
from clcforge.catalog.types import WIDTHS, Type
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
from support.tools import need, ptxas, run
from tools import gpus
from tools.accuracy.formats import FLOAT
from tools.harness import Calls

pytestmark = pytest.mark.usefixtures("built")

BUILTINS = {builtin.name: builtin for builtin in catalog.chapter("math.native")}
TRUE = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sqrt", "divide")},
    **{name: getattr(np, name) for name in ("exp", "exp2", "log", "log2", "log10")},
    "exp10": lambda x: 10.0**x,
    "recip": lambda x: 1 / x,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "powr": lambda x, y: np.exp2(y * np.log2(x)),  # which has powr's special values, unlike pow
}
BINARY = ("divide", "powr")


def call(name):
    return f"{name}(x, y)" if name.endswith(BINARY) else f"{name}(x)"


def kernel(name, type_):
    body = f"{type_} x = p[0], y = p[1]; p[2] = {call(name)};"
    return f"kernel void {name}_{type_}(global {type_} *p) {{ p += get_local_id(0); {body} }}\n"


@functools.cache
def loops(target):
    return float_expressions({name: call(name) for name in BUILTINS}, target)


def whole_domain(name):
    if name in ("sin", "cos", "tan"):
        zeros_and_poles = as_floats(np.arange(1, 41722) * (np.pi / 2))
        return [with_signs(np.concatenate([by_exponent(TINY, 2**16), zeros_and_poles]))]
    if name.startswith("exp"):
        return [np.concatenate([evenly(-130, 130), with_signs(by_exponent(TINY, 128))])]
    x = np.concatenate([by_exponent(TINY, HUGE), 1 + with_signs(by_exponent(2**-24, 0.5))])
    x = as_floats(x)
    if name == "divide":
        return [with_signs(x), with_signs(np.resize(by_exponent(TINY, HUGE, 2), len(x)), 3)]
    if name == "powr":  # with results of every size
        x = x[x != 1]
        return [x, as_floats(np.resize(evenly(-126, 128, 2), len(x)) / np.log2(x))]
    return [with_signs(x) if name == "recip" else x]


def test_the_catalogue_has_them_all():
    assert BUILTINS.keys() == {f"{kind}_{name}" for kind in ("native", "half") for name in TRUE}


@pytest.mark.parametrize("name", TRUE)
@pytest.mark.parametrize("target", TARGETS)
def test_half_is_within_8192_ulp(target, name):
    arguments = whole_domain(name)
    want = TRUE[name](*arguments)
    # Subnormal results are optional, and an error within the bound may cross either end.
    normal = (np.abs(want) > 1.001 * TINY) & (np.abs(want) < HUGE / 1.001)
    assert normal.mean() > 0.5
    arguments, want = [each[normal] for each in arguments], want[normal]
    assert_within(
        loops(target)(f"half_{name}", *arguments), want, 8192 * FLOAT.ulp(want), *arguments
    )


@pytest.mark.parametrize("name", TRUE)
@pytest.mark.parametrize("target", TARGETS)
def test_half_has_the_special_values(target, name):
    values = as_floats([0.0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 3, -3, 0.25])
    arguments = [each.ravel() for each in np.meshgrid(*[values] * (1 + (name in BINARY)))]
    with np.errstate(all="ignore"):
        want = TRUE[name](*arguments)
    special = (want == 0) | ~np.isfinite(want)
    if name in ("cos", "exp", "exp2", "exp10"):
        special |= arguments[0] == 0
    if name == "powr":
        special |= want == 1
    for got in loops(target)(f"half_{name}", *(each[special] for each in arguments)):
        assert [each.hex() for each in got] == [each.hex() for each in want[special]]


@pytest.mark.parametrize("name", TRUE)
@pytest.mark.parametrize("target", TARGETS)
def test_native_has_five_digits_on_ordinary_arguments(target, name):
    ranges = {"sin": (-6, 6), "cos": (-6, 6), "tan": (-1.2, 1.2)}
    x = evenly(*ranges.get(name, (-9, 9) if name.startswith("exp") else (0.01, 100)))
    arguments = [x, with_signs(evenly(0.1, 3, 2))] if name in BINARY else [x]
    want = TRUE[name](*arguments)
    size = np.maximum(np.abs(want), name in ranges or name.startswith("log"))
    assert_within(loops(target)(f"native_{name}", *arguments), want, 1e-5 * size, *arguments)


@pytest.mark.parametrize("target", TARGETS)
def test_native_exponentials_saturate_and_zero_has_a_logarithm(target):
    for name in ("exp", "exp2", "exp10"):
        got = loops(target)(f"native_{name}", [-HUGE, -200, 0, 200, HUGE])
        assert (got == [0, 0, 1, np.inf, np.inf]).all()
    assert (loops(target)("native_log", [0]) == -np.inf).all()
    assert (loops(target)("native_powr", [0], [0.5]) == 0).all()


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", ["log", "log2", "log10"])
def test_native_logarithms_keep_the_special_values(target, name):
    for got in loops(target)(f"native_{name}", [-1, -HUGE, -np.inf, np.nan, np.inf, -0.0]):
        np.testing.assert_array_equal(got, [*[np.nan] * 4, np.inf, -np.inf])


def test_every_width_of_both_interfaces_gives_the_scalar_bits():
    calls = Calls(
        [each for builtin in BUILTINS.values() for each in OPENCL.of(builtin) + SPIRV.of(builtin)]
    )
    for name, builtin in BUILTINS.items():
        count = 1 + name.endswith(BINARY)
        arguments = [evenly(0.1, 9, seed)[:480].astype(np.float32) for seed in range(count)]
        (want,) = loops("host")(name, *arguments)
        for interface in (OPENCL.of(builtin), SPIRV.of(builtin)):
            assert [each.signature.result.width for each in interface] == list(WIDTHS)
            for overload in interface:
                assert (calls.run(overload, *arguments)[0] == want).all(), str(overload)


@pytest.mark.parametrize("name", TRUE)
@pytest.mark.parametrize("target", gpus.MAIN)
def test_native_is_the_hardware_instruction(target, name):
    """Its results move with the instruction's error."""
    x = evenly(0.1, 1.4)
    rows = loops(target)(f"native_{name}", x, x[::-1])
    assert (rows != rows[0]).any(axis=0).mean() > 0.5


@pytest.mark.parametrize("target", ["amdgcn", "nvptx64", "spirv64"])
def test_all_pass_the_back_end(target, tmp_path):
    source = "".join(kernel(name, Type("float", width)) for name in BUILTINS for width in (1, 3))
    code = clcforge.compile(source, target, options=["--link-builtins"] * (target == "spirv64"))
    assert all(f"{name}_float3".encode() in code for name in BUILTINS)
    if target == "nvptx64":
        ptxas(code, tmp_path)
    elif target == "spirv64":
        (tmp_path / "kernel.spv").write_bytes(code)
        run(need("spirv-val"), tmp_path / "kernel.spv")
