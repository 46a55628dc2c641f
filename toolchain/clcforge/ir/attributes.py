"""The attributes of a function, a call, a parameter or a result."""

import functools
from collections.abc import Iterable, Mapping

from clcforge.ir.text import tokens
from clcforge.ir.types import Type

# Those that decide how a value is passed, and so must be the same in a call and in its callee.
_OF_THE_ABI = ("zeroext", "signext", "byval", "sret")
_INHERITED = ("target-cpu", "target-features", "denormal-fp-math", "denormal-fp-math-f32")


class Attributes:
    """An immutable set. `"nounwind" in attributes` and `"target-cpu" in attributes` both work."""

    def __init__(self, words: Iterable[str] = (), types: Mapping[str, Type] | None = None) -> None:
        """`words` are as IR spells them. `types` has the types of those such as `byval`."""
        self.words = tuple(words)
        self.types = types or {}
        self._hash = hash(self.words)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Attributes) and self.words == other.words

    def __bool__(self) -> bool:
        return bool(self.words)

    def __repr__(self) -> str:
        return " ".join(self.words)

    def __contains__(self, name: str) -> bool:
        return name in self.names

    @functools.cached_property
    def names(self) -> Mapping[str, str]:
        """Gives the word for each name."""
        return {_name_of(word): word for word in self.words}

    def value(self, name: str) -> str | None:
        """Gives the value of a string attribute."""
        word = self.names.get(name, "")
        return tokens.unquote(word[len(name) + 3 :]) if word.startswith('"') else None

    @property
    def alignment(self) -> int | None:
        return int(self.names["align"].split()[1]) if "align" in self else None

    def without(self, *names: str) -> "Attributes":
        if not any(name in self.names for name in names):
            return self
        return self.only(*(name for name in self.names if name not in names))

    def only(self, *names: str) -> "Attributes":
        words = (word for name, word in self.names.items() if name in names)
        return Attributes(words, {name: t for name, t in self.types.items() if name in names})

    def with_flags(self, *names: str) -> "Attributes":
        """Adds attributes that have no value, such as `nounwind`."""
        return self._with(names)

    def with_values(self, values: Mapping[str, str]) -> "Attributes":
        """Adds these string attributes, in place of any that have their names."""
        return self._with([f'"{name}"={tokens.quote(value)}' for name, value in values.items()])

    def with_type(self, name: str, type_: Type) -> "Attributes":
        return Attributes(self._with([f"{name}({type_})"]).words, {**self.types, name: type_})

    def with_alignment(self, alignment: int) -> "Attributes":
        return self._with([f"align {alignment}"])

    def _with(self, words: Iterable[str]) -> "Attributes":
        added = {_name_of(word): word for word in words}
        return Attributes({**self.names, **added}.values(), self.types)

    def always_inlined(self) -> "Attributes":
        return self.without("noinline", "optnone").with_flags("alwaysinline")

    def never_optimised(self) -> "Attributes":
        allowed = self.without("alwaysinline", "optsize", "minsize", "optdebug")
        return allowed.with_flags("noinline", "optnone")

    def for_a_helper(self) -> "Attributes":
        """Gives those of a new function that does a part of this one's work."""
        return self.only(*_INHERITED).with_flags("convergent", "nounwind")

    def of_the_abi(self) -> "Attributes":
        return self.only(*_OF_THE_ABI)


NO_ATTRIBUTES = Attributes()


@functools.lru_cache(maxsize=1024)
def _name_of(word: str) -> str:
    if word[0] == '"':
        return word[1 : word.index('"', 1)]
    return word.partition("(")[0].partition("=")[0].partition(" ")[0]
