"""A table of instructions: for each name, what runs it and which modifiers that understands."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from typing import Generic, NamedTuple, TypeVar

from tools.simulator.errors import Stop

Handler = TypeVar("Handler")


class _Row(NamedTuple, Generic[Handler]):
    required: Set[str]
    allowed: Set[str]
    handler: Handler


class Table(Generic[Handler]):
    def __init__(self, split: Callable[[str], tuple[str, Set[str]]]) -> None:
        """`split` parts an instruction's name from the modifiers that are written within it."""
        self._split = split
        self._rows: dict[str, list[_Row[Handler]]] = defaultdict(list)
        self.find = functools.cache(self._find)

    def row(self, names: str, may_have: str = "") -> Callable[[Handler], Handler]:
        """Makes a decorator that adds a row.

        Both lists are parted by spaces, and have a shell's braces.
        """
        optional = frozenset(expand(may_have))

        def add(handler: Handler) -> Handler:
            for name, required in map(self._split, expand(names)):
                self._rows[name].append(_Row(required, optional | required, handler))
            return handler

        return add

    def _find(self, name: str, modifiers: Set[str]) -> Handler:
        rows = [row for row in self._rows.get(name, ()) if row.required <= modifiers]
        if not rows:
            raise Stop("unknown instruction")
        closest = min(rows, key=lambda row: len(modifiers - row.allowed))
        if unknown := modifiers - closest.allowed:
            raise Stop(f"unknown modifier '{min(unknown)}'")
        return closest.handler


def expand(names: str) -> Iterator[str]:
    """`a{b,c} d` gives ab, ac and d."""
    for name in names.split():
        if braces := re.search(r"\{([^{}]*)\}", name):
            for choice in braces[1].split(","):
                yield from expand(name[: braces.start()] + choice + name[braces.end() :])
        else:
            yield name
