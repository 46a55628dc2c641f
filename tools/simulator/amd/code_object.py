"""A code object in memory, with its instructions and its kernels' descriptions."""

import functools
import io
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from typing import Any, NamedTuple

from elftools.elf.elffile import ELFFile

from clcforge import targets
from clcforge.backends.amdgcn import usage
from tools.simulator.amd.syntax import Statement
from tools.simulator.errors import MissingTool, Stop
from tools.simulator.memory import Memory, Space

_DISASSEMBLER = f"llvm-objdump-{targets.LLVM_VERSION}"

_LOAD_ADDRESS = 1 << 32
_WIDEST_LOAD = 64  # compilers load the end of a table as part of something wider
_WRITABLE = 2
_ABSOLUTE_64, _RELATIVE_64 = 3, 13
_INSTRUCTION = re.compile(r"^\t(.*?) *// ([\dA-F]+): ", re.MULTILINE)


class Kernel(NamedTuple):
    entry: int  # the position of its first instruction
    metadata: Mapping[str, Any]
    descriptor: int  # its 64 bytes, as one little-endian number


class CodeObject:
    def __init__(self, data: bytes, memory: Memory) -> None:
        file = ELFFile(io.BytesIO(data))
        if (file["e_machine"], file["e_type"]) != ("EM_AMDGPU", "ET_DYN"):
            raise Stop("this ELF file is no linked code object for AMD's GPUs")
        image = _relocated_image(file)
        _load(file, image, memory)
        (self.metadata,) = usage.metadata(data)
        cpu = self.metadata["amdhsa.target"].partition("--")[2].partition(":")[0]
        self.version = targets.isa_version(cpu)
        self.generation = self.version // 1000

        lines = _INSTRUCTION.findall(_disassembled(data))
        self._texts = [text for text, _ in lines]
        self.addresses = [_LOAD_ADDRESS + int(address, 16) for _, address in lines]
        self._positions = {address: n for n, address in enumerate(self.addresses)}
        self.statement = functools.cache(self._statement)

        symbols = file.get_section_by_name(".dynsym").iter_symbols()
        offsets = {each.name: each["st_value"] for each in symbols}
        self.kernels = {}
        for each in self.metadata["amdhsa.kernels"]:
            at = offsets[each[".symbol"]]
            entry = self.position_of(_LOAD_ADDRESS + offsets[each[".name"]])
            descriptor = int.from_bytes(image[at : at + 64], "little")
            self.kernels[each[".name"]] = Kernel(entry, each, descriptor)

    def _statement(self, position: int) -> Statement:
        return Statement(self._texts[position])

    def position_of(self, address: int) -> int:
        if address not in self._positions:
            raise Stop(f"no instruction is at {address:#x}")
        return self._positions[address]


def _disassembled(data: bytes) -> str:
    if not shutil.which(_DISASSEMBLER):
        raise MissingTool(f"{_DISASSEMBLER} is not installed")
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        done = subprocess.run([_DISASSEMBLER, "-d", file.name], capture_output=True, text=True)
    if done.returncode:
        raise Stop(f"{_DISASSEMBLER} failed: {done.stderr}")
    return done.stdout


def _relocated_image(file: ELFFile) -> bytearray:
    segments = list(file.iter_segments("PT_LOAD"))
    image = bytearray(max(each["p_vaddr"] + each["p_memsz"] for each in segments) + _WIDEST_LOAD)
    for each in segments:
        image[each["p_vaddr"] : each["p_vaddr"] + each["p_filesz"]] = each.data()
    for section in file.iter_sections("SHT_RELA"):
        for each in section.iter_relocations():
            symbol = file.get_section(section["sh_link"]).get_symbol(each["r_info_sym"])
            if each["r_info_type"] not in (_ABSOLUTE_64, _RELATIVE_64):
                raise Stop(f"unknown relocation, of type {each['r_info_type']}")
            if symbol.name and symbol["st_shndx"] == "SHN_UNDEF":
                raise Stop(f"undefined symbol '{symbol.name}'")
            value = _LOAD_ADDRESS + symbol["st_value"] + each["r_addend"]
            image[each["r_offset"] : each["r_offset"] + 8] = value.to_bytes(8, "little")
    return image


def _load(file: ELFFile, image: bytearray, memory: Memory) -> None:
    for n, each in enumerate(file.iter_segments("PT_LOAD")):
        start, end = each["p_vaddr"], each["p_vaddr"] + each["p_memsz"]
        contents = bytes(image[start : end + -end % _WIDEST_LOAD])
        block = memory.hold(Space.GLOBAL, f"segment {n}", contents, _LOAD_ADDRESS + start)
        block.is_read_only = not each["p_flags"] & _WRITABLE
