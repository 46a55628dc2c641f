"""Compiling with another library, and the size of the code."""

import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bench.math.cases import Figure
from clcforge import Error, elf, tools
from tools import peers

_AMD_INSTRUCTION = re.compile(r"^\t(?:s|v|ds|flat|global|scratch|buffer)_\w+", re.MULTILINE)
_SASS_BYTES = 16
_SASS_NOP = 0x918  # in an instruction's low 12 bits


def _run(command: Sequence[str | Path], given: str = "") -> str:
    done = subprocess.run(command, input=given, capture_output=True, text=True)
    if done.returncode:
        raise Error(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout or done.stderr


def _clang(flags: Sequence[str], libraries: Sequence[Path]) -> list[str]:
    command = [*tools.clang().command, "-x", "cl", "-", "-O3", "-nogpulib", *flags]
    for library in libraries:
        command += ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(library)]
    return command


def with_peer(source: str, flags: Sequence[str], libraries: Sequence[Path]) -> str:
    return _run([*_clang(flags, libraries), "-S", "-o", "-"], source)


def code_object(source: str, flags: Sequence[str], libraries: Sequence[Path]) -> bytes:
    with tempfile.NamedTemporaryFile() as file:
        _run([*_clang(flags, libraries), "-o", file.name], source)
        return Path(file.name).read_bytes()


def count_amdgcn(listing: str) -> Figure:
    def stated(field: str) -> str:
        return str(re.findall(rf"\.{field}: +(\d+)", listing)[0])

    count = len(_AMD_INSTRUCTION.findall(listing))
    return _figure(count, stated("vgpr_count"), stated("private_segment_fixed_size"))


def _figure(count: int, registers: str, scratch: str) -> Figure:
    return Figure(
        count, f"{registers} r" + (f", {scratch} B" if int(scratch) else ""), int(registers)
    )


def assemble(listing: str, cpu: str, cubin: Path) -> str:
    """Writes the cubin, and gives ptxas's report."""
    source = cubin.with_suffix(".ptx")
    source.write_text(listing)
    return _run([peers.cuda("bin/ptxas"), "-v", f"-arch={cpu}", source, "-o", cubin])


def cubin(listing: str, cpu: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        assemble(listing, cpu, Path(folder, "kernel.cubin"))
        return Path(folder, "kernel.cubin").read_bytes()


def count_sass(listing: str, cpu: str) -> Figure:
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder) / "kernel.cubin"
        report = assemble(listing, cpu, cubin)
        sections = elf.sections(cubin.read_bytes())
    # ptxas puts a copy of every callee into the kernel's own section.
    text = next(section.data for section in sections if section.name == ".text.measured")
    count = len(text) // _SASS_BYTES
    while int.from_bytes(text[(count - 1) * _SASS_BYTES :][:2], "little") % 2**12 == _SASS_NOP:
        count -= 1
    stack = max(re.findall(r"(\d+) bytes (?:stack frame|cumulative stack)", report), key=int)
    return _figure(count, re.findall(r"Used (\d+) registers", report)[0], stack)
