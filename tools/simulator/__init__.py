"""Runs the PTX, the cubin or the AMD code object that a user would load, on NumPy arrays.

    program = simulator.load(clcforge.compile(source, "amdgcn", "gfx942"))
    program["scale"](global_size, local_size, array, np.float32(2))

This is test equipment, and no public interface. docs/testing.md says what it models.
"""

from tools.simulator import heap
from tools.simulator.amd.program import AmdProgram
from tools.simulator.approximations import Errors
from tools.simulator.errors import Stop, Trapped
from tools.simulator.program import MachineCode, Program
from tools.simulator.ptx.program import PtxProgram
from tools.simulator.sass.program import SassProgram

__all__ = ["Errors", "Program", "Stop", "Trapped", "load", "load_machine_code"]

_ELF_MACHINE, _NVIDIA = slice(18, 20), (190).to_bytes(2, "little")


def load_machine_code(code: bytes) -> MachineCode:
    return SassProgram(code) if code[_ELF_MACHINE] == _NVIDIA else AmdProgram(code)


def load(code: bytes, heap_bytes: int = 0) -> Program:
    program = load_machine_code(code) if code.startswith(b"\x7fELF") else PtxProgram(code.decode())
    if heap_bytes:
        heap.add_to(program.memory, heap_bytes)
    return program
