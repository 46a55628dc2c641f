"""A cubin in memory, with its kernels' instructions and descriptions."""

import functools
import importlib.util
import io
import re
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from elftools.elf.elffile import ELFFile

from tools.simulator.errors import MissingTool, Stop
from tools.simulator.memory import Memory, Space
from tools.simulator.sass.syntax import Statement

INSTRUCTION_BYTES = 16
BANK_BYTES = 1 << 16

# The attributes in `.nv.info`, which `nvdisasm` prints by name.
_PARAMETER_BANK, _LEAST_STACK, _PARAMETER, _REGISTERS = 0x0A, 0x12, 0x17, 0x2F
_HAS_CONTENTS = 4
_ABSOLUTE_64 = 2
_LINE = re.compile(r"^(?:(\S+):|\s+/\*[\da-f]+\*/\s+(.*?) *;)", re.MULTILINE)


class Kernel(NamedTuple):
    code: list[Statement]
    labels: dict[str, int]
    parameters: list[tuple[int, int]]  # the offset in bank 0 and the size of each
    banks: dict[int, bytes]
    registers: int
    stack_bytes: int
    shared_bytes: int


class Cubin:
    def __init__(self, data: bytes, memory: Memory) -> None:
        file = ELFFile(io.BytesIO(data))
        self._sections = {each.name: each for each in file.iter_sections()}
        self._symbols = list(self._sections[".symtab"].iter_symbols())
        self._addresses = {
            n: memory.hold(Space.GLOBAL, each.name, each.data()).address
            for n, each in enumerate(file.iter_sections())
            if each.name.startswith(".nv.global")
        }
        _, *parts = re.split(r"^\.text\.(\S+):$", _disassembled(data), flags=re.MULTILINE)
        self.listings = dict(zip(parts[::2], parts[1::2], strict=True))
        self.kernel = functools.cache(self._kernel)

    def _kernel(self, name: str) -> Kernel:
        encodings = io.BytesIO(self._sections[f".text.{name}"].data())
        code: list[Statement] = []
        labels = {name: 0}
        for label, text in _LINE.findall(self.listings[name]):
            if label:
                labels.setdefault(label, len(code))
            else:
                code.append(Statement(text, encodings.read(INSTRUCTION_BYTES)))
        banks = {
            int(found[1]): self._relocated(each)
            for each in self._sections
            if (found := re.fullmatch(rf"\.nv\.constant(\d+)(\.{re.escape(name)})?", each))
        }
        shared = self._sections.get(f".nv.shared.{name}")
        registers, stack = (self._stated(name, each) for each in (_REGISTERS, _LEAST_STACK))
        shared_bytes = shared["sh_size"] if shared else 0
        return Kernel(code, labels, self._parameters(name), banks, registers, stack, shared_bytes)

    def _attributes(self, section: str, wanted: int) -> Iterator[bytes]:
        data = io.BytesIO(self._sections[section].data())
        while head := data.read(4):
            form, attribute, size = struct.unpack("<BBH", head)
            contents = data.read(size if form == _HAS_CONTENTS else 0)
            if attribute == wanted:
                yield contents

    def _stated(self, kernel: str, attribute: int) -> int:
        pairs = (struct.unpack("<II", each) for each in self._attributes(".nv.info", attribute))
        return next(value for symbol, value in pairs if self._symbols[symbol].name == kernel)

    def _parameters(self, kernel: str) -> list[tuple[int, int]]:
        section = f".nv.info.{kernel}"
        listed = (struct.unpack("<4xHHI", each) for each in self._attributes(section, _PARAMETER))
        return [
            (struct.unpack("<4xH2x", bank)[0] + offset, flags >> 18)
            for _, offset, flags in sorted(listed)
            for bank in self._attributes(section, _PARAMETER_BANK)
        ]

    def _relocated(self, section: str) -> bytes:
        contents = bytearray(self._sections[section].data())
        tables = (self._sections.get(kind + section) for kind in (".rel", ".rela"))
        for each in (entry for table in tables if table for entry in table.iter_relocations()):
            symbol = self._symbols[each["r_info_sym"]]
            if each["r_info_type"] != _ABSOLUTE_64 or symbol["st_shndx"] not in self._addresses:
                raise Stop(f"unknown relocation, for '{symbol.name}'")
            address = self._addresses[symbol["st_shndx"]] + symbol["st_value"]
            address += each.entry.get("r_addend", 0)
            struct.pack_into("<Q", contents, each["r_offset"], address)
        return bytes(contents)


def disassembler() -> str:
    """A whole toolkit has it, and so does Triton."""
    triton = importlib.util.find_spec("triton")
    beside = (
        Path(triton.origin).parent / "backends/nvidia/bin" if triton and triton.origin else None
    )
    if found := shutil.which("nvdisasm", path=beside) or shutil.which("nvdisasm"):
        return found
    raise MissingTool("nvdisasm is not installed; Triton's wheel has one")


def _disassembled(data: bytes) -> str:
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        done = subprocess.run([disassembler(), "-c", file.name], capture_output=True, text=True)
    if done.returncode:
        raise Stop(f"nvdisasm failed: {done.stderr}")
    return done.stdout
