"""The error of the built libraries' math functions. docs/testing.md gives the method."""

import argparse
import sys
from pathlib import Path

from clcforge import Error
from clcforge.catalog import modes
from clcforge.targets import HOST, SAME_BITS
from tools import gpus, pages
from tools.accuracy import functions, loops, report, simulated, sweep
from tools.accuracy.formats import FORMATS
from tools.accuracy.measure import measure
from tools.accuracy.records import Store
from tools.options import positive

_RESULTS = pages.DOCS.parent / "build" / "accuracy"


def _measure(options: argparse.Namespace) -> bool:
    all_hold = True
    chosen = functions.select(options.names, options.type)
    if not chosen:
        raise Error("these builtins have none of these types")
    if options.math and options.target != HOST.name:
        raise Error("--math gives the same bits everywhere, so it is measured on the host")
    for function in chosen:
        if options.target == HOST.name:
            loop = loops.on_host(function, math=options.math)
            verdict = measure(function, loop, options.count, options.seed)
        else:
            code = simulated.compiled([function], options.target)
            on_gpu = simulated.Simulated(function, options.target, code)
            function, verdict = on_gpu.function, on_gpu.measure(options.count, options.seed)
        in_mode = modes.bounds(function.builtin, options.math).get(function.form.name, 0)
        bound = in_mode if options.math else function.bound
        holds = verdict.holds(bound)
        all_hold &= holds
        mark = "ok  " if holds else "FAIL"
        print(f"{mark} {function!s:18} bound {bound:<5g} {verdict}", flush=True)
    return all_hold


def _sweep(options: argparse.Namespace) -> bool:
    chosen = [*options.target, *options.math]
    tasks = sweep.tasks(options.names, options.type, chosen, options.count)
    if not tasks:
        raise Error("these names, types and targets leave nothing to sweep")
    return sweep.sweep(tasks, Store(options.results), options.jobs, options.again)


def _report(options: argparse.Namespace) -> bool:
    report.write(Store(options.results), pages.ERRORS)
    return True


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tools.accuracy", description=__doc__)
    commands = parser.add_subparsers(required=True)
    quick = commands.add_parser("measure", help="the worst error over edges and samples")
    long = commands.add_parser("sweep", help="every float, and 10^7 samples of the rest")
    page = commands.add_parser("report", help="write the results into docs/reference/errors.md")
    for command, run in ((quick, _measure), (long, _sweep), (page, _report)):
        command.set_defaults(run=run)
    for command in (quick, long):
        command.add_argument("names", nargs="*", metavar="NAME", help="default: every builtin")
        command.add_argument("--type", action="append", choices=FORMATS, help="default: all")
    for command in (long, page):
        command.add_argument(
            "--results", type=Path, default=_RESULTS, metavar="DIR", help="default: build/accuracy"
        )
    quick.add_argument("--count", type=positive, default=100_000, help="samples (%(default)s)")
    quick.add_argument("--seed", type=positive, default=0, help="for other samples")
    quick.add_argument(
        "--target",
        choices=[*sweep.TARGETS, *gpus.FURTHER],
        default=HOST.name,
        help="a GPU's machine code runs in the simulator",
    )
    quick.add_argument("--math", choices=SAME_BITS, help="under this mode")
    long.add_argument(
        "--target",
        action="append",
        choices=sweep.TARGETS,
        default=[],
        help="default: all, unless --math is given",
    )
    long.add_argument(
        "--math",
        action="append",
        choices=SAME_BITS,
        default=[],
        help="the host, under this mode",
    )
    long.add_argument("--count", type=positive, help="only so many samples, of floats too")
    long.add_argument("-j", "--jobs", type=positive, help="default: one for each core")
    long.add_argument("--again", action="store_true", help="also redo what has not changed")
    return parser


def main() -> int:
    options = _parser().parse_args()
    try:
        return 0 if options.run(options) else 1
    except (Error, OSError) as failure:
        print(f"error: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
