"""How many values of a math function the simulator computes in a second."""

import argparse
import functools
import statistics
import sys

import numpy as np

from bench.math.cases import RANGES, TYPES
from bench.timing import least_times
from clcforge import Error
from tools import gpus, harness, pages
from tools.accuracy import functions, inputs, loops, simulated

_VALUES = 1 << 16


def _rate(function: functions.Function, gpu: str) -> float:
    """Measures on the tests' samples, which send some lanes of every wave down each rare path."""
    run = harness.Runner(simulated.compiled([function], gpu), loops.loop(function, 1))
    given = [np.resize(each, _VALUES) for each in inputs.samples(function, _VALUES)]
    return _VALUES / least_times([functools.partial(run, *given)], rounds=3)[0]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.simulator", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="builtins, such as `sin`")
    try:
        chosen, rows = functions.select(parser.parse_args().names or RANGES, TYPES), []
        for gpu in gpus.MAIN:
            rates = {each: _rate(each, gpu) for each in chosen}
            slowest = min(rates, key=rates.__getitem__)
            figures = (statistics.median(rates.values()), rates[slowest])
            rows.append([gpu, *(f"{round(each, -4):,.0f}" for each in figures), f"`{slowest}`"])
    except Error as failure:
        return failure.report()
    print(pages.table(["code", "median", "least", "which is"], rows))
    return 0


if __name__ == "__main__":
    sys.exit(main())
