"""What the sampled tests leave out of the functions that OpenCL lacks."""

import functools
import math

import gmpy2
import numpy as np
import pytest

from clcforge import catalog
from clcforge.catalog.mangler import explicit_symbol
from support.devices import Device, SimulatedGpu
from tools import gpus
from tools.accuracy import loops
from tools.accuracy.formats import DOUBLE, FORMATS, same_bits
from tools.accuracy.functions import Function
from tools.accuracy.judge import decide_one
from tools.accuracy.references import INT_MAX, true_values
from tools.harness import Calls

pytestmark = pytest.mark.usefixtures("built")


@pytest.fixture(params=["float", "double"])
def form(request):
    return FORMATS[request.param]


@pytest.mark.parametrize(
    ("name", "arguments", "value"),
    [  # From Abramowitz and Stegun's tables.
        ("erfinv", [0.8427007929], 1),
        ("erfcinv", [1 - 0.5204998778], 0.5),
        ("erfcx", [1.0], math.e * (1 - 0.8427007929)),
        ("normcdf", [1.0], 0.841344746068543),
        ("normcdfinv", [0.977249868051821], 2),
        ("i0", [1.0], 1.266065878),
        ("i1", [-1.0], -0.5651591040),
        ("jn", [2, 1.0], 0.1149034849),
        ("yn", [2, 1.0], -1.650682607),
    ],
)
def test_references_agree_with_published_values(name, arguments, value):
    assert float(*true_values(name, DOUBLE, arguments)) == pytest.approx(value, rel=1e-8)


@pytest.mark.parametrize("target", ["host", "sm_90"])
@pytest.mark.parametrize("name", ["erfinv", "erfcinv", "normcdfinv"])
def test_an_argument_whose_multiples_overflow_is_outside_the_domain(name, form, target):
    """Which infinities meet there depends on the last bits of the argument."""
    random, loop = np.random.default_rng(0), loops.loop(Function(name, form), 1)
    x = np.ldexp(1 + 2 ** random.uniform(-form.precision, -0.01, (3, 5000)), form.limit - 1)
    x = form.array(x / [[1], [2], [4]]).ravel()
    (got,) = Calls([loop], target=target).run(loop, np.concatenate([x, -x]))
    assert np.isnan(got).all()


@functools.cache
def of_order(name, form):
    loop = loops.on_host(Function(name, form), 1)
    return lambda n, x: loop(np.array([n], np.int32), form.array([x]))[0].item()


@pytest.mark.parametrize("name", ["jn", "yn"])
def test_error_does_not_grow_with_the_order(name, form):
    function = Function(name, form)
    for x in (400.0, 900.0, 999.5, 1000.0, 1010.0, 1500.0):
        verdict = decide_one(function, [1000, x], [of_order(name, form)(1000, x)])
        assert not verdict.faults and verdict.worst <= function.bound, str(verdict)


def test_a_huge_order_underflows_or_overflows(form):
    for x in (0.0, 1e-30, 1.0, 1000.0):
        assert of_order("jn", form)(INT_MAX, x) == 0
        assert of_order("yn", form)(INT_MAX, x) == -math.inf


def array_norms():
    source = ""
    for builtin in map(catalog.by_name().get, ("norm", "rnorm")):
        for signature in builtin.signatures:
            type_, symbol = signature.result, explicit_symbol(builtin, signature)
            source += f"""
                {type_} {symbol}(int, const {type_} *);
                kernel void {builtin.name}_{type_}(int n, global {type_} *x, global {type_} *out) {{
                  *out = {symbol}(n, x);
                }}"""
    return source


@pytest.fixture(params=[Device("host", 8), *map(SimulatedGpu, gpus.MAIN)], ids=lambda d: d.name)
def norms(request, form):
    program = request.param.program(array_norms())

    def both(values, count=None):
        results = np.zeros((2, 1), form.dtype)
        for name, out in zip(("norm", "rnorm"), results, strict=True):
            length = np.int32(len(values) if count is None else count)
            program[f"{name}_{form.name}"](1, 1, length, form.array(values), out)
        return results[:, 0]

    return both


@pytest.mark.parametrize("count", [1, 2, 5, 64, pytest.param(20_000, marks=pytest.mark.slow)])
def test_norms_of_arrays_are_within_the_bound(norms, form, count):
    random = np.random.default_rng(count)
    for exponent in (4 - form.limit, -40, 0, 0, 0, 70, form.limit - 9):
        values = form.array(np.ldexp(random.uniform(0.5, 1, count), exponent))
        values[::3] *= -1
        with gmpy2.context(precision=200):
            true = gmpy2.sqrt(gmpy2.fsum(gmpy2.mpfr(each) ** 2 for each in values.tolist()))
            results = zip(("norm", "rnorm"), norms(values).tolist(), (true, 1 / true), strict=True)
            for name, got, want in results:
                bound = catalog.by_name()[name].ulp[form.name]
                assert abs(got - want) <= bound * form.unit(want), (name, exponent)


def test_special_values_in_arrays(norms, form):
    least, largest = 2.0**form.least, np.finfo(form.dtype).max
    for values, count, expected in [
        ([3.0], 0, [0, math.inf]),
        ([3.0], -1, [0, math.inf]),
        ([-0.0, 0.0], 2, [0, math.inf]),
        ([-4.0, math.nan], 1, [4, 0.25]),
        ([0.0, math.nan, 1.0], 3, [math.nan, math.nan]),
        ([math.nan, -math.inf, math.nan], 3, [math.inf, 0]),
        ([3 * least, 4 * least], 2, [5 * least, math.inf]),
        ([largest] * 4, 4, [math.inf, 2.0 ** (-form.limit - 1)]),
    ]:
        assert same_bits(norms(values, count), form.array(expected)).all(), values
