"""The functions that CUDA's driver supplies, from the "PTX Interoperability" guide."""

import re
import struct
from collections.abc import Sequence

import numpy as np

from tools.simulator import printing
from tools.simulator.errors import Stop, Trapped
from tools.simulator.heap import Heap
from tools.simulator.memory import Access, Space
from tools.simulator.printing import Message
from tools.simulator.ptx.machine import Machine

_MOST_VALUES = 32
_CONVERSION = re.compile(rb"(%[-+ #0]*(?:\d*|\*)(?:\.(?:\d*|\*))?(?:hh|h|ll|l)?.)", re.DOTALL)


class _Thread:
    """Reads memory as one thread sees it."""

    def __init__(self, machine: Machine, number: int) -> None:
        self._memory, self._number = machine.memory, number
        self._alone = np.arange(number + 1) == number

    def read(self, address: int, layout: str, space: Space | None = None) -> int | float:
        access = Access(space, np.array(address, np.uint64), self._alone)
        data = self._memory.load(access, struct.calcsize(layout))[self._number]
        value: int | float = struct.unpack(layout, data.tobytes())[0]
        return value

    def parameter(self, address: int, layout: str = "Q") -> int:
        return int(self.read(address, layout, Space.PRIVATE))

    def give(self, address: int, result: int, type_: str = "int32") -> None:
        access = Access(Space.PRIVATE, np.array(address), self._alone)
        self._memory.store(access, np.array([result], type_))

    def string(self, address: int) -> bytes:
        text = bytearray()
        while character := self.read(address + len(text), "B"):
            text.append(int(character))
        return bytes(text)


def call(machine: Machine, name: str, parameters: Sequence[int]) -> None:
    """`parameters` are the addresses of the result and of the arguments."""
    threads = [_Thread(machine, number) for number in np.flatnonzero(machine.active).tolist()]
    printed = machine.launch.printed
    if name == "vprintf":
        printed += (_print(thread, *parameters) for thread in threads)
    elif name == "__assertfail":
        raise Trapped([*printed, *(_failure(thread, *parameters[:4]) for thread in threads)])
    elif name == "malloc":
        for thread in threads:
            address = Heap(machine.memory).allocate(thread.parameter(parameters[1]))
            thread.give(parameters[0], address, "uint64")
    elif name == "free":
        for address in filter(None, (thread.parameter(parameters[0]) for thread in threads)):
            Heap(machine.memory).release(address)
    else:
        raise Stop(f"undefined function '{name}'")


def _print(thread: _Thread, result: int, format_: int, values: int) -> Message:
    """Each value is aligned for its own type, after C's promotions."""
    position, count = thread.parameter(values), 0

    def take(layout: str) -> int | float:
        nonlocal position, count
        size = struct.calcsize(layout)
        position, count = position + -position % size + size, count + 1
        if count > _MOST_VALUES:
            raise Stop(f"vprintf takes at most {_MOST_VALUES} values")
        return thread.read(position - size, layout)

    def converted(conversion: bytes) -> bytes:
        letter, stars = conversion[-1:], [take("I") for _ in range(conversion.count(b"*"))]
        if letter in b"cdiouxXp":
            is_long = letter == b"p" or b"l" in conversion
            return printing.c_format(conversion, *stars, take("Q" if is_long else "I"))
        if letter in b"feEgGaA":
            return printing.c_format(conversion, *stars, take("d"))
        if letter == b"s":
            address = int(take("Q"))
            return printing.c_format(conversion, *stars, address and thread.string(address))
        if conversion == b"%%":
            return b"%"
        raise Stop(f"vprintf has no conversion {conversion.decode(errors='replace')}")

    text = _CONVERSION.sub(
        lambda found: converted(found[0]), thread.string(thread.parameter(format_))
    )
    thread.give(result, count)
    return Message(printing.STANDARD_OUTPUT, text)


def _failure(thread: _Thread, expression: int, file: int, line: int, function: int) -> Message:
    """The driver also names the block and the thread."""
    names = (thread.string(thread.parameter(each)) for each in (file, function, expression))
    text = printing.c_format(
        b"%1$s:%4$u: %2$s: Assertion `%3$s` failed.\n", *names, thread.parameter(line, "I")
    )
    return Message(printing.STANDARD_ERROR, text)
