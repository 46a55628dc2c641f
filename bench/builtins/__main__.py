"""Counts the instructions of the builtins that are not transcendental, beside ROCm's.

With no pattern and no option it measures everything, and rewrites its part of docs/performance.md.
"""

import argparse
import functools
import re
import sys
from collections.abc import Mapping, Sequence
from statistics import geometric_mean
from typing import NamedTuple

from bench import rocm
from bench.builtins import counting
from bench.builtins.cases import FAMILIES, SUB_GROUPS, Case
from bench.rocm import Gpu
from clcforge import Error
from tools import pages

_SUB_GROUP_GPUS = (*rocm.GPUS, Gpu("gfx1100", 64))


class Counts(NamedTuple):
    ours: float
    theirs: float

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    def __str__(self) -> str:
        return f"{self.ours:.0f} / {self.theirs:.0f} = {self.ratio:.2f}"


Results = Mapping[Gpu, Mapping[Case, Counts]]


def measure(cases: Sequence[Case], gpu: Gpu, options: tuple[str, ...] = ()) -> dict[Case, Counts]:
    """`options` are for our compiler alone."""
    ours = counting.on_amdgcn(cases, functools.partial(rocm.with_ours, gpu=gpu, options=options))
    theirs = counting.on_amdgcn(cases, functools.partial(rocm.with_rocm, gpu=gpu))
    return {c: Counts(a.value, b.value) for c, a, b in zip(cases, ours, theirs, strict=True)}


def _details(cases: Sequence[Case], results: Results, *, with_nvidia: bool = False) -> str:
    header = ["ours / ROCm's", *map(str, results)]
    rows = [[f"`{c.name}`", *(str(each[c]) for each in results.values())] for c in cases]
    if with_nvidia:
        header.append(f"ours on {counting.NVIDIA_CPU}")
        for row, figure in zip(rows, map(counting.on_nvptx, cases), strict=True):
            row.append(f"{figure.value:.0f} ({figure.note})")
    return pages.table(header, rows)


def _means(families: Mapping[str, Sequence[Case]], results: Results) -> str:
    def cell(ratios: list[float]) -> str:
        return f"{geometric_mean(ratios):.2f} ({max(ratios):.2f})"

    rows = [
        [name, str(len(cases)), *(cell([r[c].ratio for c in cases]) for r in results.values())]
        for name, cases in families.items()
    ]
    return pages.table(["mean ratio (worst)", "cases", *map(str, results)], rows)


def _report(
    families: Mapping[str, Sequence[Case]], gpus: Sequence[Gpu], options: argparse.Namespace
) -> tuple[str, str]:
    cases = [case for each in families.values() for case in each]
    chosen = [gpu for gpu in gpus if gpu.cpu in (options.cpu or [gpu.cpu])]
    overrides = tuple(f"--override={each}" for each in options.override)
    results = {gpu: measure(cases, gpu, overrides) for gpu in chosen}
    with_nvidia = SUB_GROUPS in families and (not options.cpu or counting.NVIDIA_CPU in options.cpu)
    details = _details(cases, results, with_nvidia=with_nvidia)
    means = _means({**families, **({"all of these": cases} if len(families) > 1 else {})}, results)
    return means, details


def _select(patterns: Sequence[str]) -> dict[str, list[Case]]:
    for pattern in patterns:
        if not any(pattern in case.name for cases in FAMILIES.values() for case in cases):
            raise Error(f"no case has '{pattern}' in its name")
    wanted = re.compile("|".join(map(re.escape, patterns)))
    chosen = {name: [c for c in cases if wanted.search(c.name)] for name, cases in FAMILIES.items()}
    return {name: cases for name, cases in chosen.items() if cases}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.builtins", description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="TEXT", help="part of a name, as `reduce`")
    cpus = [*(gpu.cpu for gpu in rocm.GPUS), counting.NVIDIA_CPU]
    parser.add_argument("--cpu", action="append", choices=cpus, help="default: all")
    parser.add_argument(
        "--override", action="append", default=[], metavar="FILE", help="try it on AMD's GPUs"
    )
    options = parser.parse_args()
    try:
        families = _select(options.patterns)
        sub_groups = {SUB_GROUPS: families.pop(SUB_GROUPS)} if SUB_GROUPS in families else {}
        parts = ((families, rocm.GPUS), (sub_groups, _SUB_GROUP_GPUS))
        reports = [_report(each, gpus, options) for each, gpus in parts if each]
    except Error as failure:
        return failure.report()
    means, details = map("\n\n".join, zip(*reports, strict=True))
    print(means, details, sep="\n\n")
    if not (options.patterns or options.cpu or options.override):
        pages.publish_with_details("builtins", means, details)
    return 0


if __name__ == "__main__":
    sys.exit(main())
