"""Outside tools, and running commands."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from clcforge import Error, paths

ROOT = Path(__file__).resolve().parents[2]


def missing(reason):
    """Skips on a user's machine. CI installs every tool, so there a skip would hide a test."""
    if os.environ.get("CLCFORGE_REQUIRE_TOOLS"):
        pytest.fail(reason)
    pytest.skip(reason)


def need(program):
    return shutil.which(program) or missing(f"{program} is not installed")


def need_peer(find, *arguments):
    """Gives what `find` finds of another library, which clang must then compile against."""
    need("clang-22")  # The one in ziglang's wheel lacks OpenCL's headers.
    try:
        return find(*arguments)
    except Error as failure:
        missing(str(failure))


def clang_of(kind):
    if kind == "system":
        return need("clang-22")
    found = importlib.util.find_spec("ziglang") or missing("ziglang is not installed")
    return Path(found.origin).with_name("zig")


def run(*command, **settings):
    """Runs a command that must succeed, and gives what it printed."""
    done = subprocess.run([*map(str, command)], capture_output=True, **settings)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")[-4000:]
    return done.stdout.decode(errors="replace")


def clcforge_command(*arguments, env=None, **settings):
    """Runs the command line, whatever its exit status. Output is text unless `text=False`."""
    return subprocess.run(
        [sys.executable, "-m", "clcforge", *map(str, arguments)],
        capture_output=True,
        env={**paths.python_environment(), **(env or {})},
        **{"text": True, **settings},
    )


def ptxas(ptx, folder, cpu="sm_80", *options, for_opencl=False):
    """Assembles PTX with NVIDIA's assembler, and gives the path of the cubin."""
    if not for_opencl:  # ptxas takes these, and CUDA's driver does not
        refused = re.findall(rb"\.ptr\s*\.(?:shared|const|local)\b.*", ptx)
        assert not refused, f"CUDA's driver cannot give these parameters: {refused}"
    (folder / "kernel.ptx").write_bytes(ptx)
    run(
        need("ptxas"),
        f"-arch={cpu}",
        *options,
        folder / "kernel.ptx",
        "-o",
        folder / "kernel.cubin",
    )
    return folder / "kernel.cubin"


def disassemble(code_object, folder):
    (folder / "kernel.hsaco").write_bytes(code_object)
    return run(need("llvm-objdump-22"), "-d", folder / "kernel.hsaco")
