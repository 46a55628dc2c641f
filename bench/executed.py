"""What an element-wise kernel costs on the path that runs, in the simulator.

Each kernel takes `out`, an array for each of `INPUTS`, and `n`. The cost of one that only adds its
inputs, less those additions, is taken off. That leaves the arithmetic, with no loads or store.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from clcforge import Error
from tools.accuracy.formats import Array
from tools.gpus import Gpu
from tools.simulator import cycles
from tools.simulator.program import MachineCode

PER_THREAD, WAVES_IN_GROUP = 4, 4
INPUTS = "xyzw"
_THREADS = 4096
_SHARED_BYTES = 1024  # Triton's reductions take theirs from the launch
_ADDITION = re.compile(r"[FD]ADD|v_(pk_)?add_f")

Range = tuple[float, float]


class Kernel(NamedTuple):
    program: MachineCode
    name: str


class Cost(NamedTuple):
    """What a kernel costs for each element."""

    cycles: float  # when each lane has its own arguments
    agreeing: float  # the cycles when those of a wave are the same, so that no lanes diverge
    instructions: float
    pipe: str  # the busiest
    registers: int
    stack_bytes: int
    results: Array


def sum_of(count: int) -> str:
    return " + ".join(INPUTS[:count])


def _inputs(ranges: Sequence[Range], dtype: np.dtype[np.generic], alike: int) -> list[Array]:
    random, shape = np.random.default_rng(0), (_THREADS // alike, PER_THREAD)
    return [random.uniform(*each, shape).repeat(alike, axis=0).astype(dtype) for each in ranges]


def _run(kernel: Kernel, gpu: Gpu, inputs: Sequence[Array]) -> tuple[Counter[str], Array]:
    out = np.zeros_like(inputs[0])
    given: list[object] = [out, *inputs, *[None] * (len(INPUTS) - len(inputs)), np.int32(out.size)]
    given += [None] * (len(kernel.program.parameters(kernel.name)) - len(given))  # Triton's own
    launch = kernel.program[kernel.name]
    launch(_THREADS, WAVES_IN_GROUP * gpu.width, *given, shared_bytes=_SHARED_BYTES)
    return kernel.program.issued, out


def cost(
    kernel: Kernel, summing: Kernel, cpu: str, dtype: np.dtype[np.generic], ranges: Sequence[Range]
) -> Cost:
    gpu = Gpu(cpu)
    apart, alike = (_inputs(ranges, dtype, each) for each in (1, gpu.width))
    frame = {m: n for m, n in _run(summing, gpu, apart)[0].items() if not _ADDITION.match(m)}

    def net(issued: Counter[str]) -> Mapping[str, float]:
        issued.subtract(frame)
        elements = _THREADS // gpu.width * PER_THREAD
        return cycles.loads({mnemonic: n / elements for mnemonic, n in issued.items()}, cpu)

    issued, results = _run(kernel, gpu, apart)
    diverging, agreeing = net(issued), net(_run(kernel, gpu, alike)[0])
    pipe, usage = cycles.busiest(diverging, cpu), kernel.program.usage(kernel.name)
    figures = (diverging[pipe], agreeing[cycles.busiest(agreeing, cpu)], diverging[cycles.ISSUE])
    return Cost(*figures, pipe, *usage, results)


def check_alike(name: str, costs: Mapping[str, Cost], tolerance: float) -> None:
    """Cycles mean nothing if the libraries, or the simulator, computed different things."""
    (first, expected), *others = (
        (label, each.results.astype(float)) for label, each in costs.items()
    )
    for label, results in others:
        if not (expected.any() and np.allclose(results, expected, tolerance, tolerance, True)):
            raise Error(f"{name} gives other results with {label} than with {first}")
