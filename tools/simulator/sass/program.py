"""Launching a kernel of a cubin."""

import struct
from collections.abc import Collection, Sequence

from tools.simulator import grid
from tools.simulator.engine import Launch
from tools.simulator.errors import Stop
from tools.simulator.memory import Space
from tools.simulator.program import Argument, MachineCode, Parameter, Usage
from tools.simulator.ptx.machine import WARP_SIZE

# Importing these fills the table of instructions.
from tools.simulator.sass import control, data, floating, integer  # noqa: F401
from tools.simulator.sass.cubin import BANK_BYTES, Cubin
from tools.simulator.sass.machine import Machine

_RESERVED_SHARED_BYTES = 1024  # by the driver, at the start


class SassProgram(MachineCode):
    def __init__(self, code: bytes) -> None:
        super().__init__()
        self._cubin = Cubin(code, self.memory)

    @property
    def kernels(self) -> Collection[str]:
        return self._cubin.listings

    def parameters(self, kernel: str) -> Sequence[Parameter]:
        return [
            Parameter(f"argument {n}", size, Space.GLOBAL if size == 8 else None)
            for n, (_, size) in enumerate(self._cubin.kernel(kernel).parameters)
        ]

    def usage(self, kernel: str) -> Usage:
        found = self._cubin.kernel(kernel)
        return Usage(found.registers, found.stack_bytes)

    def dispatch(self, kernel: str, launch: Launch, arguments: Sequence[Argument]) -> None:
        found, sizes, memory = self._cubin.kernel(kernel), launch.sizes, launch.memory
        # Before the parameters, `ptxas` expects the sizes and the top of the stack.
        first = bytearray(found.banks[0])
        struct.pack_into("<6I16xI", first, 0, *sizes.local_size, *sizes.groups, found.stack_bytes)
        for (offset, size), argument in zip(found.parameters, arguments, strict=True):
            if not isinstance(argument, bytes):
                raise Stop("a cubin takes no `Local` argument: give `shared_bytes`")
            first[offset : offset + size] = argument
        for number, contents in (found.banks | {0: bytes(first)}).items():
            memory.hold(Space.CONSTANT, f"bank {number}", contents, number * BANK_BYTES)
        shared_bytes = _RESERVED_SHARED_BYTES + found.shared_bytes + launch.options.shared_bytes
        for batch in grid.batches(sizes, WARP_SIZE):
            machine = Machine(launch, batch, found)
            memory.allocate(Space.SHARED, "the block's shared memory", shared_bytes)
            memory.allocate(Space.PRIVATE, "the thread's stack", found.stack_bytes)
            machine.run()
