"""Measures the built libraries' math functions against their peers.

With no name and no option it measures everything, and rewrites its part of docs/performance.md.
`--extended` alone does so for the functions that OpenCL lacks, which are modelled and not timed.
"""

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from tqdm import tqdm

from bench.math import gpu, host, modelled, report
from bench.math.cases import EXTENDED, ON_GPUS, RANGES, TYPES, Row, Rows
from bench.math.report import Measure
from clcforge import Error
from tools import pages
from tools.accuracy import functions, native
from tools.accuracy.functions import Function


def _each_alone(
    measure: Callable[[Function, bool], Row], chosen: Sequence[Function], with_peers: bool
) -> Rows:
    return {each: measure(each, with_peers) for each in tqdm(chosen, leave=False, disable=None)}


_MODELLED = {
    "sm_90": Measure(
        "sm_90, modelled cycles",
        "The vendor's names go through clang with Triton's modes, once with our file and once with"
        " the vendor's. libclc is compared with our OpenCL names.",
        partial(modelled.beside_peers, "sm_90", opencl=True),
        digits=1,
    ),
    "sm_90-subnormals": Measure(
        "sm_90 without flushing, modelled cycles",
        "Here `__CUDA_FTZ` is off, as in nvcc and clang.",
        partial(modelled.beside_peers, "sm_90", flushes=False),
        digits=1,
    ),
    "sm_89": Measure(
        "sm_89, modelled cycles",
        "In double, little counts here but the number of 64-bit operations.",
        partial(modelled.beside_peers, "sm_89"),
        digits=1,
    ),
    "gfx942": Measure(
        "gfx942, modelled cycles",
        "The unit is four cycles, which a simple instruction takes for a wave.",
        partial(modelled.beside_peers, "gfx942", opencl=True),
        digits=1,
    ),
}
MEASURES = _MODELLED | {
    "host": Measure(
        "Host nanoseconds an element",
        f"One core of {pages.processor()} loops over {host.ELEMENTS} elements in"
        f" {native.vector_unit().bits}-bit vectors, and the best of interleaved rounds counts."
        " Arguments are uniform in the ranges of `bench/math/cases.py`. The peers are shared"
        " libraries, so they are called. Ours is timed both inlined, as in any kernel, and called"
        " from the peers' own loop. Where SLEEF has no 3.5-ulp version, its accurate one stands in."
        " The second table compares ours with the fastest peer of each function, whatever that"
        " peer's error. There, more is better.",
        partial(_each_alone, host.measure),
        digits=2,
    ),
    "gpu": Measure(
        "NVIDIA picoseconds a call",
        "A million threads each sum 256 calls, on the ranges that the host is timed on.",
        partial(_each_alone, gpu.measure),
        digits=2,
    ),
}
_NO_GPU = "The benchmark also times PTX where it finds an NVIDIA GPU and CuPy. This run had none."


def _publish(name: str, results: list[tuple[Measure, Rows]], *notes: str) -> None:
    summaries = [*(report.section(*each) for each in results), *notes]
    details = (report.reference(*each) for each in results)
    pages.publish_with_details(name, "\n\n".join(summaries), "\n\n".join(details))


def _write(results: list[tuple[Measure, Rows]]) -> None:
    plotted = [each for each in results if each[0] in (MEASURES["sm_90"], MEASURES["gfx942"])]
    report.plot(plotted, pages.DOCS / "math-performance.svg")
    _publish("bench.math", results, *([] if gpu.is_present() else [_NO_GPU]))


def _write_extended(results: list[tuple[Measure, Rows]]) -> None:
    _publish("bench.math.extended", [(replace(each, method=""), rows) for each, rows in results])


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.math", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="builtins, such as `sin`")
    parser.add_argument("--type", action="append", choices=TYPES, help="default: both")
    parser.add_argument("--measure", action="append", choices=MEASURES, help="default: all")
    parser.add_argument("--no-peers", action="store_true", help="measure our library alone")
    parser.add_argument("--extended", action="store_true", help="the functions that OpenCL lacks")
    options = parser.parse_args()
    usual = [name for name in MEASURES if name != "gpu" or gpu.is_present()]
    write = _write
    if options.extended:
        usual, write = ["sm_90", "gfx942"], _write_extended
    results: list[tuple[Measure, Rows]] = []
    try:
        for name in options.measure or usual:
            names = EXTENDED if options.extended else ON_GPUS if name in _MODELLED else RANGES
            chosen = functions.select(options.names or names, options.type or TYPES)
            measure = MEASURES[name]
            rows = measure.run(chosen, not options.no_peers)
            results.append((measure, rows))
            print(f"{measure.title}\n\n{report.details(measure, rows)}\n", flush=True)
            if len(options.names) != 1 and not options.no_peers:
                print(f"{report.summary(measure, rows)}\n", flush=True)
        if not (options.names or options.type or options.measure or options.no_peers):
            write(results)
    except Error as failure:
        return failure.report()
    return 0


if __name__ == "__main__":
    sys.exit(main())
