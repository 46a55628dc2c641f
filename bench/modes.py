"""The modelled cycles of `--math portable` and `fast`, beside the vendors' default math.

With no name it also writes its parts of docs/performance.md.
"""

import argparse
import sys

from bench.math import modelled, report
from bench.math.__main__ import MEASURES
from bench.math.cases import ON_GPUS, OURS, TYPES
from clcforge import Error, targets
from clcforge.catalog import modes
from tools import pages
from tools.accuracy import functions

_CPUS = ("sm_90", "gfx942")


def _section(math: str, names: list[str]) -> str:
    if math == "fast":
        changed = modes.serving(math, targets.HOST)
        chosen = functions.select(names or filter(changed.__contains__, ON_GPUS), ["float"])
    else:
        chosen = functions.select(names or ON_GPUS, TYPES)
    parts = []
    for cpu in _CPUS:
        libraries = {
            OURS: modelled.our_file(math),
            modelled.vendor_of(cpu): modelled.vendors_file(),
        }
        rows = modelled.measure(cpu, libraries, chosen)
        parts.append(f"{cpu}:\n\n{report.means(MEASURES[cpu], rows)}")
        print(f"{math}, {parts[-1]}\n\n{report.details(MEASURES[cpu], rows)}\n", flush=True)
    return "\n\n".join(parts)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.modes", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="builtins, such as `sin`")
    names = parser.parse_args().names
    try:
        for math in ("portable", "fast"):
            text = _section(math, names)
            if not names:
                pages.replace_section(pages.PERFORMANCE, f"bench.modes.{math}", text)
    except Error as failure:
        return failure.report()
    return 0


if __name__ == "__main__":
    sys.exit(main())
