"""Finding the records that hold an array of `local` or `private` pointers, in clang's layouts.

Debug information would lack a template's instance that only `new` or a temporary names.
"""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from clcforge.errors import Error

# Generating code lays out every type that is used. With no output, only the layouts are printed.
FLAGS = ("-Xclang", "-fdump-record-layouts-canonical", "-Xclang", "-emit-llvm-only")

_HEADING = b"*** Dumping AST Record Layout\n"
# Each record lists its members at every depth, so the list can outgrow the source by far.
_MOST_MEBIBYTES = 128
_SPACE = re.compile(r"__(?:sycl_)?(?:local|private)\b|address_space\([35]\)")
_ARRAY_OF_POINTERS = re.compile(r"\*[\w )]*\[\d")
# A member that is a record has its own members listed, unless it is atomic or an array's element.
_ELEMENT = re.compile(
    r"\| +(?:const |volatile )*(?:_Atomic\((.*)\)(?:\[\d+\])* |(.*?)(?:\[\d+\])+ )\S+$"
)
_NO_TYPEDEF = re.compile(
    r"^(struct|class|union|enum) |(\W|\b(char|short|int|long|half|float|double|bool))$"
)


class Holders(NamedTuple):
    """The records that hold such an array, at any depth."""

    exist: bool = False
    words: frozenset[str] = frozenset()  # in their names, scopes and arguments included
    has_unnamed_union: bool = False

    def may_include(self, union: str) -> bool:
        return self.has_unnamed_union or union in self.words


def holders(source: str, printed: Iterable[bytes]) -> Holders:
    """A record may be laid out before a typedef names it, so an unnamed one may have any name."""
    found, words = set[str](), set[str]()
    has_unnamed = has_unnamed_union = False

    def holds(member: str) -> bool:
        if (space := _SPACE.search(member)) and _ARRAY_OF_POINTERS.search(member, space.end()):
            return True
        if not (match := found and _ELEMENT.search(member)):
            return False
        element = match[1] or match[2]
        return _own_name(element) in found or (has_unnamed and not _NO_TYPEDEF.search(element))

    # A record comes after those that it holds.
    for heading, *members in _layouts(source, iter(printed)):
        if any(map(holds, members)):
            name = heading.partition("| ")[2]
            found.add(_own_name(name))
            if name.endswith(")"):
                has_unnamed = True
                has_unnamed_union |= name.startswith("union ")
            else:
                words.update(re.split("[ :<]", name))
    return Holders(bool(found), frozenset(words), has_unnamed_union)


def _layouts(source: str, lines: Iterator[bytes]) -> Iterator[list[str]]:
    room = _MOST_MEBIBYTES << 20
    while _HEADING in lines:
        layout = []
        for line in itertools.takewhile(bytes.strip, lines):
            if (room := room - len(line)) < 0:
                raise Error(
                    f"the structs and unions of {source} nest too much: clang's list of their"
                    f" members passes {_MOST_MEBIBYTES} MiB\n  amdgcn needs that list for a source"
                    " that clears memory"
                )
            layout.append(line.decode(errors="replace").rstrip())
        yield layout


def _own_name(record: str) -> str:
    """Drops scopes and arguments, whose names may change too. An unnamed one keeps its place."""
    count = 1
    while count:
        record, count = re.subn("<[^<>]*>", "", record)
    return re.split("::| ", record)[-1]
