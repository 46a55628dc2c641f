"""Source to SPIR-V beside clang with LLVM's back end, and how it grows: `python -m bench.spirv`."""

import argparse
import functools
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator

from bench.link import KERNEL, cached_bytecode
from bench.timing import least_times
from clcforge.backends.spirv import writer
from clcforge.ir.module import Module
from tools import pages
from tools.options import add_small

_CLANG = ("clang-22", "--target=spirv64", "-O2", "-x", "cl", "-c", "-", "-o", "-")
_CLCFORGE = (sys.executable, "-m", "clcforge", "cc", "--target=spirv64", "-", "-o", "-")


def _row(what: str, first: Callable[[], object], second: Callable[[], object], n: int) -> list[str]:
    ours, other = least_times([first, second], n)
    return [what, f"{ours * 1e3:.1f} ms", f"{other * 1e3:.1f} ms", f"{ours / other:.3g}"]


def _writing(count: int) -> Callable[[], object]:
    lines = ["define spir_kernel void @k(i32 %x0, ptr addrspace(1) %p) {"]
    for n in range(count // 2):
        lines += [f"  %x{n + 1} = add i32 %x{n}, {n}", f"  store i32 %x{n}, ptr addrspace(1) %p"]
    text = "\n".join([*lines, "  ret void", "}"])
    return lambda: writer.write(Module.parse(text))


def _process(*command: str) -> Callable[[], object]:
    return functools.partial(
        subprocess.run, command, input=KERNEL.encode(), capture_output=True, check=True
    )


def _rows(repeats: int, size: int) -> Iterator[list[str]]:
    ours = _process(*_CLCFORGE)
    yield _row("`clcforge cc` / clang, source to `.spv`", ours, _process(*_CLANG), repeats)
    what = f"writing {10 * size:,} / {size:,} instructions"
    yield _row(what, _writing(10 * size), _writing(size), 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=12)
    add_small(parser)
    arguments = parser.parse_args()
    if not shutil.which(_CLANG[0]):
        sys.exit("error: this needs Debian's clang-22")
    with cached_bytecode():
        rows = list(_rows(1, 50) if arguments.small else _rows(arguments.repeats, 5000))
    table = pages.table(["first / second", "first", "second", "ratio"], rows)
    pages.publish("spirv", table, is_trial=arguments.small)


if __name__ == "__main__":
    main()
