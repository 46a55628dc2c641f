"""SASS's moves, loads and stores."""

import numpy as np

from tools.simulator import integers
from tools.simulator.errors import Stop
from tools.simulator.memory import Access, Space
from tools.simulator.ptx import warp
from tools.simulator.sass.machine import TABLE, U32, Machine
from tools.simulator.sass.syntax import Operand, Register, Statement

_SPACES = {"G": Space.GLOBAL, "L": Space.PRIVATE, "S": Space.SHARED}
_PREDICATES = [Operand(Register("P", n)) for n in range(7)]


def _word_count(statement: Statement) -> int:
    return 4 if "128" in statement.modifiers else 2 if "64" in statement.modifiers else 1


@TABLE.row("{,U}MOV R2UR {,U}LDC", may_have="64")
def _move(machine: Machine, statement: Statement) -> None:
    destination, source = statement.operands
    machine.write_words(destination, machine.words(source, _word_count(statement)))


@TABLE.row("LDC.U8 LDG.E.U8", may_have="CONSTANT")
def _load_byte(machine: Machine, statement: Statement) -> None:
    destination, address = statement.operands
    access = (
        machine.constant(address)
        if statement.name == "LDC"
        else _access(machine, statement, address)
    )
    machine.write(destination, machine.memory.load(access, 1)[..., 0])


@TABLE.row("{,U}SEL")
def _select(machine: Machine, statement: Statement) -> None:
    destination, a, b, condition = statement.operands
    machine.write(destination, np.where(machine.holds(condition), machine.read(a), machine.read(b)))


@TABLE.row("S2R S2UR CS2R")
def _special(machine: Machine, statement: Statement) -> None:
    destination, name = statement.operands[0], str(statement.operands[1].value)
    batch, zero = machine.batch, integers.constant(0, U32)
    known = {"SRZ": zero, "SR_CgaCtaId": zero, "SR_LANEID": batch.lane}
    for axis, thread, block in zip("XYZ", batch.local_id, batch.group_id, strict=True):
        known |= {f"SR_TID.{axis}": thread, f"SR_CTAID.{axis}": block}
    if name not in known:
        raise Stop(f"unknown name '{name}'")
    machine.write(destination, known[name].astype("u8" if statement.name == "CS2R" else "u4"))


@TABLE.row("P2R")
def _pack_predicates(machine: Machine, statement: Statement) -> None:
    destination, _, rest, mask = statement.operands
    packed = sum(machine.holds(each).astype(U32) << n for n, each in enumerate(_PREDICATES))
    machine.write(
        destination, machine.read(rest) & ~machine.read(mask) | packed & machine.read(mask)
    )


@TABLE.row("R2P")
def _unpack_predicates(machine: Machine, statement: Statement) -> None:
    packed, mask = map(machine.read, statement.operands[1:])
    for n, each in enumerate(_PREDICATES):
        if mask.item() >> n & 1:
            machine.write(each, packed >> n & 1)


def _access(machine: Machine, statement: Statement, operand: Operand) -> Access:
    return Access(_SPACES[statement.name[-1]], machine.address(operand), machine.active)


@TABLE.row("LDG.E LDL LDS", may_have="64 128 CONSTANT LU")
def _load(machine: Machine, statement: Statement) -> None:
    destination, address = statement.operands
    access = _access(machine, statement, address)
    machine.write_words(destination, machine.load(access, _word_count(statement)))


@TABLE.row("STG.E STL STS", may_have="64 128 U16")
def _store(machine: Machine, statement: Statement) -> None:
    address, source = statement.operands
    words = np.stack(np.broadcast_arrays(*machine.words(source, _word_count(statement))), axis=-1)
    values = words.astype("u2") if "U16" in statement.modifiers else words
    machine.memory.store(_access(machine, statement, address), values)


@TABLE.row("SHFL.{UP,DOWN,BFLY,IDX}")
def _shuffle(machine: Machine, statement: Statement) -> None:
    in_range, destination, *sources = statement.operands
    value, b, c = (np.broadcast_to(machine.read(each), machine.active.shape) for each in sources)
    (mode,) = statement.modifiers
    source, is_in_range = warp.shuffled_from(mode.lower(), machine.batch.lane, b, c)
    machine.write(destination, np.take_along_axis(value, source, axis=1))
    machine.write(in_range, is_in_range)
