"""The error of whole activations over every bf16, with and without `--math fast`.

`python -m tools.activations` writes its part of docs/math.md.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from clcforge.catalog.types import Type
from tools import pages
from tools.accuracy.formats import BF16, Array
from tools.harness import Calls, Loop, Operand
from tools.simulator import floats

GPUS = ("sm_90", "gfx942")
_TAIL = -1  # below this, some of the formulas cancel
_LARGEST = 2.0**40  # the cube in one formula overflows in float from about here


def _sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


# Each as a model writes it, and then in a form that does not cancel.
_ACTIVATIONS: Mapping[str, tuple[str, Callable[[Array], Array]]] = {
    "SiLU": ("x / (1 + exp(-x))", lambda x: x * _sigmoid(x)),
    "GELU": (
        "0.5f * x * (1 + erf(x * M_SQRT1_2_F))",
        lambda x: x / 2 * np.vectorize(math.erfc)(-x / math.sqrt(2)),
    ),
    "GELU by tanh": (
        "0.5f * x * (1 + tanh(0.79788456f * (x + 0.044715f * x * x * x)))",
        lambda x: x * _sigmoid(2 * 0.79788456 * (x + 0.044715 * x**3)),
    ),
    "Mish": ("x * tanh(log1p(exp(x)))", lambda x: x * np.tanh(np.logaddexp(0, x))),
}


class Errors(NamedTuple):
    steps: float  # the most from the true value, in ulp of bf16, outside the tail
    in_tail: float  # the most there, as a share of |x|
    steps_in_tail: float


def errors(gpu: str, options: Sequence[str]) -> dict[str, Errors]:
    """Measures the float result, rounded to bf16, at every end of the hardware's errors."""
    every = (np.arange(2**16, dtype=np.uint32) << 16).view(np.float32)
    x = every[(abs(every) < _LARGEST) & (abs(every) > 1 / _LARGEST)]
    operands = (Operand.of(Type("float")), Operand.of(Type("float"), is_output=True))
    loops = {
        name: Loop(f"loop{n}", operands, f"float x = {{0}}; {{1}} = {text};")
        for n, (name, (text, _)) in enumerate(_ACTIVATIONS.items())
    }
    calls, found = Calls(loops.values(), options, gpu), {}
    for name, loop in loops.items():
        with np.errstate(all="ignore"):
            true = _ACTIVATIONS[name][1](x.astype(float))
        results = np.array([calls.run(loop, x, errors=each)[0] for each in calls.code.errors])
        error = abs(results.astype(floats.BF16).astype(float) - true).max(axis=0)
        steps, is_tail = error / BF16.ulp(true), x < _TAIL
        is_seen = is_tail & (abs(true) > 1 / _LARGEST)
        found[name] = Errors(
            steps[~is_tail].max(), (error / abs(x))[is_tail].max(), steps[is_seen].max()
        )
    return found


def main() -> None:
    rows = [
        [name, gpu, mode, f"{each.steps:.2f}", f"{each.in_tail:.1e}", f"{each.steps_in_tail:.3g}"]
        for gpu in GPUS
        for mode, options in (("none", []), ("`fast`", ["--math=fast"]))
        for name, each in errors(gpu, options).items()
    ]
    header = [
        "activation",
        "GPU",
        "mode",
        f"ulp from {_TAIL} up",
        "error below, over -x",
        "ulp below",
    ]
    text = pages.table(header, sorted(rows, key=lambda row: row[0]))
    print(text)
    pages.replace_section(pages.DOCS / "math.md", "tools.activations", text)


if __name__ == "__main__":
    main()
