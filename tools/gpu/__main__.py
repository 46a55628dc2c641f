"""Writes a folder whose run.py checks and measures our PTX on any machine with an NVIDIA GPU."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from clcforge import Error
from clcforge.targets import NVPTX64
from tools import peers
from tools.accuracy.functions import select
from tools.gpu import execution, families, math_values, same_bits, sweeps, timing
from tools.gpu.plan import Plan

_SAMPLES = 1000


def pack(folder: Path, cpu: str, names: Sequence[str] = (), samples: int = _SAMPLES) -> None:
    """`names` are math functions. With none, it takes them all."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Error(f"{folder} exists, and is not an empty folder")
    functions, plan = select(dict.fromkeys(names)), Plan(cpu)
    libdevice = peers.cuda("nvvm/libdevice/libdevice.10.bc")
    folder.mkdir(parents=True, exist_ok=True)
    execution.add_builtins(plan)
    execution.add_loading(plan)
    families.add(plan)
    sweeps.add_floats(plan, math_values.add(plan, functions, samples))
    same_bits.add(plan, names, samples)
    sweeps.add_instructions(plan)
    timing.add(plan, functions, libdevice)
    plan.write(folder)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.gpu", description=__doc__)
    parser.add_argument("command", choices=["pack"])
    parser.add_argument("folder", type=Path, help="a new or empty one")
    parser.add_argument(
        "--cpu", default=NVPTX64.default_cpu, help="this card or an older one (%(default)s)"
    )
    parser.add_argument("--math", nargs="+", default=[], metavar="NAME", help="only these of math")
    options = parser.parse_args()
    try:
        pack(options.folder, options.cpu, options.math)
    except (Error, OSError) as failure:
        sys.exit(f"error: {failure}")
    size = sum(each.stat().st_size for each in options.folder.rglob("*")) / 1e6
    print(f"wrote {size:.0f} MB: copy {options.folder} to the GPU's machine, and run its run.py")


if __name__ == "__main__":
    main()
