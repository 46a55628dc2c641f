"""Reading PTX into functions, variables and statements."""

import functools
import math
import re
import struct
from collections import ChainMap
from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tools.simulator import floats, integers
from tools.simulator.errors import Stop
from tools.simulator.integers import Dtype


class Type(NamedTuple):
    element: Dtype
    length: int = 1  # two for a packed type

    @property
    def size(self) -> int:
        return self.element.itemsize * self.length


_ELEMENTS = {
    **{f"{kind}{8 * n}": np.dtype(f"u{n}") for kind in "bu" for n in (1, 2, 4, 8)},
    **{f"s{8 * n}": np.dtype(f"i{n}") for n in (1, 2, 4, 8)},
    **{"f16": floats.HALF, "bf16": floats.BF16, "f32": floats.FLOAT, "f64": floats.DOUBLE},
    **{"pred": np.dtype(bool), "b128": integers.unsigned(16)},
}
TYPES = {name: Type(element) for name, element in _ELEMENTS.items()}
TYPES |= {f"{name}x2": Type(_ELEMENTS[name], 2) for name in ("u16", "s16", "f16", "bf16", "f32")}


class Register(NamedTuple):
    name: str  # unique within its function
    size: int
    is_negated: bool = False


@dataclass(eq=False)
class Variable:
    name: str
    space: str
    type: Type
    count: int | None  # of its elements if it is an array, and 0 if that is not given
    attributes: list[str]
    initialiser: str

    @property
    def size(self) -> int:
        return self.type.size * (1 if self.count is None else self.count)


@dataclass(eq=False)
class Label:
    position: int = 0
    end_of_loop: int = 0  # if it heads one
    targets: "Statement | None" = None  # if it names a `.branchtargets`


class Address(NamedTuple):
    base: "Operand"
    offset: int


# A string is a special register or a function. A tuple is a vector, a list or a pair `p|q`.
Operand = Register | Variable | Label | Address | int | np.floating | str | tuple["Operand", ...]
Scope = ChainMap[str, Register | Variable | Label]

SINK = Register("_", 0)


def split_name(name: str) -> tuple[str, Set[str]]:
    """`mul.hi.s32` is the instruction `mul.s32` with the modifier `hi`, in any order."""
    opcode, *words = name.split(".")
    types = [word for word in words if word in TYPES]
    return ".".join([opcode, *types]), frozenset(words) - set(types)


class Statement:
    def __init__(self, text: str, scope: Scope) -> None:
        self.text, self._scope = " ".join(text.split()), scope
        self._guard, name, self._operands = _parts(_STATEMENT, self.text)
        self.name, self.modifiers = split_name(name)
        self.opcode, *self.type_names = self.name.split(".")

    @functools.cached_property
    def types(self) -> list[Type]:
        return [TYPES[name] for name in self.type_names]

    @functools.cached_property
    def guard(self) -> Operand | None:
        return _operand(self._guard, self._scope) if self._guard else None

    @functools.cached_property
    def operands(self) -> tuple[Operand, ...]:
        return _operands(self._operands, self._scope)


@dataclass(eq=False)
class Function:
    name: str
    is_kernel: bool
    results: list[Variable]
    parameters: list[Variable]
    directives: str
    body: list[Statement | Label] = field(default_factory=list)


@dataclass
class Module:
    functions: dict[str, Function] = field(default_factory=dict)
    scope: Scope = field(default_factory=ChainMap)


_ITEM = re.compile(
    r"""\s*(?:
        \.(?:version|target|address_size|file|loc)\b.* | \.section[^{]*\{[^}]*\} | \.pragma[^;]*;
      | (?P<brace>[{}])
      | (?P<label>[\w$%]+)\s*:(?!:) (?:\s*\.(?:(?P<targets>branchtargets[^;]*)|call[^;]*);)?
      | (?P<function>(?:\.(?:visible|extern|weak)\s+)*\.(?:entry|func)\b[^{;]*)(?P<end>[{;])
      | (?P<declaration>\.[^;]*);
      | (?P<statement>[^;]+);
    )""",
    re.VERBOSE,
)
_HEADER = re.compile(r"(?s).*?\.(entry|func)\s*(?:\((.*?)\))?\s*([\w$]+)\s*(?:\((.*?)\))?(.*)")
_DECLARATION = re.compile(r"(?s)((?:\.attribute\(.*?\)\s*|\.\w+\s*|\d+\s+)+)([^=]*)(?:=(.*))?")
_STATEMENT = re.compile(r"(?:@(\S+) )?([\w.:]+) ?(.*)")
_OPERAND = re.compile(r"\{[^}]*\}|\([^)]*\)|\[[^\]]*\]|[^,\s][^,]*")
_SPACES = {"reg", "param", "global", "const", "shared", "local"}


def parse(text: str) -> Module:
    module = Module()
    scope, body = module.scope, []
    for item in _items(text):
        if item["function"]:
            function = _function(item["function"])
            if item["end"] == "{":
                module.functions[function.name], body = function, function.body
                scope = scope.new_child({v.name: v for v in function.results + function.parameters})
        elif item["brace"]:
            scope = scope.new_child() if item["brace"] == "{" else scope.parents
        elif item["targets"]:
            scope[item["label"]] = Label(targets=Statement(item["targets"], scope))
        elif item["label"]:
            scope[item["label"]] = label = Label()
            body.append(label)
        elif item["declaration"]:
            _declare(item["declaration"], scope, item.start())
        elif item["statement"]:
            body.append(Statement(item["statement"], scope))
    return module


def _items(text: str) -> Iterator[re.Match[str]]:
    text, position = re.sub(r"//.*|(?s:/\*.*?\*/)", "", text).rstrip(" \t\r\n\0"), 0
    while position < len(text):
        if not (item := _ITEM.match(text, position)):
            raise Stop(f"this is not PTX: {text[position : position + 60].strip()!r}")
        yield item
        position = item.end()


def _parts(pattern: re.Pattern[str], text: str) -> tuple[str, ...]:
    if not (found := pattern.fullmatch(text.strip())):
        raise Stop(f"this is not PTX: {text.strip()[:60]!r}")
    return found.groups(default="")


def _function(header: str) -> Function:
    kind, results, name, parameters, directives = _parts(_HEADER, header)
    return Function(name, kind == "entry", _listed(results), _listed(parameters), directives)


def _listed(text: str) -> list[Variable]:
    return [variable for each in text.split(",") if each.strip() for variable in _variables(each)]


def _variables(declaration: str) -> Iterator[Variable]:
    qualifiers, names, initialiser = _parts(_DECLARATION, declaration)
    words = re.findall(r"\.(\w+)", qualifiers)
    spaces, types = ([word for word in words if word in known] for known in (_SPACES, TYPES))
    if not spaces or not types or {"v2", "v4"} & set(words):
        raise Stop(f"unknown declaration: {declaration.strip()[:60]}")
    for each in names.split(","):
        sides = [int(side or 0) for side in re.findall(r"\[(\d*)\]", each)]
        name, count = each.partition("[")[0].strip(), math.prod(sides) if sides else None
        others = [word for word in words if word not in TYPES]
        others.remove(spaces[0])
        yield Variable(name, spaces[0], TYPES[types[0]], count, others, initialiser.strip())


def _declare(declaration: str, scope: Scope, unique: int) -> None:
    for variable in _variables(declaration):
        name = variable.name
        if variable.space == "reg":
            name = re.sub(r"<\d+>", "<>", name)  # `%r<9>` declares %r0 to %r8
            scope[name] = Register(f"{unique}{name}", variable.size)
        elif "extern" not in variable.attributes or name not in scope:
            scope[name] = variable


def _operands(text: str, scope: Scope) -> tuple[Operand, ...]:
    return tuple(_operand(each.strip(), scope) for each in _OPERAND.findall(text))


def _operand(text: str, scope: Scope) -> Operand:
    if text[0] in "{(":
        return _operands(text[1:-1], scope)
    if "|" in text:
        return _operands(text.replace("|", ","), scope)
    if text[0] == "[" or (text[0] not in "-0123456789" and "+" in text):
        base, _, offset = text.strip("[] ").partition("+")
        return Address(_operand(base.strip(), scope), int(offset or "0", 0))
    if text[0] in "-0123456789":
        return number(text)
    name = text.removeprefix("!")
    found = SINK if name == "_" else scope.get(name)
    if isinstance(numbered := scope.get(name.rstrip("0123456789") + "<>"), Register):
        found = found or numbered._replace(name=numbered.name + name)
    if isinstance(found, Register):
        return found._replace(is_negated=name != text)
    return found or name


def number(text: str) -> int | np.floating:
    if text[:2] in ("0f", "0F", "0d", "0D"):
        data = struct.pack("<Q", int(text[2:], 16))
        value: np.floating = np.frombuffer(data, np.float32 if text[1] in "fF" else np.float64)[0]
        return value
    return np.float64(text) if "." in text else int(text.removesuffix("U"), 0)
