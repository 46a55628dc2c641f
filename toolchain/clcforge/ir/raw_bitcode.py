"""What a bitcode file's bytes tell without LLVM, such as who wrote it, and if it is whole."""

import functools
import itertools
import re
import struct
from collections.abc import Callable

_IDENTIFICATION_BLOCK = 13
_CHAR6 = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
_BLOCK_HEADER = struct.Struct("<II")
_ENTER_BLOCK = 1
# The ways to write a letter, by their widths. The last is that of a record with no abbreviation.
_CODES: dict[int, Callable[[str], int]] = {
    6: _CHAR6.index,
    7: ord,
    8: ord,
    12: lambda letter: ord(letter) % 32 | 32 | ord(letter) // 32 << 6,
}


def is_truncated(data: bytes, *, with_strings: bool) -> bool:
    """Says whether a top-level block runs past the end, or one is missing.

    The string table came with LLVM 5, and NVIDIA's compilers still write none.
    """
    position, blocks = 4, 0
    while position + _BLOCK_HEADER.size <= len(data):
        header, words = _BLOCK_HEADER.unpack_from(data, position)
        if header & 3 != _ENTER_BLOCK:
            return False  # padding, or damage that LLVM will name
        position += _BLOCK_HEADER.size + 4 * words
        blocks += 1
    return (
        position > len(data)
        or blocks < 1 + 2 * with_strings
        or bool(data[position:].strip(b"\0\n"))
    )


def producer_version(data: bytes) -> str | None:
    """Gives the LLVM version in the identification block, such as `22.1`."""
    if (
        len(data) < 12
        or (_BLOCK_HEADER.unpack_from(data, 4)[0] >> 2) & 0xFF != _IDENTIFICATION_BLOCK
    ):
        return None
    return _version_in(data[12:48])


@functools.lru_cache(maxsize=16)
def _version_in(block: bytes) -> str | None:
    bits = int.from_bytes(block, "little")
    # The block is one string after a short preamble, so each encoding and offset is tried.
    for width in (6, 7, 8):
        prefix = _packed("LLVM", width)
        for start in range(160):
            if bits >> start & (1 << 4 * width) - 1 == prefix:
                codes = (bits >> start + n * width & (1 << width) - 1 for n in range(4, 12))
                text = "".join(_CHAR6[code] if width == 6 else chr(code) for code in codes)
                found = re.match(r"\d+\.\d+", text)
                return found[0] if found else None
    return None


def may_spell(data: bytes, word: str) -> bool:
    """Says whether a name may have this word in it. That can start at any bit of a byte."""
    for width, shift in itertools.product(_CODES, range(8)):
        shifted = (_packed(word, width) << shift).to_bytes(2 * len(word), "little")
        if shifted[bool(shift) : (shift + width * len(word)) // 8] in data:
            return True
    return False


def _packed(word: str, width: int) -> int:
    return sum(_CODES[width](letter) << n * width for n, letter in enumerate(word))
