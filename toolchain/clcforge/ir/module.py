"""A module, which keeps each of its entities as text until a pass asks for it."""

import functools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from clcforge.ir import types, values
from clcforge.ir.attributes import Attributes
from clcforge.ir.questions import UNUSUAL_INTEGER
from clcforge.ir.symbols import Entities, Symbol
from clcforge.ir.text import headers, tokens
from clcforge.ir.values import Constant, Metadata

if TYPE_CHECKING:
    from clcforge.ir.function import Function, Variable

_KEY = re.compile(rf"attributes (#\d+)|([@%$]{tokens.NAME}|![-\w.$\\]+) = ")
_SETTING = re.compile(r'(target triple|target datalayout|source_filename) = (".*")')
_INLINE_ASSEMBLY = re.compile(r' asm (?:\w+ )*"(?!")')  # an empty one needs no assembler
_INTEGER = re.compile(r"i(\d+) (-?\d+)")
_WIDE_INTEGER = re.compile(r"i(?<=[ (]i)(?:6[5-9]|[7-9]\d|\d{3,})\b")
_TUPLE = re.compile(r"\S+ = (?:distinct )?!\{")
_UNION = ("%union.", '%"union.')
FLAGS = "llvm.module.flags"
CPU_NOTE = "clcforge.cpu"  # names the CPU of functions that do not


class NeedsWholeText(Exception):
    """A module was read without its large tables, and cannot go on so."""


class Holder:
    """What keeps a module inside LLVM too. See `llvm/held.py`."""

    lacks_data: bool

    def updated(self, module: "Module") -> Any:
        raise NotImplementedError


class Flag(NamedTuple):
    behaviour: int
    name: str
    value: Constant


class Module(Entities):
    def __init__(self, triple: str = "", data_layout: str = "", source_name: str = "") -> None:
        self.triple = triple
        self.data_layout = data_layout
        self.source_name = source_name
        self.unknown_intrinsics: Collection[str] = ()  # which only a user's input can have
        self.holder: Holder | None = None
        # These two are text, for `ir` only.
        self.assembly: list[str] = []
        self.entities: dict[str, str] = {}
        self._groups: dict[Attributes, str] = {}
        self._next_number: dict[str, int] = {}
        # Functions that a pass gave back, with their text, so that the next need not parse them.
        self._parsed: dict[str, tuple[str, Function]] = {}

    @classmethod
    def parse(cls, text: str) -> "Module":
        """Split text that LLVM printed."""
        module = cls()
        settings = {}
        position = 0
        while position < len(text):
            end = text.find("\n", position)
            end = len(text) if end < 0 else end
            line = text[position:end]
            if line.startswith("define "):
                end = text.index("\n}", position) + 2
                module.entities[headers.function_key(line)] = text[position:end]
            elif not line or line[0] == ";":
                pass
            elif line.startswith("declare "):
                module.entities[headers.function_key(line)] = line
            elif key := _KEY.match(line):
                module.entities[key[1] or key[2]] = line
            elif setting := _SETTING.fullmatch(line):
                settings[setting[1]] = tokens.unquote(setting[2])
            elif line.startswith("module asm "):
                module.assembly.append(line)
            else:
                raise ValueError(f"not IR as LLVM prints it: {line[:80]!r}")
            position = end + 1
        module.triple = settings.get("target triple", "")
        module.data_layout = settings.get("target datalayout", "")
        module.source_name = settings.get("source_filename", "")
        return module

    def __str__(self) -> str:
        if self.holder and self.holder.lacks_data:
            raise NeedsWholeText
        # LLVM takes forward references to everything but a type whose size it needs.
        structs = [text for key, text in self.entities.items() if key[0] == "%"]
        others = [text for key, text in self.entities.items() if key[0] != "%"]
        settings = [
            f"source_filename = {tokens.quote(self.source_name)}",
            f"target datalayout = {tokens.quote(self.data_layout)}",
            f"target triple = {tokens.quote(self.triple)}",
        ]
        return "\n".join([*settings, *self.assembly, *structs, *others, ""])

    def copy(self) -> "Module":
        module = Module(self.triple, self.data_layout, self.source_name)
        module.assembly, module.entities = list(self.assembly), dict(self.entities)
        module.holder, module.unknown_intrinsics = self.holder, self.unknown_intrinsics
        return module

    def entity(self, key: str) -> str | None:
        return self.entities.get(key)

    def symbols(self) -> list[Symbol]:
        """Gives functions, variables and aliases. The module may change while they are visited."""
        return self._symbols([each for each in self.entities.items() if each[0][0] == "@"])

    def functions(self) -> list[Symbol]:
        """Gives the defined functions."""
        return self._symbols([each for each in self.entities.items() if each[1][:3] == "def"])

    def variables(self) -> list[Symbol]:
        return self._symbols(each for each in self.entities.items() if each[1][0] == "@")

    def declarations(self) -> list[Symbol]:
        return [each for each in self.symbols() if not each.is_definition]

    def intrinsics(self) -> list[Symbol]:
        named = (each for each in self.entities.items() if each[0].startswith(("@llvm", '@"llvm')))
        return [each for each in self._symbols(named) if each.is_intrinsic]

    def _symbols(self, entities: Iterable[tuple[str, str]]) -> list[Symbol]:
        return [Symbol(self, tokens.name_of(key), text) for key, text in entities]

    def users_of(self, names: Collection[str]) -> list[Symbol]:
        """Gives the functions that refer to any of these symbols."""
        keys, wanted = [tokens.key_of(name) for name in names], set(names)
        functions = (e for e in self.entities.items() if e[1][:3] == "def") if keys else ()
        candidates = self._symbols(e for e in functions if any(map(e[1].__contains__, keys)))
        return [each for each in candidates if not wanted.isdisjoint(each.references)]

    def users(self) -> dict[str, list[str]]:
        """Maps each symbol to the functions that refer to it."""
        found: dict[str, list[str]] = {}
        for function in self.functions():
            for used in function.references:
                found.setdefault(used, []).append(function.name)
        return found

    def transitive_users(self, *names: str, avoiding: Collection[str] = ()) -> list[str]:
        """Gives the functions that reach any of these symbols, directly or through others."""
        queue = [name for name in names if name in self]
        users, found = self.users() if queue else {}, dict[str, None]()
        for name in queue:
            new = [n for n in users.get(name, ()) if n not in found and n not in avoiding]
            found.update(dict.fromkeys(new))
            queue += new
        return list(found)

    @property
    def has_assembly(self) -> bool:
        texts = (text for text in self.entities.values() if text[:3] == "def" and " asm " in text)
        return bool(self.assembly) or any(map(_INLINE_ASSEMBLY.search, texts))

    @property
    def may_have_wide_integers(self) -> bool:
        """Tells whether there may be integers of more than 64 bits."""
        return any(map(_WIDE_INTEGER.search, self.entities.values()))

    @property
    def has_unusual_integers(self) -> bool:
        """Asks the same as a symbol does, but also looks in named types."""
        return any(map(UNUSUAL_INTEGER.search, self.entities.values()))

    def has_arrays_of_pointers(self, spaces: Iterable[int]) -> bool:
        """This covers those whose length the code computes."""
        pointers = map(types.Pointer, spaces)
        marks = [mark for each in pointers for mark in (f" x {each}]", f"alloca {each}, i")]
        return any(each in text for text in self.entities.values() for each in marks)

    @property
    def has_unions(self) -> bool:
        """Says whether a type is named as clang names a union."""
        return any(key.startswith(_UNION) for key in self.entities)

    def unions(self) -> list[types.Struct]:
        from clcforge.ir.text.constant_parser import ConstantParser

        named = (
            ConstantParser(k, self.entity).type() for k in self.entities if k.startswith(_UNION)
        )
        return [each for each in named if isinstance(each, types.Struct)]

    def is_named_in_assembly(self, name: str) -> bool:
        word = re.compile(rf"(?<![\w.$]){re.escape(name)}(?![\w.$])")
        lines = (tokens.unquote(line.removeprefix("module asm ")) for line in self.assembly)
        return any(map(word.search, lines))

    def function(self, name: str) -> "Function":
        """Gives a copy to read, or to edit and `add` again."""
        text, parsed = self._parsed.pop(name, ("", None))
        is_current = text is self.entities[tokens.key_of(name)]
        return parsed if parsed and is_current else self[name].parse_function()

    def edit(self, chosen: Iterable[Symbol]) -> Iterator["Function"]:
        """Yields each of these functions in turn. It is added again when the loop moves on."""
        for name in [each.name for each in chosen]:
            function = self.function(name)
            yield function
            self.add(function)

    def add(self, new: "Function | Variable") -> None:
        """Adds a symbol, in place of any that has its name.

        What a function calls is declared, if need be.
        """
        from clcforge.ir.function import Function
        from clcforge.ir.text import printer

        key = tokens.key_of(new.name)
        if not isinstance(new, Function):
            self.entities[key] = printer.variable(new)
            return
        self.entities[key] = printer.function(new, self.attribute_group)
        self._parsed[new.name] = (self.entities[key], new)
        for call in new.calls():
            if call.callee_name and call.callee_name not in self:
                parameters = call.signature.parameters
                callee = Function(call.callee_name, call.type, parameters)
                callee.convention, callee.is_variadic = call.convention, call.signature.is_variadic
                self.add(callee)

    def remove(self, name: str) -> None:
        del self.entities[tokens.key_of(name)]

    def move_to_end(self, names: Iterable[str]) -> None:
        for key in map(tokens.key_of, names):
            self.entities[key] = self.entities.pop(key)

    def fresh_name(self, like: str) -> str:
        """Gives `like`, or a similar name, that no symbol has."""
        return tokens.name_of(self.fresh_key(tokens.key_of(like)))

    def fresh_key(self, like: str) -> str:
        sigil = like[0]
        numbered = like[1:].isdigit()
        if not numbered and like not in self.entities:
            return like
        series = sigil if numbered else like
        while True:
            number = self._next_number[series] = self._next_number.get(series, 0) + 1
            if sigil in "#!":
                key = f"{sigil}{number}"
            else:
                key = tokens.key_of(f"{'' if numbered else tokens.name_of(like)}.{number}", sigil)
            if key not in self.entities:
                return key

    def rename(self, names: Mapping[str, str]) -> None:
        """Rename symbols and their uses. Of two that end up with one name, a definition stays."""
        keys = {tokens.key_of(old): tokens.key_of(new) for old, new in names.items() if old != new}
        if not keys:
            return
        renamed: dict[str, str] = {}
        for old, text in self.entities.items():
            key = keys.get(old, old)
            if key not in renamed or (key[0] == "@" and headers.is_definition(text)):
                if old in keys:
                    text = headers.with_comdat_named(old, text)
                is_affected = not keys.keys().isdisjoint(tokens.symbols(text))
                changed = tokens.rename(text, keys) if is_affected else text
                renamed[key] = text if changed == text else changed
        self.entities = renamed

    def set_linkage(self, name: str, linkage: str) -> None:
        key = tokens.key_of(name)
        self.entities[key] = headers.with_linkage(self.entities[key], linkage)

    def make_preemptable(self, name: str) -> None:
        key = tokens.key_of(name)
        self.entities[key] = headers.preemptable(self.entities[key])

    def set_convention(self, name: str, convention: str) -> None:
        """Sets the calling convention of a function that has the default one.

        Its calls stay as they are.
        """
        key = tokens.key_of(name)
        self.entities[key] = headers.with_convention(self.entities[key], convention)

    def set_attributes(self, name: str, attributes: Attributes) -> None:
        key = tokens.key_of(name)
        self.entities[key] = headers.with_group(
            self.entities[key], self.attribute_group(attributes)
        )

    def drop_comdats(self) -> None:
        comdats = [key for key in self.entities if key[0] == "$"]
        for key in comdats:
            del self.entities[key]
        for key, text in self.entities.items() if comdats else ():
            if key[0] == "@":
                self.entities[key] = headers.without_comdat(text)

    def attribute_group(self, attributes: Attributes) -> str:
        """Gives the key of a group that holds these. LLVM has no empty group."""
        if not attributes:
            return ""
        if attributes not in self._groups:
            key = self._groups[attributes] = self.fresh_key("#0")
            self.entities[key] = f"attributes {key} = {{ {attributes} }}"
        return self._groups[attributes]

    def metadata(self, node: Constant) -> list[Constant]:
        """Gives the operands of a tuple. Any other constant has none."""
        text = self.entities.get(node.spelling, "") if isinstance(node, Metadata) else ""
        return [_plain_operand(each) or self._operand(each) for each in _tuple_operands(text)]

    def _operand(self, text: str) -> Constant:
        from clcforge.ir.text.constant_parser import ConstantParser

        return ConstantParser(text, self.entity).typed_constant()

    def symbols_in_metadata(self) -> list[str]:
        """Lists the symbols that tuples name. Debug info keeps nothing alive."""
        texts = (text for key, text in self.entities.items() if key[0] == "!" and "@" in text)
        tuples = (text for text in texts if _TUPLE.match(text))
        return [tokens.name_of(key) for text in tuples for key in tokens.symbols(text)]

    def add_metadata(self, operands: Iterable[Constant]) -> Metadata:
        node = Metadata(self.fresh_key("!0"))
        self.set_metadata(node, operands)
        return node

    def set_metadata(self, node: Metadata, operands: Iterable[Constant]) -> None:
        key = node.spelling
        distinct = "distinct " * self.entities.get(key, "").startswith(f"{key} = distinct")
        self.entities[key] = f"{key} = {distinct}!{{{', '.join(map(_spelled, operands))}}}"

    def metadata_names(self) -> list[str]:
        """Names the module's own lists, such as `llvm.ident`."""
        return [key[1:] for key in self.entities if key[0] == "!" and not key[1].isdigit()]

    def named_metadata(self, name: str) -> list[Constant]:
        return self.metadata(Metadata(f"!{name}"))

    def set_named_metadata(self, name: str, nodes: Collection[Constant]) -> None:
        if nodes:
            self.set_metadata(Metadata(f"!{name}"), nodes)
        else:
            self.entities.pop(f"!{name}", None)

    @property
    def noted_cpu(self) -> str:
        operands = (o for node in self.named_metadata(CPU_NOTE) for o in self.metadata(node))
        return next((each.string or "" for each in operands if isinstance(each, Metadata)), "")

    def integer_flag(self, name: str) -> int:
        """A flag that the module lacks counts as 0."""
        found = (values.uniform_integer(each.value) for each in self.flags() if each.name == name)
        return next(found, None) or 0

    def flags(self) -> list[Flag]:
        found = []
        for behaviour, name, value in map(self.metadata, self.named_metadata(FLAGS)):
            assert isinstance(behaviour, values.Integer) and isinstance(name, Metadata)
            found.append(Flag(behaviour.signed, name.string or "", value))
        return found

    def remove_flag(self, name: str) -> None:
        listed = zip(self.named_metadata(FLAGS), self.flags(), strict=True)
        self.set_named_metadata(FLAGS, [node for node, flag in listed if flag.name != name])

    def add_flags(self, flags: Iterable[Flag]) -> None:
        """Add those whose names the module does not have."""
        if not (flags := list(flags)):
            return
        present, nodes = {each.name for each in self.flags()}, self.named_metadata(FLAGS)
        for behaviour, name, value in flags:
            if name not in present:
                operands = [
                    values.Integer(types.I32, behaviour),
                    values.metadata_string(name),
                    value,
                ]
                nodes.append(self.add_metadata(operands))
        self.set_named_metadata(FLAGS, nodes)


@functools.lru_cache(maxsize=256)
def _tuple_operands(text: str) -> tuple[str, ...]:
    start = text.find("= !{") + 4 if "= !{" in text else text.find("= distinct !{") + 13
    return tuple(tokens.split(text[start:-1], ",")) if text[start - 2 : start] == "!{" else ()


def _spelled(operand: Constant) -> str:
    if isinstance(operand, Metadata):
        return operand.spelling
    if isinstance(operand, values.Integer):
        return f"{operand.type} {operand.signed}"
    from clcforge.ir.text import printer

    return printer.typed_constant(operand)


@functools.lru_cache(maxsize=1024)
def _plain_operand(text: str) -> Constant | None:
    """Every link reads module flags, which hold only these two kinds."""
    if text[0] == "!" or text == "null":
        return Metadata(text)
    number = _INTEGER.fullmatch(text)
    return values.Integer(types.Integer(int(number[1])), int(number[2])) if number else None
