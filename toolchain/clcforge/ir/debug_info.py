"""The lines, names and types that debug information gives."""

import posixpath
import re
from collections import defaultdict
from typing import NamedTuple

from clcforge.ir.control_flow import postorder
from clcforge.ir.instructions import Instruction
from clcforge.ir.module import Module
from clcforge.ir.text import tokens
from clcforge.ir.values import Metadata

_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,()]+)')

_TYPE = re.compile(r"!\d+ = (?:distinct )?!DI(?:Derived|Composite)Type\(")
_ALIASES = ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type")
_RECORDS = ("structure_type", "class_type", "union_type")


class Record(NamedTuple):
    names: tuple[str, ...]  # its tag without a template's arguments, or else its typedefs
    is_union: bool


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


def records_with_arrays_of_pointers(module: Module, bits: int) -> list[Record]:
    """Finds the structs and unions that hold, at any depth, an array of pointers of this size."""
    nodes = {key: _fields(module, key) for key, e in module.entities.items() if _TYPE.match(e)}
    tags = {key: fields["tag"].removeprefix("DW_TAG_") for key, fields in nodes.items()}
    holders = defaultdict[str, list[str]](list)
    for key, fields in nodes.items():
        if tags[key] in _RECORDS:
            for member in module.metadata(Metadata(fields.get("elements", "null"))):
                assert isinstance(member, Metadata)
                holders[member.spelling].append(key)
        elif tags[key] in (*_ALIASES, "array_type", "member", "inheritance"):
            holders[fields.get("baseType", "null")].append(key)

    def around(key: str, *kinds: str) -> list[str]:
        return [each for each in holders[key] if tags[each] in kinds]

    def record(key: str) -> Record:
        named = [key] if "name" in nodes[key] else around(key, "typedef")
        names = (tokens.unquote(nodes[each]["name"]).partition("<")[0] for each in named)
        return Record(tuple(names), tags[key] == "union_type")

    pointers = [k for k in nodes if tags[k] == "pointer_type" and nodes[k].get("size") == str(bits)]
    elements = postorder(pointers, lambda key: around(key, *_ALIASES))
    arrays = [array for each in elements for array in around(each, "array_type")]
    return [record(key) for key in postorder(arrays, holders.__getitem__) if tags[key] in _RECORDS]


def _fields(module: Module, key: str) -> dict[str, str]:
    return dict(_FIELD.findall(module.entity(key) or ""))
