"""The long checks of `--math correct`. docs/testing.md gives the method."""

import argparse
import sys
from collections.abc import Collection

from clcforge import Error
from clcforge.errors import unknown
from tools.correct import layer, libc, report, samples, sweep
from tools.correct.records import SAMPLED
from tools.options import positive


def _chosen(options: argparse.Namespace, known: Collection[str]) -> list[str]:
    for name in options.names:
        if name not in known:
            raise Error(unknown("function for this check", name, known))
    return list(dict.fromkeys(options.names or known))


def _sweep(options: argparse.Namespace) -> None:
    sweep.sweep(_chosen(options, layer.ONE_ARGUMENT), options.jobs, options.afresh, options.again)


def _libc(options: argparse.Namespace) -> None:
    sweep.compare_with_libc(_chosen(options, libc.ONE_ARGUMENT), options.jobs)


def _sample(options: argparse.Namespace) -> None:
    names = _chosen(options, layer.TWO_ARGUMENTS)
    layer.build()
    for name in names:
        record, faults = samples.sample(name, options.count)
        if faults:
            raise Error(*faults[:10])
        SAMPLED.put(name, record)
        print(f"{name:10} right on {record.count} pairs", flush=True)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tools.correct", description=__doc__)
    commands = parser.add_subparsers(required=True)
    every = commands.add_parser("sweep", help="every float; lists the hard cases that it finds")
    peer = commands.add_parser("libc", help="every float again, beside LLVM libc")
    pairs = commands.add_parser("sample", help="the functions of two arguments")
    for command, run in ((every, _sweep), (peer, _libc), (pairs, _sample)):
        command.set_defaults(run=run)
        command.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    for command in (every, peer):
        command.add_argument("-j", "--jobs", type=positive, help="default: one for each core")
    every.add_argument("--again", action="store_true", help="also redo what has not changed")
    every.add_argument("--afresh", action="store_true", help="first drop the hard cases")
    pairs.add_argument("--count", type=positive, default=2 * 10**7, help="samples (%(default)s)")
    return parser


def main() -> int:
    options = _parser().parse_args()
    try:
        options.run(options)
        report.write()
    except Error as failure:
        return failure.report()
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
