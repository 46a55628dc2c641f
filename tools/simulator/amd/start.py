"""The registers with which a wave starts, as its kernel's descriptor asks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tools.accuracy.formats import Array
from tools.simulator.amd.data import INTERLEAVES_LANES
from tools.simulator.amd.machine import MODE, U32, Machine
from tools.simulator.amd.syntax import Register
from tools.simulator.errors import Stop

# The first bit of three words of the descriptor, and then each field's first bit and length.
_RSRC1, _RSRC2, _PROPERTIES = 8 * 48, 8 * 52, 8 * 56
_FIELDS = {
    "private_bytes": (8 * 4, 32),
    "rounding_and_denormals": (_RSRC1 + 12, 8),
    "dx10_clamp": (_RSRC1 + 21, 1),
    "ieee_mode": (_RSRC1 + 23, 1),
    "fp16_overflow": (_RSRC1 + 26, 1),
    "private_segment": (_RSRC2, 1),
    "user_register_count": (_RSRC2 + 1, 5),
    "group_ids": (_RSRC2 + 7, 3),
    "group_info": (_RSRC2 + 10, 1),
    "last_axis_of_local_ids": (_RSRC2 + 11, 2),
    "user_registers": (_PROPERTIES, 7),
}
_FIRST_WITH_PACKED_IDS = 9010  # gfx90a; gfx10 has separate registers again

_Word = Array | int


class Pointers(NamedTuple):
    packet: int
    queue: int
    arguments: int


def set_registers(machine: Machine, descriptor: int, pointers: Pointers) -> None:
    asked = {name: descriptor >> bit & (1 << length) - 1 for name, (bit, length) in _FIELDS.items()}
    batch, generation = machine.batch, machine.code.generation
    if (
        asked["fp16_overflow"]
        or asked["group_info"]
        or (generation < 12 and not asked["ieee_mode"])
    ):
        raise Stop("unknown setting of the kernel: FP16_OVFL, WORKGROUP_INFO or no IEEE mode")
    _set(machine, MODE, [asked["rounding_and_denormals"] | asked["dx10_clamp"] << 8 | 1 << 9])

    # No arguments are preloaded. A kernel that asks for that starts with code that loads them.
    user: list[list[_Word]] = [
        [0, 0, 0, INTERLEAVES_LANES],  # the buffer of private memory
        *map(_address, pointers),
        [0, 0],  # the dispatch's number
        [0, 0],  # the base of private memory
        [asked["private_bytes"]],
    ]
    _set(machine, Register("s"), _enabled(user, asked["user_registers"]))
    if generation < 12:
        system = _enabled([[each] for each in batch.group_id], asked["group_ids"])
        wave_offset: list[_Word] = [0] * asked["private_segment"]
        _set(machine, Register("s", asked["user_register_count"]), system + wave_offset)
    else:
        x, y, z = batch.group_id
        _set(machine, Register("ttmp", 7), [z << 16 | y, batch.wave << 25, x])

    ids: Sequence[_Word] = batch.local_id[: asked["last_axis_of_local_ids"] + 1]
    if generation != 10 and machine.code.version >= _FIRST_WITH_PACKED_IDS:
        ids = [sum(each << 10 * n for n, each in enumerate(ids))]
    _set(machine, Register("v"), ids)


def _address(pointer: int) -> list[_Word]:
    return [pointer % 2**32, pointer >> 32]


def _enabled(choices: Sequence[list[_Word]], bits: int) -> list[_Word]:
    """The words that are enabled follow each other with no gaps."""
    return [word for n, words in enumerate(choices) if bits >> n & 1 for word in words]


def _set(machine: Machine, first: Register, words: Sequence[_Word]) -> None:
    machine.set_words(first, [np.array(each, ndmin=2).astype(U32) for each in words])
