"""The thread in HIP's runtime that serves a kernel's calls to the host, for printf and for memory.

It follows devhostcall.cpp and devhcmessages.cpp in ROCm/clr.
"""

import itertools

import numpy as np

from tools.accuracy.formats import Array
from tools.simulator import grid
from tools.simulator.amd import records
from tools.simulator.engine import Launch
from tools.simulator.errors import Stop
from tools.simulator.heap import Heap
from tools.simulator.memory import GARBAGE, Space
from tools.simulator.printing import Message

_PACKETS = grid.BATCH_LANES // 32  # one for each wave that can be resident
_EVENT = 0x123
_PRINTF_SERVICE, _MEMORY_SERVICE, _READY = 2, 3, 1
_BEGINS, _ENDS, _RESERVED = 1, 2, 0b11100  # bits of a message's descriptor

_HEADER = np.dtype([("next", "u8"), ("lanes", "u8"), ("service", "u4"), ("control", "u4")])
_SIGNAL = np.dtype([(name, "u8") for name in ("kind", "value", "mailbox", "event")])
_BUFFER = np.dtype(
    [(name, "u8") for name in ("headers", "slots", "signal", "free", "ready", "mask")]
)


class Listener:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._unfinished: dict[int, bytes] = {}
        self._rung = 1
        headers = np.zeros(_PACKETS, _HEADER)
        # A stack ends at 0, so the pointer to packet 0 has a tag above the index.
        headers["next"][1:] = [_PACKETS, *range(1, _PACKETS - 1)]
        self._headers, at_headers = self._held("headers", headers)
        slots, at_slots = self._held("payloads", np.full(_PACKETS * 64 * 64, GARBAGE, np.uint8))
        self._slots = slots.view(np.uint64).reshape(_PACKETS, 64, 8)
        self._mailbox, at_mailbox = self._held("mailbox", np.zeros(1, np.uint64))
        signal = np.array([(1, self._rung, at_mailbox, _EVENT)], _SIGNAL)
        self._signal, at_signal = self._held("doorbell", signal)
        buffer = np.array(
            [(at_headers, at_slots, at_signal, _PACKETS - 1, 0, _PACKETS - 1)], _BUFFER
        )
        self._buffer, self.address = self._held("buffer", buffer)

    def _held(self, name: str, array: Array) -> tuple[Array, int]:
        block = self._launch.memory.hold(Space.GLOBAL, f"the hostcall {name}", array.tobytes())
        return block.data[0].view(array.dtype), block.address

    def _stack(self, name: str) -> list[int]:
        packets: list[int] = []
        top = int(self._buffer[name][0])
        while top and len(packets) <= _PACKETS:
            packets.append(top % _PACKETS)
            top = int(self._headers["next"][packets[-1]])
        return packets

    def interrupt(self, event: int) -> None:
        """The runtime looks at the packets only if it finds that the doorbell has changed."""
        if not event == self._mailbox[0] == _EVENT:
            raise Stop("the interrupt does not name the doorbell's event")
        if self._signal["value"][0] == self._rung:
            return
        self._rung = int(self._signal["value"][0])
        ready, self._buffer["ready"] = self._stack("ready"), 0
        for packet in ready:
            _, lanes, service, control = self._headers[packet].tolist()
            serve = {_PRINTF_SERVICE: self._print, _MEMORY_SERVICE: self._give_or_take}.get(service)
            if not serve or control != _READY or not lanes:
                raise Stop(f"unknown hostcall: service {service} with control {control}")
            for lane in (lane for lane in range(64) if lanes >> lane & 1):
                serve(self._slots[packet, lane])
            self._headers["control"][packet] = 0

    def _give_or_take(self, slot: Array) -> None:
        address, size = slot[:2].tolist()
        if address:
            Heap(self._launch.memory).release(address)
        elif size:
            slot[0] = Heap(self._launch.memory).allocate(size)
        else:
            raise Stop("a hostcall asks for no memory, and gives none back")

    def _print(self, slot: Array) -> None:
        descriptor = int(slot[0])
        if descriptor & _BEGINS:
            number = next(n for n in itertools.count() if n not in self._unfinished)
            self._unfinished[number] = b""
            descriptor = slot[0] = number << 8 | descriptor & 0xFF & ~_BEGINS
        if descriptor & _RESERVED or descriptor >> 8 not in self._unfinished:
            raise Stop(f"a hostcall's descriptor is {descriptor:#x}, which names no open message")
        self._unfinished[descriptor >> 8] += slot[1 : 1 + (descriptor >> 5 & 7)].tobytes()
        if descriptor & _ENDS:
            message = self._unfinished.pop(descriptor >> 8)
            text = records.hip_text(message[8:])
            self._launch.printed.append(Message(int.from_bytes(message[:8], "little"), text))
            slot[0] = len(text)

    def check_idle(self) -> None:
        if self._unfinished or sorted(self._stack("free")) != list(range(_PACKETS)):
            raise Stop("the kernel has ended, and keeps a hostcall's packet or message open")
