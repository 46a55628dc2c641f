"""The vector unit's operations, apart from the encodings that bring them their operands."""

import re
from typing import NamedTuple

import numpy as np

from tools.accuracy.formats import Array
from tools.simulator import floats, integers
from tools.simulator.amd.machine import MODE, TYPES, Machine
from tools.simulator.amd.syntax import Statement
from tools.simulator.errors import Stop
from tools.simulator.floats import Rounding
from tools.simulator.integers import Dtype
from tools.simulator.meanings import Meaning, evaluate
from tools.simulator.table import expand

MASK = np.dtype(bool)  # of an operand that has one bit for each lane
_DX10_CLAMP = 1 << 8  # a bit of MODE, which gfx12 no longer has


class Operation(NamedTuple):
    meaning: Meaning
    results: list[Dtype]
    sources: list[Dtype]  # the last stands for any more
    accumulates: bool  # its destination is also its last source
    saturates: bool  # `clamp` limits its integer result
    is_bitwise: bool  # subnormal floats pass in any mode

    def source_type(self, n: int) -> Dtype:
        return self.sources[min(n, len(self.sources) - 1)]


OPERATIONS: dict[str, Operation] = {}  # by name, less `v_`


def define(
    names: str,
    meaning: Meaning,
    types: str = "d <- s",
    *,
    accumulates: bool = False,
    saturates: bool = False,
    is_bitwise: bool = False,
) -> None:
    """In `types`, `d` and `s` are the first and the last type in the name."""
    for name in expand(names):
        named = [TYPES[each] for each in re.findall(r"_([biuf](?:8|16|32|64))(?=_|$)", name)]
        known = {**TYPES, "d": named[0], "s": named[-1], "mask": MASK}
        results, sources = ([known[each] for each in side.split()] for side in types.split("<-"))
        OPERATIONS[name] = Operation(meaning, results, sources, accumulates, saturates, is_bitwise)


def perform(
    machine: Machine, statement: Statement, operation: Operation, sources: list[Array]
) -> list[Array]:
    """Computes under the wave's mode, and with the statement's modifiers of the result."""
    dtype, clamps = operation.results[0], "clamp" in statement.modifiers
    if not operation.is_bitwise:
        sources = [_as_input(machine, each) for each in sources]
    if clamps and dtype.kind != "f":
        if not operation.saturates:
            raise Stop("unknown modifier 'clamp'")
        sources = [each.astype(np.int64) for each in sources]
    mode = machine.float_mode(dtype) if dtype.kind == "f" else None
    rounding = mode.rounding if mode else Rounding.NEAREST
    found = evaluate(operation.meaning, sources, dtype, rounding, machine.launch.options.errors)
    result, *others = found if isinstance(found, tuple) else [found]
    if clamps and not mode:
        result = integers.saturated(result, dtype)
    result = result.astype(dtype, copy=False)
    if mode and mode.flushes_results and not operation.is_bitwise:
        result = floats.flushed(result)
    if mode and clamps:
        keeps_nan = machine.code.generation < 12 and not machine.shared_value(MODE) & _DX10_CLAMP
        result = np.where(np.isnan(result) & keeps_nan, result, floats.clamped(result))
    return [result, *others]


def _as_input(machine: Machine, value: Array) -> Array:
    flushes = floats.is_float(value) and machine.float_mode(value.dtype).flushes_inputs
    return floats.flushed(value) if flushes else value
