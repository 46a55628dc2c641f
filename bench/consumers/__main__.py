"""Compiles whole Triton and HIP kernels with our libraries and with the vendors'.

It rewrites its part of docs/performance.md.
"""

import argparse
import re
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import geometric_mean, mean
from typing import NamedTuple

import clcforge
from bench.consumers import kernels
from bench.math import instructions, peers
from tools import pages
from tools.consumers import clang, triton_compiler
from tools.consumers.triton_compiler import Compiled

_LIBDEVICE = "nvvm/libdevice/libdevice.10.bc"
_AMD_CPU, _NVIDIA_CPU = "gfx942", instructions.NVIDIA_CPU
_ROUNDS = 3

Compiler = Callable[[str, Path], Mapping[str, Compiled]]  # from a CPU and a library


class Cost(NamedTuple):
    instructions: float
    registers: float
    milliseconds: float


def _triton(cpu: str, library: Path) -> Mapping[str, Compiled]:
    chosen = kernels.in_triton()
    first = chosen[0]._replace(name="warm_up")
    results = triton_compiler.compile_all([first, *chosen], cpu, library)
    return {each.name: results[each.name] for each in chosen}


def _hip(cpu: str, library: Path) -> Mapping[str, Compiled]:
    results = {}
    for name, formula in kernels.FORMULAS.items():
        start = time.perf_counter()
        listing = clang.hip("clang-22", kernels.in_hip(formula), library, cpu)
        results[name] = Compiled(listing, time.perf_counter() - start)
    return results


def _cost(name: str, cpu: str, rounds: list[Compiled]) -> Cost:
    listing, error = rounds[0].listing, rounds[0].error
    if error or re.search(r"@gotpcrel|\.extern \.func", listing):
        raise clcforge.Error(f"{name} for {cpu}: {error or 'a function is undefined'}")
    if cpu == _AMD_CPU:
        figure = instructions.count_amdgcn(listing)
    else:  # Triton asks for sm_90a and its own ptxas's version, and uses nothing of them here
        listing = re.sub(r"\.version .*\n\.target .*", f".version 8.8\n.target {cpu}", listing)
        figure = instructions.count_sass(listing.replace(f".entry {name}(", ".entry measured("))
    return Cost(figure.value, figure.registers or 0, 1000 * min(each.seconds for each in rounds))


def measure(
    compiler: Compiler, cpu: str, libraries: tuple[Path, Path], rounds: int
) -> dict[str, list[Cost]]:
    """For each kernel, its cost with each library. The rounds are interleaved."""
    runs = [[compiler(cpu, each) for each in libraries] for _ in range(rounds)]
    return {
        name: [_cost(name, cpu, [run[side][name] for run in runs]) for side in (0, 1)]
        for name in runs[0][0]
    }


def _cells(ours: Cost, theirs: Cost, is_timed: bool, digits: int = 0) -> list[str]:
    return [
        f"{ours.instructions:.0f} / {theirs.instructions:.0f}",
        f"{ours.instructions / theirs.instructions:.2f}",
        f"{ours.registers:.{digits}f} / {theirs.registers:.{digits}f}",
        *[f"{ours.milliseconds:.0f} / {theirs.milliseconds:.0f}"] * is_timed,
    ]


def _mean(costs: tuple[Cost, ...]) -> Cost:
    counts, registers, times = zip(*costs, strict=True)
    return Cost(geometric_mean(counts), mean(registers), geometric_mean(times))


def _tables(results: Mapping[str, Mapping[str, list[Cost]]], is_timed: bool) -> str:
    columns = ["instructions", "ratio", "registers", *["compile, ms"] * is_timed]
    means, details = [], []
    for consumer, rows in results.items():
        ours, theirs = map(_mean, zip(*rows.values(), strict=True))
        means.append([consumer, str(len(rows)), *_cells(ours, theirs, is_timed, digits=1)])
        details += [[consumer, f"`{n}`", *_cells(a, b, is_timed)] for n, (a, b) in rows.items()]
    return (
        f"{pages.table(['ours / vendor', 'kernels', *columns], means)}\n\n"
        "<details><summary>By kernel</summary>\n\n"
        f"{pages.table(['ours / vendor', 'kernel', *columns], details)}\n\n</details>"
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.consumers", description=__doc__)
    parser.add_argument("--no-times", action="store_true", help="only count, as on a busy machine")
    is_timed = not parser.parse_args().no_times
    rounds = _ROUNDS if is_timed else 1
    try:
        cuda = (clcforge.path("cuda") / _LIBDEVICE, peers.cuda(_LIBDEVICE))
        rocm = (clcforge.path("rocm", over="none") / "amdgcn/bitcode", peers.rocm("ocml").parent)
        results = {
            f"Triton, {_NVIDIA_CPU}": measure(_triton, _NVIDIA_CPU, cuda, rounds),
            f"Triton, {_AMD_CPU}": measure(_triton, _AMD_CPU, rocm, rounds),
            f"HIP, {_AMD_CPU}": measure(_hip, _AMD_CPU, rocm, rounds),
        }
    except clcforge.Error as failure:
        return failure.report()
    pages.publish("consumers", _tables(results, is_timed))
    return 0


if __name__ == "__main__":
    sys.exit(main())
