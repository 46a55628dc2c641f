"""What a constant puts in memory: bytes, and addresses that the loader fills in."""

import operator
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from clcforge.ir import llvm, types, values
from clcforge.ir.module import Module
from clcforge.ir.types import Type
from clcforge.ir.values import Constant
from clcforge.mangling import shown
from clcforge.targets import NVPTX64

_SPACES = NVPTX64.spaces
_ARITHMETIC = {"add": operator.add, "sub": operator.sub, "xor": operator.xor}
_RESIZING = ("bitcast", "trunc", "ptrtoint", "ptrtoaddr", "inttoptr")


class Inexpressible(Exception):
    """Something that an initialiser in PTX cannot hold."""


class Address(NamedTuple):
    symbol: values.Global
    space: int  # generic, or the one in which the symbol lies
    offset: int
    bits: int  # those that are kept, from the lowest

    @property
    def base(self) -> Constant:
        type_ = types.Pointer(self.space)
        is_cast = type_ != self.symbol.type
        return values.Expression("addrspacecast", type_, [self.symbol]) if is_cast else self.symbol


class Contents(NamedTuple):
    data: bytearray  # with zeros for the addresses, and for what is undefined
    addresses: dict[int, Address]  # by their offsets, in order


class Evaluator:
    """Evaluates the constants of one module."""

    def __init__(self, module: Module, expected: Iterable[Type]) -> None:
        """It is quicker to measure the `expected` types all at once."""
        self._module = module
        self._layouts = llvm.layouts(module, expected)

    def layout(self, type_: Type) -> llvm.Layout:
        if type_ not in self._layouts:
            self._layouts |= llvm.layouts(self._module, [type_])
        return self._layouts[type_]

    def contents(self, constant: Constant) -> Contents:
        found = Contents(bytearray(self.layout(constant.type).size), {})
        self._write(found, 0, constant)
        return found

    def _write(self, into: Contents, at: int, constant: Constant) -> None:
        if isinstance(constant, values.Aggregate) and (offsets := self._offsets(constant.type)):
            for offset, element in zip(offsets, constant.elements, strict=True):
                self._write(into, at + offset, element)
        elif isinstance(constant, values.Bytes):
            into.data[at : at + len(constant.data)] = constant.data
        elif isinstance(value := self._value(constant), int):
            size = (value.bit_length() + 7) // 8
            into.data[at : at + size] = value.to_bytes(size, "little")
        else:
            self._check(value)
            into.addresses[at] = value

    def _offsets(self, aggregate: Type) -> Sequence[int]:
        """There are none in a vector whose lanes share bytes."""
        if isinstance(aggregate, types.Array):
            step = self.layout(aggregate.element).size
            return [n * step for n in range(aggregate.count)]
        if isinstance(aggregate, types.Vector):
            step, shared = divmod(self._bits(aggregate.element), 8)
            return () if shared else range(0, step * aggregate.count, step)
        return self.layout(aggregate).offsets

    def _bits(self, type_: Type) -> int:
        lane = type_.integer_bits or type_.float_bits or 8 * self.layout(type_.scalar).size
        return lane * max(type_.lanes, 1)

    def _check(self, address: Address) -> None:
        symbol = self._module[address.symbol.name]
        if symbol.is_function and address.offset:
            raise Inexpressible(f"an address within the function {shown(symbol.name)}")
        if symbol.space not in (_SPACES.generic, _SPACES.global_, _SPACES.constant):
            raise Inexpressible(
                f"the address of {shown(symbol.name)}, outside global and constant memory"
            )
        if address.bits % 8:
            raise Inexpressible(f"{address.bits} bits of the address of {shown(symbol.name)}")

    def _value(self, constant: Constant) -> int | Address:
        """Evaluates a scalar or a vector."""
        if isinstance(constant, values.Integer):
            return constant.unsigned
        if isinstance(constant, values.Real):
            return constant.pattern
        if isinstance(constant, values.Keyword):
            return 0
        if isinstance(constant, values.Global):
            return self._address(constant)
        if isinstance(constant, values.Expression):
            return self._computed(constant)
        if isinstance(constant, values.Opaque):
            raise Inexpressible(f"'{constant.spelling}'")
        is_splat = isinstance(constant, values.Splat)
        lanes = constant.operands * (constant.type.lanes if is_splat else 1)
        return sum(self._number(each) << n * self._bits(each.type) for n, each in enumerate(lanes))

    def _number(self, constant: Constant) -> int:
        if isinstance(value := self._value(constant), Address):
            raise Inexpressible(f"arithmetic on the address of {shown(value.symbol.name)}")
        return value

    def _address(self, named: values.Global) -> int | Address:
        symbol = self._module[named.name]
        if symbol.is_alias and (aliasee := symbol.parse_variable().initialiser):
            return self._value(aliasee)
        return Address(named, symbol.space, 0, self._bits(named.type))

    def _computed(self, expression: values.Expression) -> int | Address:
        opcode, (first, *others) = expression.opcode, expression.operands
        if expression.type.lanes and opcode != "bitcast":
            raise Inexpressible(f"'{opcode}' of vectors")
        value, bits = self._value(first), self._bits(expression.type)
        if opcode == "addrspacecast":
            return self._cast(value, expression.type)
        if opcode in _RESIZING:
            if isinstance(value, Address):
                return value._replace(bits=min(value.bits, bits))
            return value % (1 << bits)
        if opcode == "getelementptr":
            return _combined("add", value, self._distance(expression.element_type, others), bits)
        return _combined(opcode, value, self._value(others[0]), bits)

    def _cast(self, value: int | Address, to: Type) -> int | Address:
        assert isinstance(to, types.Pointer)
        if value == 0:
            return 0
        if not isinstance(value, Address):
            raise Inexpressible(f"the address {value:#x} in another address space")
        symbol = self._module[value.symbol.name]
        # A variable that names no address space lies in global memory.
        own = symbol.space or (_SPACES.generic if symbol.is_function else _SPACES.global_)
        if to.space not in (_SPACES.generic, own):
            raise Inexpressible(f"the address of {shown(symbol.name)} in another address space")
        return value._replace(space=to.space, bits=self._bits(to))

    def _distance(self, element: Type, indices: list[Constant]) -> int:
        type_: Type = types.Array(element, 0)
        total = 0
        for each in indices:
            index = values.Integer(each.type, self._number(each)).signed
            part = types.member(type_, index)
            is_struct = isinstance(type_, types.Struct)
            total += (
                self.layout(type_).offsets[index] if is_struct else index * self.layout(part).size
            )
            type_ = part
        return total


def _combined(opcode: str, left: int | Address, right: int | Address, bits: int) -> int | Address:
    if isinstance(left, int):
        if isinstance(right, int):
            return int(_ARITHMETIC[opcode](left, right)) % (1 << bits)
        if opcode == "add":
            return _combined(opcode, right, left, bits)
        left = right
    elif left.bits == bits and opcode in ("add", "sub"):
        if isinstance(right, int):
            offset = _ARITHMETIC[opcode](left.offset, right)
            return left._replace(offset=values.Integer(types.Integer(bits), offset).signed)
        if opcode == "sub" and left._replace(offset=0) == right._replace(offset=0):
            return (left.offset - right.offset) % (1 << bits)
    raise Inexpressible(f"arithmetic on the address of {shown(left.symbol.name)}")
