"""Messages and records for HIP's runtime (ROCm/clr's devhcprintf.cpp and rocprintf.cpp).

In both, each number takes a 64-bit word, and each string whole words. The runtime steps over a
string by what it has printed, so a string is cut here, and padded by a conversion of its own.
"""

import hashlib
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from clcforge.backends.amdgcn.printf import protocols
from clcforge.backends.amdgcn.printf.pieces import Piece, protected
from clcforge.backends.amdgcn.printf.writer import FAILED, WORD, Writer, i32
from clcforge.ir import types, values
from clcforge.ir.values import Value

_UNIT = 8
_WORDS_IN_A_PACKET = 7
_HAS_HASH, _SIZE_SHIFT = 2, 2  # in a record's first word, whose lowest bit chooses the stream
_PADDING = "%*.0d"  # of 0, which then has no digits
_ZERO = values.zero(types.I64)


class _String(NamedTuple):
    text: Value
    length: Value


def write_record(writer: Writer, pieces: Sequence[Piece], to_standard_error: bool) -> Value:
    """In the buffer: the size and flags, the hash of a format in the metadata, the arguments."""
    format_, arguments = _format_and_arguments(writer, pieces)
    hash_ = int.from_bytes(hashlib.sha256(format_.encode()).digest()[:_UNIT], "little")
    writer.tables.add(0, (), f"{hash_:x},{format_}")
    size = i32(WORD + _UNIT)
    for each in arguments:
        own = writer.with_terminator(each.length, _UNIT) if isinstance(each, _String) else _UNIT
        size = writer.builder.binary("add", size, own)
    place = writer.reserve(size)
    builder = writer.builder
    shifted = builder.binary("shl", size, _SIZE_SHIFT)
    control = builder.binary("or", shifted, _HAS_HASH | to_standard_error)
    for each in (control, values.integer(types.I64, hash_), *arguments):
        if isinstance(each, _String):
            writer.put_string(*each, place)
            writer.put_byte(0, place, each.length)
            place = builder.byte_at(place, writer.with_terminator(each.length, _UNIT))
        else:
            place = writer.put(each, place)
    return i32(0)


def write_message(writer: Writer, pieces: Sequence[Piece], to_standard_error: bool) -> Value:
    """By hostcalls: the stream, the format, the arguments."""
    format_, arguments = _format_and_arguments(writer, pieces)
    builder, text = writer.builder, format_.encode()
    size: Value = values.integer(types.I64, len(text) + 1)
    steps = [(protocols.APPEND_STRING, [writer.tables.string(text), size])]
    for _, run in itertools.groupby(arguments, lambda each: isinstance(each, _String)):
        words = []
        for each in run:
            if not isinstance(each, _String):
                words.append(each)
                continue
            # A cut string has no terminator. Zeros fill its last word, unless that is full.
            size = builder.cast("zext", each.length, types.I64)
            is_full = builder.compare("eq", builder.binary("urem", each.length, _UNIT), 0)
            steps.append((protocols.APPEND_STRING, [each.text, size]))
            steps.append(_packet(builder.cast("zext", is_full, types.I32), []))
        for start in range(0, len(words), _WORDS_IN_A_PACKET):
            part = words[start : start + _WORDS_IN_A_PACKET]
            steps.append(_packet(i32(len(part)), part))
    if to_standard_error:
        reply = writer.call_library(protocols.BEGIN_ERROR)
    else:
        reply = writer.call_library(protocols.BEGIN, values.integer(types.I64, 0))
    for count, (callee, given) in enumerate(steps, 1):
        reply = writer.call_library(callee, reply, *given, i32(count == len(steps)))
    printed = builder.cast("trunc", reply, types.I32)
    return builder.select(builder.compare("slt", printed, 0), FAILED, 0)


def _packet(count: Value, words: Sequence[Value]) -> tuple[str, list[Value]]:
    return protocols.APPEND_WORDS, [count, *words, *[_ZERO] * (_WORDS_IN_A_PACKET - len(words))]


def _format_and_arguments(
    writer: Writer, pieces: Sequence[Piece]
) -> tuple[str, list[Value | _String]]:
    format_, arguments = "", list[Value | _String]()
    for piece in protected(pieces):
        if isinstance(piece, str):
            format_ += piece
        elif piece.letter != "s":
            format_ += piece.spelled("ll")
            opcode = "bitcast" if piece.value.type.float_bits else "zext"
            arguments.append(writer.builder.cast(opcode, piece.value, types.I64))
        else:
            string = _String(*writer.measured(piece))
            parts: list[tuple[str, list[Value | _String]]] = [("%s", [string])]
            if piece.width:
                operands = [i32(piece.width), string.length]
                spare = writer.builder.call(types.I32, "llvm.usub.sat.i32", operands)
                padding = writer.builder.cast("zext", spare, types.I64)
                parts.insert("-" in piece.flags, (_PADDING, [padding, _ZERO]))
            for spelling, taken in parts:
                format_ += spelling
                arguments += taken
    return format_, arguments
