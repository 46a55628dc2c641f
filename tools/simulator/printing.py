"""What a kernel prints. Every runtime formats it on the CPU, with the C library."""

import ctypes
from collections.abc import Callable
from typing import NamedTuple

STANDARD_OUTPUT, STANDARD_ERROR = 0, 1

_C_LIBRARY = ctypes.CDLL(None)
_PASSED_AS: dict[type, Callable[..., object]] = {
    int: ctypes.c_uint64,
    float: ctypes.c_double,
    bytes: ctypes.c_char_p,
}


class Message(NamedTuple):
    stream: int
    text: bytes


def c_format(format_: bytes, *arguments: int | float | bytes) -> bytes:
    passed = [_PASSED_AS[type(each)](each) for each in arguments]
    text = ctypes.create_string_buffer(_C_LIBRARY.snprintf(None, 0, format_, *passed) + 1)
    size = _C_LIBRARY.snprintf(text, len(text), format_, *passed)
    return text.raw[:size]
