"""LLVM's types. Two are equal if IR spells them alike, which is how each prints."""

import functools
from collections.abc import Callable, Iterable, Iterator

from clcforge.ir.text import tokens

# Total bits and fraction bits of the IEEE interchange formats.
_FORMATS = {
    "half": (16, 10),
    "bfloat": (16, 7),
    "float": (32, 23),
    "double": (64, 52),
    "fp128": (128, 112),
}
_OTHER_FLOAT_BITS = {"x86_fp80": 80, "ppc_fp128": 128}


class Type:
    """This class itself serves the types that have no parts, such as `void` and `label`."""

    def __init__(self, spelling: str) -> None:
        self._spelling = spelling

    def __repr__(self) -> str:
        return self._spelling

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Type) and self._spelling == other._spelling

    def __hash__(self) -> int:
        return hash(self._spelling)

    @property
    def parts(self) -> tuple["Type", ...]:
        """Gives the types of which this one is made."""
        return ()

    @property
    def is_aggregate(self) -> bool:
        return isinstance(self, Struct | Array)

    @property
    def scalar(self) -> "Type":
        """Gives the type of a vector's lanes. Any other type is its own."""
        return self

    @property
    def lanes(self) -> int:
        """Gives 0 unless it is a vector."""
        return 0

    @property
    def integer_bits(self) -> int:
        """Gives the width of an integer or of a vector's integer lanes; otherwise 0."""
        return self.scalar.bits if isinstance(self.scalar, Integer) else 0

    @property
    def float_bits(self) -> int:
        return self.scalar.bits if isinstance(self.scalar, Float) else 0

    def with_scalar(self, scalar: "Type") -> "Type":
        """Gives the type with as many lanes of another scalar."""
        return scalar

    def walk(self) -> Iterator["Type"]:
        """This type and all within it, once each."""
        queue, seen = [self], {self}
        for each in queue:
            yield each
            queue += [part for part in dict.fromkeys(each.parts) if part not in seen]
            seen.update(each.parts)


class Integer(Type):
    def __init__(self, bits: int) -> None:
        super().__init__(f"i{bits}")
        self.bits = bits


class Float(Type):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.name = name
        # A format that is not IEEE's has no `fraction_bits`.
        self.bits, self.fraction_bits = _FORMATS.get(name) or (_OTHER_FLOAT_BITS[name], 0)


class Pointer(Type):
    def __init__(self, space: int = 0) -> None:
        super().__init__(f"ptr addrspace({space})" if space else "ptr")
        self.space = space


class Vector(Type):
    def __init__(self, element: Type, count: int, *, is_scalable: bool = False) -> None:
        super().__init__(f"<{'vscale x ' * is_scalable}{count} x {element}>")
        self.element = element
        self.count = count
        self.is_scalable = is_scalable

    @property
    def parts(self) -> tuple[Type, ...]:
        return (self.element,)

    @property
    def scalar(self) -> Type:
        return self.element

    @property
    def lanes(self) -> int:
        return self.count

    def with_scalar(self, scalar: Type) -> Type:
        return Vector(scalar, self.count, is_scalable=self.is_scalable)


class Array(Type):
    def __init__(self, element: Type, count: int) -> None:
        super().__init__(f"[{count} x {element}]")
        self.element = element
        self.count = count

    @property
    def parts(self) -> tuple[Type, ...]:
        return (self.element,)


class Struct(Type):
    def __init__(self, members: Iterable[Type], *, is_packed: bool = False) -> None:
        self._members = tuple(members)
        self._is_packed = is_packed
        braced = f"{{ {', '.join(map(str, self._members))} }}" if self._members else "{}"
        super().__init__(f"<{braced}>" if is_packed else braced)

    @property
    def members(self) -> tuple[Type, ...]:
        return self._members

    @property
    def is_packed(self) -> bool:
        return self._is_packed

    @property
    def parts(self) -> tuple[Type, ...]:
        return self.members


class NamedStruct(Struct):
    """It belongs to one module, from which its members are read when they are first needed."""

    def __init__(self, spelling: str, read_body: Callable[[], Struct | None]) -> None:
        Type.__init__(self, spelling)
        self._read_body = read_body

    @property
    def name(self) -> str:
        return tokens.name_of(str(self))

    @functools.cached_property
    def body(self) -> Struct | None:
        """An opaque type has None."""
        return self._read_body()

    @property
    def members(self) -> tuple[Type, ...]:
        return self.body.members if self.body else ()

    @property
    def is_packed(self) -> bool:
        return self.body is not None and self.body.is_packed


class Extension(Type):
    """A target's own opaque type, such as SPIR-V's events and images."""

    def __init__(self, quoted_name: str, parameters: Iterable[Type | int] = ()) -> None:
        self.name = quoted_name.strip('"')
        self.parameters = tuple(parameters)
        super().__init__(f"target({', '.join([quoted_name, *map(str, self.parameters)])})")


class Signature(Type):
    """The type of a function."""

    def __init__(
        self, result: Type, parameters: Iterable[Type], *, is_variadic: bool = False
    ) -> None:
        self.result = result
        self.parameters = tuple(parameters)
        self.is_variadic = is_variadic
        listed = [*map(str, self.parameters), *["..."] * is_variadic]
        super().__init__(f"{result} ({', '.join(listed)})")

    @property
    def parts(self) -> tuple[Type, ...]:
        return (self.result, *self.parameters)


VOID, LABEL, METADATA, TOKEN = map(Type, ("void", "label", "metadata", "token"))
I1, I8, I16, I32, I64 = map(Integer, (1, 8, 16, 32, 64))
FLOATS = {name: Float(name) for name in (*_FORMATS, *_OTHER_FLOAT_BITS)}
HALF, BFLOAT, FLOAT, DOUBLE = (FLOATS[name] for name in ("half", "bfloat", "float", "double"))
POINTER = Pointer()


def integer(bits: int, like: Type = VOID) -> Type:
    """Gives an integer type, with as many lanes as `like`."""
    return like.with_scalar(Integer(bits))


def member(aggregate: Type, index: int) -> Type:
    """Gives the type of an element of a struct, an array or a vector."""
    return aggregate.parts[index if isinstance(aggregate, Struct) else 0]


def literal(type_: Type) -> Type:
    """Gives the same type with no named struct in it, which any module can use."""
    if isinstance(type_, Struct):
        return Struct(map(literal, type_.members), is_packed=type_.is_packed)
    return Array(literal(type_.element), type_.count) if isinstance(type_, Array) else type_
