"""The linker and the driver beside LLVM's tools with libclc: `python -m bench.link`."""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import clcforge
from bench.timing import least_times
from clcforge import paths
from clcforge.ir import llvm
from clcforge.linker.worker import client
from clcforge.targets import AMDGCN
from tools import pages
from tools.options import add_small

KERNEL = """
kernel void k(global float4 *p, float4 a) {
  size_t i = get_global_id(0);
  p[i] = sin(p[i]) * exp(a) + log(p[i]) + sqrt(a);
}
"""
_CLANG = ("clang-22", f"--target={AMDGCN.triple}", "-mcpu=gfx90a", "-nogpulib", "-O3")
_CLCFORGE = (sys.executable, "-m", "clcforge")
# A small launcher reports the peak, since a child starts with its parent's.
_PEAK = ("/usr/bin/time", "-f", "%M")

Row = tuple[str, str, str, str]


@contextlib.contextmanager
def cached_bytecode() -> Iterator[None]:
    """Lets the processes that we start cache Python's bytecode.

    An installed package has its bytecode, and a checkout may not.
    """
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        yield


def run(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(
        words, check=True, capture_output=True, text=True, env=paths.python_environment()
    ).stderr


def _link(inputs: Sequence[Path | bytes], *options: str) -> Callable[[], bytes]:
    return lambda: clcforge.link(inputs, "amdgcn", "gfx90a", emit="bc", opt=0, options=options)


def _row(what: str, ours: float, other: float, unit: str = "ms") -> Row:
    scale = 1e3 if unit == "ms" else 1
    return what, f"{ours * scale:.1f} {unit}", f"{other * scale:.1f} {unit}", f"{ours / other:.3g}"


def _against_llvm(folder: Path, libclc: Path, repeats: int) -> Iterator[Row]:
    source, bitcode, out = folder / "k.cl", folder / "k.bc", folder / "out"
    source.write_text(KERNEL)
    run(*_CLANG, "-c", "-emit-llvm", source, "-o", bitcode)
    peer = ("llvm-link-22", "--only-needed", bitcode, libclc, "-o", out)
    ours, theirs = least_times([_link([bitcode]), lambda: run(*peer)], repeats * 3)
    yield _row("warm `clcforge.link(opt=0)` / `llvm-link --only-needed`", ours, theirs)
    command = (*_CLCFORGE, "link", bitcode, "--cpu=gfx90a", "-O0", "--emit=bc", "-o", out)
    ours, theirs = least_times([lambda: run(*command), lambda: run(*peer)], repeats)
    yield _row("`clcforge link -O0` / `llvm-link --only-needed`, as processes", ours, theirs)

    loading = (sys.executable, "-c", "import llvmlite.binding, os; os._exit(0)")
    ours, theirs = least_times([lambda: run(*loading), lambda: run(*peer)], repeats)
    yield _row("starting Python and importing llvmlite / the same", ours, theirs)

    commands = [
        (*_CLCFORGE, "cc", source, "--target=amdgcn", "-o", out),
        (*_CLANG, f"--libclc-lib=:{libclc}", source, "-o", out),
    ]
    ours, theirs = least_times([lambda: run(*commands[0]), lambda: run(*commands[1])], repeats)
    yield _row("`clcforge cc` / clang, source to `.hsaco`", ours, theirs)
    peaks = [int(run(*_PEAK, *command).split()[-1]) / 1024 for command in commands]
    yield _row("their largest process", peaks[0], peaks[1], "MB")


def _functions(first: int, count: int) -> bytes:
    body = "\n".join(
        f"define float @f{n}(float %x) {{ %y = call float @_Z3expf(float %x)"
        f" %z = fadd float %y, {n}.0 ret float %z }}"
        for n in range(first, first + count)
    )
    return llvm.assembled(
        f'target triple = "{AMDGCN.triple}"\ndeclare float @_Z3expf(float)\n{body}'
    )


def _scaling(folder: Path, repeats: int, size: int) -> Iterator[Row]:
    cases = {
        f"{2 * size:,} / {size // 5:,} inputs": [
            [_functions(n, 1) for n in range(count)] for count in (2 * size, size // 5)
        ],
        f"{20 * size:,} / {2 * size:,} functions in one input": [
            [_functions(0, count)] for count in (20 * size, 2 * size)
        ],
    }
    for what, sizes in cases.items():
        large, small = least_times([_link(inputs) for inputs in sizes], max(1, repeats // 3))
        yield _row(what, large, small)
        peaks = []
        for inputs in sizes:
            files = [folder / f"{n}.bc" for n in range(len(inputs))]
            for file, data in zip(files, inputs, strict=True):
                file.write_bytes(data)
            command = (*_CLCFORGE, "link", *files, "-O0", "-o", folder / "out.bc")
            peaks.append(int(run(*_PEAK, *command).split()[-1]) / 1024)
        yield _row("their largest process", peaks[0], peaks[1], "MB")


def _large_modules(size: int) -> dict[str, list[str]]:
    steps = "".join(f"%{n + 3} = fadd float %{n + 2}, {n}.0\n" for n in range(998))
    body = f"(float %0) {{\n%2 = call float @_Z3expf(float %0)\n{steps}ret float %1000 }}\n"

    def code(numbers: range) -> str:
        functions = "".join(f"define float @f{n}{body}" for n in numbers)
        return f"declare float @_Z3expf(float)\n{functions}"

    count = 1000 * size
    numbers = ", ".join(f"i32 {n * 7919 % 1_000_003}" for n in range(count))
    return {
        f"{count:,} instructions": [code(range(size))],
        "the same in three inputs": [code(range(first, size, 3)) for first in range(3)],
        f"{count:,} constants": [f"@table = addrspace(1) constant [{count} x i32] [{numbers}]"],
    }


def _large(folder: Path, repeats: int, size: int) -> Iterator[Row]:
    for what, texts in _large_modules(size).items():
        modules = [folder / f"large{n}.bc" for n in range(len(texts))]
        for module, text in zip(modules, texts, strict=True):
            module.write_bytes(llvm.assembled(f'target triple = "{AMDGCN.triple}"\n{text}'))
        ours = (*_CLCFORGE, "link", *modules, "-O0", "-o", folder / "out.bc")
        peer = ("llvm-link-22", *modules, "-o", folder / "out.bc")
        warm, cold, theirs = least_times(
            [_link(modules), partial(run, *ours), partial(run, *peer)], max(1, repeats // 3)
        )
        yield _row(f"{what}: warm `clcforge.link(opt=0)` / `llvm-link`", warm, theirs)
        yield _row("`clcforge link -O0` / `llvm-link`, as processes", cold, theirs)
        peaks = [int(run(*_PEAK, *command).split()[-1]) / 1024 for command in (ours, peer)]
        yield _row("their largest process", peaks[0], peaks[1], "MB")


def _library_size(folder: Path, repeats: int, size: int) -> Iterator[Row]:
    links = []
    for count in (100 * size, 100):
        libraries = folder / str(count) / "lib/amdgcn"
        libraries.mkdir(parents=True)
        text = "\n".join(f"define float @f{n}(float %x) {{ ret float %x }}" for n in range(count))
        for name in ("libopencl", "libspirv"):
            (libraries / f"{name}.bc").write_bytes(llvm.assembled(text))
        caller = b"declare float @f7(float) define ptr @g() { ret ptr @f7 }"
        links.append(_link([caller], f"--sysroot={folder / str(count)}", "--no-device-lib=all"))
        links[-1]()
    time.sleep(2.5)  # a library that has only just changed is hashed for every link
    large, small = least_times(links, repeats * 10)
    yield _row(f"a library of {100 * size:,} / 100 functions", large, small)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--libclc", type=Path, default=Path("/usr/lib/clc/amdgcn-amd-amdhsa.bc"))
    parser.add_argument("--repeats", type=int, default=12)
    add_small(parser)
    arguments = parser.parse_args()
    repeats, size = (1, 5) if arguments.small else (arguments.repeats, 1000)
    needed = ("clang-22", "llvm-link-22", "ld.lld-22", _PEAK[0])
    if not (all(map(shutil.which, needed)) and os.path.exists(arguments.libclc)):
        sys.exit("error: this needs Debian's clang-22, llvm-22, lld-22, libclc-22 and time")
    client.warm_up()
    with tempfile.TemporaryDirectory() as name, cached_bytecode():
        folder = Path(name)
        rows = [
            *_against_llvm(folder, arguments.libclc, repeats),
            *_scaling(folder, repeats, size),
            *_large(folder, repeats, size),
            *_library_size(folder, repeats, size),
        ]
    table = pages.table(["first / second", "first", "second", "ratio"], rows)
    pages.publish("link", table, is_trial=arguments.small)


if __name__ == "__main__":
    main()
