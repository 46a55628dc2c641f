"""Run piglit's OpenCL program tests on the host, or as a GPU's code in the simulator."""

import argparse
import functools
import os
import sys
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tqdm import tqdm

from tools.gpus import Gpu
from tools.piglit import reader, runner, simulated
from tools.piglit.runner import CORRECTED, FAILED, PASSED, SKIPPED, Result


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.piglit", description=__doc__)
    parser.add_argument("names", nargs="*", help="run the files whose path holds one of these")
    parser.add_argument("--root", type=Path, default=reader.installed(), help="piglit's folder")
    parser.add_argument("--gpu", type=Gpu, help="such as sm_90 or gfx1100")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args(arguments)
    if options.root is None:
        parser.error("piglit is not installed: install the package, or name its folder with --root")
    paths = [
        path
        for path in reader.files(options.root)
        if any(name in str(path.relative_to(options.root)) for name in options.names or [""])
    ]
    if not paths:
        parser.error(f"no program test under {options.root} matches")
    run = functools.partial(simulated.run_file, options.gpu) if options.gpu else runner.run_file
    with ThreadPoolExecutor(max(options.jobs, 1)) as pool:
        by_file = tqdm(pool.map(run, paths), total=len(paths), disable=None)
        results = [result for each in by_file for result in each]
    print(report(results))
    return int(any(result.status == FAILED for result in results))


def report(results: Sequence[Result]) -> str:
    lines = [f"FAILED {r.path.name}: {r.name}: {r.reason}" for r in results if r.status == FAILED]
    for status, title in ((SKIPPED, "skipped"), (CORRECTED, "contradict the specification")):
        reasons = Counter(
            line for each in results if each.status == status for line in each.reason.splitlines()
        )
        lines += [f"{count} {title}: {reason}" for reason, count in reasons.items()]
    counts = Counter(result.status for result in results)
    lines.append(
        f"{len(results)} tests in {len({result.path for result in results})} files:"
        f" {counts[PASSED]} passed, {counts[CORRECTED]} passed with the specification's value,"
        f" {counts[SKIPPED]} skipped, {counts[FAILED]} failed"
    )
    return "\n".join(lines)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
