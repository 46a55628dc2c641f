"""The registers of a batch of threads, and the table of SASS's instructions."""

from collections.abc import Callable

import numpy as np

from tools.accuracy.formats import Array
from tools.simulator import engine, floats, integers
from tools.simulator.engine import Launch
from tools.simulator.errors import Stop
from tools.simulator.grid import Batch
from tools.simulator.integers import Dtype
from tools.simulator.memory import GARBAGE, Access, Space
from tools.simulator.sass import syntax
from tools.simulator.sass.cubin import BANK_BYTES, Kernel
from tools.simulator.sass.syntax import Address, Operand, Real, Register, Statement
from tools.simulator.table import Table

U32, U64, S32, S64 = (np.dtype(each) for each in ("u4", "u8", "i4", "i8"))

Handler = Callable[["Machine", Statement], None]
TABLE: Table[Handler] = Table(syntax.split_name)

_ZERO, _UNWRITTEN = (integers.constant(each, U32) for each in (0, GARBAGE * 0x01010101))
_ONE_LANE = np.ones((1, 1), bool)


class Machine(engine.Machine):
    """Each thread has its own copy of a uniform register too, and a predicate is 0 or 1."""

    def __init__(self, launch: Launch, batch: Batch, kernel: Kernel) -> None:
        super().__init__(launch, batch, runners=batch.exists, entry=0)
        self.kernel = kernel
        self._words: dict[Register, Array] = {}

    def describe(self) -> str:
        return f"`{self.kernel.code[self.place[-1]].text}`"

    def execute(self) -> None:
        statement = self.kernel.code[self.place[-1]]
        handler = TABLE.find(statement.name, statement.modifiers)
        self.count(statement.mnemonic)
        if statement.guard:
            self.active = self.active & self.holds(statement.guard)
        if self.active.any():
            handler(self, statement)

    def holds(self, predicate: Operand) -> Array:
        register = register_of(predicate)
        is_set = _ONE_LANE if register.number is None else self._word(register) != 0
        return is_set != predicate.is_inverted

    def _word(self, register: Register, offset: int = 0) -> Array:
        file, number = register
        if number is None:
            return _ZERO
        return self._words.get(Register(file, number + offset), _UNWRITTEN)

    def words(self, operand: Operand, count: int) -> list[Array]:
        value = operand.value
        if isinstance(value, Register):
            return [self._word(value, n) for n in range(count)]
        if isinstance(value, Real):
            return [*[_ZERO] * (count - 1), integers.constant(value.word, U32)]
        if isinstance(value, int):
            return [integers.constant(value >> 32 * n, U32) for n in range(count)]
        return self.load(self.constant(operand), count)

    def constant(self, operand: Operand) -> Access:
        if not isinstance(operand.value, Address) or operand.value.bank is None:
            raise Stop(f"unknown operand '{operand.value}'")
        addresses = self.address(operand) + operand.value.bank * BANK_BYTES
        return Access(Space.CONSTANT, addresses, _ONE_LANE if addresses.size == 1 else self.active)

    def load(self, access: Access, count: int) -> list[Array]:
        return list(np.moveaxis(self.memory.load(access, 4 * count).view(U32), -1, 0))

    def address(self, operand: Operand) -> Array:
        if not isinstance(operand.value, Address):
            raise Stop(f"unknown address '{operand.value}'")
        total = integers.constant(0, S64)
        for value, is_wide, factor in operand.value.terms:
            total = total + self.read(Operand(value), S64 if is_wide else S32) * factor
        return total

    def read(self, operand: Operand, dtype: Dtype = U32) -> Array:
        if operand.part:
            raise Stop(f"unknown part '{operand.part}' of a register")
        words = self.words(operand, dtype.itemsize // 4)
        pattern = words[0] if len(words) == 1 else words[1].astype(U64) << 32 | words[0]
        return modified(operand, pattern.view(dtype))

    def write_words(self, operand: Operand, words: list[Array]) -> None:
        file, first = register_of(operand)
        for n, word in enumerate(words if first is not None else ()):
            register = Register(file, (first or 0) + n)
            if self.active is not self.alive:
                word = np.where(self.active, word, self._word(register))
            self._words[register] = word

    def write(self, operand: Operand, value: Array) -> None:
        pattern = integers.bits(value)
        upper = [(pattern >> 32).astype(U32)] if value.itemsize == 8 else []
        self.write_words(operand, [pattern.astype(U32, copy=False), *upper])


def modified(operand: Operand, value: Array) -> Array:
    if floats.is_float(value):
        value = floats.absolute(value) if operand.is_absolute else value
        return floats.negated(value) if operand.is_negated else value
    return -value if operand.is_negated else ~value if operand.is_inverted else value


def register_of(operand: Operand) -> Register:
    if not isinstance(operand.value, Register):
        raise Stop(f"unknown operand '{operand.value}'")
    return operand.value
