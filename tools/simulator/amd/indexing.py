"""Registers that are chosen at run time, by an index in M0."""

from tools.accuracy.formats import Array
from tools.simulator.amd.machine import TABLE, TYPES, Machine
from tools.simulator.amd.syntax import M0, Operand, Register, Statement, register_of
from tools.simulator.errors import Stop

# On gfx9 a wave switches a mode on, in which every instruction indexes. Compilers use it for moves.
_MODE = Register("gpr_idx")
_OFF, _SOURCE, _DESTINATION = range(3)
_MODES = {"gpr_idx(SRC0)": _SOURCE, "gpr_idx(DST)": _DESTINATION}


def _move(machine: Machine, statement: Statement, mode: int, indices: Array) -> None:
    dtype, (destination, source) = TYPES[statement.name[-3:]], statement.operands
    waves = machine.active
    for index in machine.distinct(indices):
        machine.active = waves & (indices == index)
        value = machine.read(_moved(source, index) if mode == _SOURCE else source, dtype)
        to = _moved(destination, index) if mode == _DESTINATION else destination
        machine.set(register_of(to), value)


def _moved(operand: Operand, index: int) -> Operand:
    register = register_of(operand)
    return Operand(register._replace(first=register.first + index))


@TABLE.row("v_movrel{s,d}_b32 s_movrel{s,d}_b{32,64}")
def _move_relative(machine: Machine, statement: Statement) -> None:
    mode = _SOURCE if "movrels" in statement.name else _DESTINATION
    _move(machine, statement, mode, machine.get(M0))


@TABLE.row("s_set_gpr_idx_on")
def _switch_on(machine: Machine, statement: Statement) -> None:
    index, mode = statement.operands
    if mode.value not in _MODES:
        raise Stop("unknown mode of indexing")
    machine.set(M0, machine.get(M0) & 0xFFFFFF00 | machine.read(index) & 0xFF)
    machine.set(_MODE, machine.read(Operand(_MODES[str(mode.value)])))
    machine.has_indexed = True


@TABLE.row("s_set_gpr_idx_off")
def _switch_off(machine: Machine, _statement: Statement) -> None:
    machine.set(_MODE, machine.read(Operand(_OFF)))


def ran_indexed(machine: Machine, statement: Statement) -> bool:
    """Runs an instruction of the vector unit if the mode is on, and says whether it is."""
    # In a wave that has never switched it, the register holds the pattern of all unwritten ones.
    if not machine.has_indexed or {_SOURCE, _DESTINATION}.isdisjoint(
        machine.distinct(machine.get(_MODE))
    ):
        return False
    if statement.name != "v_mov_b32" or statement.modifiers:
        raise Stop("unknown instruction: only plain moves are modelled with an index")
    _move(machine, statement, machine.shared_value(_MODE), machine.get(M0) & 0xFF)
    return True
