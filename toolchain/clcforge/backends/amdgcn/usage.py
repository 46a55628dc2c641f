"""The registers and memory that each kernel uses, from the note in a code object."""

import struct
from collections.abc import Iterator
from typing import Any

from clcforge import elf
from clcforge.backends.request import Usage

_NOTE_SECTION = 7
_METADATA_NOTE = 32
_NOTE = struct.Struct("<III")


def read(code_object: bytes) -> dict[str, Usage]:
    return {
        kernel[".name"]: Usage(
            registers=kernel[".vgpr_count"],
            scratch_bytes=kernel[".private_segment_fixed_size"],
            local_bytes=kernel[".group_segment_fixed_size"],
        )
        for note in metadata(code_object)
        for kernel in note["amdhsa.kernels"]
    }


def metadata(code_object: bytes) -> list[dict[str, Any]]:
    import msgpack

    notes = _metadata_notes(code_object)
    return [msgpack.unpackb(note, unicode_errors="surrogateescape") for note in notes]


def _metadata_notes(code_object: bytes) -> Iterator[bytes]:
    for section in elf.sections(code_object):
        position = 0
        while section.type == _NOTE_SECTION and position < len(section.data):
            name_size, size, type_ = _NOTE.unpack_from(section.data, position)
            start = position + _NOTE.size + name_size + -name_size % 4
            if type_ == _METADATA_NOTE:
                yield bytes(section.data[start : start + size])
            position = start + size + -size % 4
