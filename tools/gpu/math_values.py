"""Each math function on its special values and on samples, against MPFR."""

import math
import re
from collections.abc import Sequence

import gmpy2
import numpy as np

from tools.accuracy import inputs, loops, simulated
from tools.accuracy.formats import Array, Number
from tools.accuracy.functions import Function, results_of
from tools.accuracy.references import AnyOf, is_prescribed, true_values
from tools.gpu.plan import Plan
from tools.gpu.run import Entry
from tools.harness import dtype

_ANY = (0, 0.0, math.inf)


def add(plan: Plan, functions: Sequence[Function], samples: int) -> list[Function]:
    """Gives the functions again, each with the bound that holds for its PTX."""
    bounded = []
    for form in dict.fromkeys(each.form for each in functions):
        module = f"math_{form.name}"
        chosen = {
            each: loops.loop(each, 1)._replace(name=f"of_{each.name}")
            for each in functions
            if each.form == form
        }
        ptx = plan.add_module(module, "".join(each.kernel() for each in chosen.values())).decode()
        bodies = dict(re.findall(r"\.entry (\w+)(.*?)\n}", ptx, re.DOTALL))
        for function, loop in chosen.items():
            if ".approx" in bodies[loop.name]:
                function = simulated.over_approximations(function, plan.cpu)
            bounded.append(function)
            given = _arguments(function, samples)
            bound = 0 if function.is_exact else function.bound
            details = {"name": str(function), "module": module, "bound": bound}
            plan.add_loop("math", loop, given, _expected(function, given), **details)
    return bounded


def _arguments(function: Function, count: int) -> list[Array]:
    """Takes as many edges as samples, where there are so many."""
    edges = inputs.edges(function)
    kept = np.random.default_rng(0).permutation(len(edges[0]))[:count]
    pairs = zip(edges, inputs.samples(function, count), strict=True)
    return [np.concatenate([edge[kept], drawn[:count]]) for edge, drawn in pairs]


def _expected(function: Function, given: Sequence[Array]) -> list[Entry]:
    rows = []
    for arguments in zip(*(each.tolist() for each in given), strict=True):
        true = true_values(function.name, function.form, arguments)
        rows.append([_allowed(function, arguments, each) for each in true])
    expected = []
    for type_, column in zip(
        results_of(function.signature()), zip(*rows, strict=True), strict=True
    ):
        want, rest, unit = zip(*column, strict=True)
        fields = {"rest": np.array(rest, np.float32), "unit": np.array(unit)}
        expected.append({"want": np.array(want, dtype(type_)), **fields})
    return expected


def _allowed(
    function: Function, arguments: Sequence[float], true: Number
) -> tuple[float, float, float]:
    """The rounded result, what the true one has beyond it in ulp, and the ulp."""
    form = function.form
    if isinstance(true, AnyOf):
        choices = {_allowed(function, arguments, each) for each in true}
        return choices.pop() if len(choices) == 1 and all(true) else _ANY
    if isinstance(true, int):
        return true, 0.0, 0.0
    rounded = form.rounded(true)
    if function.is_exact or not gmpy2.is_regular(true) or is_prescribed(function.name, arguments):
        return rounded, 0.0, 0.0
    floor = float(function.ulp_floor(arguments))
    unit = form.unit(true if abs(true) > floor else gmpy2.mpfr(floor))
    with gmpy2.context(precision=true.precision):
        to_overflow = (gmpy2.mpfr(2) ** form.limit - abs(true)) / unit
        if abs(to_overflow) <= function.bound + 1:  # a number and infinity may both be right
            return _ANY
        if to_overflow < 0:
            return rounded, 0.0, 0.0
        return rounded, float((true - rounded) / unit), float(unit)
