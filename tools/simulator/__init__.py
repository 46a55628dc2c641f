"""Runs the PTX or the AMD code object that a user would load, on NumPy arrays.

    program = simulator.load(clcforge.compile(source, "amdgcn", "gfx942"))
    program["scale"](global_size, local_size, array, np.float32(2))

This is test equipment, and no public interface. docs/simulator.md says what it models.
"""

from tools.simulator import heap
from tools.simulator.amd.program import AmdProgram
from tools.simulator.approximations import Errors
from tools.simulator.errors import Stop, Trapped
from tools.simulator.program import Program
from tools.simulator.ptx.program import PtxProgram

__all__ = ["Errors", "Program", "Stop", "Trapped", "load"]


def load(code: bytes, heap_bytes: int = 0) -> Program:
    program = AmdProgram(code) if code.startswith(b"\x7fELF") else PtxProgram(code.decode())
    if heap_bytes:
        heap.add_to(program.memory, heap_bytes)
    return program
