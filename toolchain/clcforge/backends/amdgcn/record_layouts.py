"""Finding the records that hold an array of `local` or `private` pointers, in clang's layouts.

Debug information would lack a template's instance that only `new` or a temporary names.
"""

import re
from typing import NamedTuple

# Generating code lays out every type that is used. With no output, only the layouts are printed.
FLAGS = ("-Xclang", "-fdump-record-layouts-canonical", "-Xclang", "-emit-llvm-only")

_LAYOUT = re.compile(rb"\*\*\* Dumping AST Record Layout\n +0 \| (.*)\n((?:.+\n)*)")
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

    exist: bool
    words: frozenset[str]  # in their names, with those of scopes and of templates' arguments
    has_unnamed_union: bool

    def may_include(self, union: str) -> bool:
        return self.has_unnamed_union or union in self.words


def holders(printed: bytes) -> Holders:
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
    for layout in _LAYOUT.finditer(printed):
        name, members = (each.decode(errors="replace") for each in layout.groups())
        if any(map(holds, members.split("\n"))):
            found.add(_own_name(name))
            if name.endswith(")"):
                has_unnamed = True
                has_unnamed_union |= name.startswith("union ")
            else:
                words.update(re.split("[ :<]", name))
    return Holders(bool(found), frozenset(words), has_unnamed_union)


def _own_name(record: str) -> str:
    """Drops scopes and arguments, whose names may change too. An unnamed one keeps its place."""
    count = 1
    while count:
        record, count = re.subn("<[^<>]*>", "", record)
    return re.split("::| ", record)[-1]
