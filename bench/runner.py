"""The host runner: `python -m bench.runner`.

It times `saxpy` beside NumPy, and scalar kernels beside the same function on vectors of eight.
"""

import argparse
from collections.abc import Sequence

import numpy as np

import clcforge
from bench.timing import least_times
from tools import pages
from tools.options import add_small

SAXPY = """
kernel void saxpy(global float *y, global const float *x, float a) {
  size_t i = get_global_id(0);
  y[i] = a * x[i] + y[i];
}
"""
PAIR = """
kernel void scalar(global {T} *y, global const {T} *x, int n) {{
  int i = get_global_id(0);
  if (i < n) {{ {T} v = x[i]; y[i] = {formula}; }}
}}
kernel void vector(global {T}8 *y, global const {T}8 *x) {{
  size_t i = get_global_id(0);
  {T}8 v = x[i];
  y[i] = {formula};
}}
"""
FORMULAS = ("sqrt(v)", "exp(v)", "log(v)", "sin(v)", "tanh(v)", "erf(v)", "pow(v, v)")
TYPES = {"float": np.float32, "double": np.float64}
ELEMENTS = 1 << 20
ROUNDS = 30


def saxpy_table(size: int) -> str:
    x, y, scratch = (np.ones(size, np.float32) for _ in range(3))
    a = np.float32(2)
    saxpy = clcforge.Program(SAXPY)["saxpy"]
    contenders = {
        "`Program`": lambda: saxpy((x.size,), None, y, x, a),
        "NumPy, with no temporary": lambda: np.add(y, np.multiply(x, a, out=scratch), out=y),
    }
    times = least_times(list(contenders.values()), ROUNDS)
    rows = [
        [name, f"{seconds * 1e3:.1f} ms", f"{seconds / times[-1]:.2f}"]
        for name, seconds in zip(contenders, times, strict=True)
    ]
    return pages.table(["`saxpy`", "time", "ratio"], rows)


def scalar_row(formula: str, type_: str) -> list[str]:
    program = clcforge.Program(PAIR.format(T=type_, formula=formula))
    x = np.random.default_rng(0).uniform(0.1, 5, ELEMENTS).astype(TYPES[type_])
    y, n = np.empty_like(x), np.int32(ELEMENTS - 3)
    vector, *scalars = least_times(
        [
            lambda: program["vector"](ELEMENTS // 8, None, y, x),
            lambda: program["scalar"](ELEMENTS, None, y, x, n),
            lambda: program["scalar"](ELEMENTS, 256, y, x, n),
        ],
        ROUNDS,
    )
    ratios = (f"{each / vector:.2f}" for each in scalars)
    return [f"`{formula}`", type_, f"{vector * 1e3:.2f} ms", *ratios]


def scalar_table(formulas: Sequence[str]) -> str:
    rows = [scalar_row(formula, type_) for type_ in TYPES for formula in formulas]
    return pages.table(["function", "type", "vector", "scalar / vector", "in groups of 256"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_small(parser)
    small = parser.parse_args().small
    size, formulas = (ELEMENTS, FORMULAS[:1]) if small else (16 * ELEMENTS, FORMULAS)
    pages.publish("runner", f"{saxpy_table(size)}\n\n{scalar_table(formulas)}", is_trial=small)


if __name__ == "__main__":
    main()
