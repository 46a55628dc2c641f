"""The lines and names that debug information gives."""

import posixpath
import re
from typing import NamedTuple

from clcforge.ir.instructions import Instruction
from clcforge.ir.module import Module
from clcforge.ir.text import tokens
from clcforge.ir.values import Metadata

_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,()]+)')


class Location(NamedTuple):
    file: str
    line: int
    column: int


def location(module: Module, node: Metadata) -> Location | None:
    """Finds where an instruction with this `!dbg` was written, if anywhere."""
    place = _fields(module, node.spelling)
    file = _fields(module, _fields(module, place.get("scope", "")).get("file", ""))
    if not (file and int(place.get("line", 0))):
        return None
    path = posixpath.join(*(tokens.unquote(file[part]) for part in ("directory", "filename")))
    return Location(path, int(place["line"]), int(place.get("column", 0)))


def variable_name(module: Module, record: Instruction) -> str:
    """Gives the source's name for the first operand of a debug record, if it has one."""
    if record.opcode not in ("#dbg_value", "#dbg_declare") or record.indices:
        return ""
    variable = record.operands[1]
    assert isinstance(variable, Metadata)
    return tokens.unquote(_fields(module, variable.spelling).get("name", '""'))


def _fields(module: Module, key: str) -> dict[str, str]:
    return dict(_FIELD.findall(module.entity(key) or ""))
