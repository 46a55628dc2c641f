"""SASS's branches, calls and barriers."""

import numpy as np

from tools.simulator.errors import Stop
from tools.simulator.integers import ballot
from tools.simulator.sass.cubin import INSTRUCTION_BYTES
from tools.simulator.sass.machine import TABLE, Machine
from tools.simulator.sass.syntax import Operand, Statement


def _narrow_to_condition(machine: Machine, statement: Statement) -> None:
    """A branch may have a predicate besides its guard."""
    if statement.operands and statement.operands[0].is_predicate:
        machine.active = machine.active & machine.holds(statement.operands[0])


@TABLE.row("BRA CALL.REL.NOINC")
def _branch(machine: Machine, statement: Statement) -> None:
    """A caller has put the place to return to into a register."""
    _narrow_to_condition(machine, statement)
    position = machine.kernel.labels[str(statement.operands[-1].value)]
    machine.go_to((machine.place[0], position), machine.active)


@TABLE.row("RET.REL.NODEC")
def _return(machine: Machine, statement: Statement) -> None:
    _narrow_to_condition(machine, statement)
    offsets = np.broadcast_to(machine.read(statement.operands[-2]), machine.active.shape)
    for offset in np.unique(offsets[machine.active]).tolist():
        place = (machine.place[0], offset // INSTRUCTION_BYTES)
        machine.go_to(place, machine.active & (offsets == offset))


@TABLE.row("EXIT")
def _exit(machine: Machine, statement: Statement) -> None:
    _narrow_to_condition(machine, statement)
    machine.end(machine.active)


@TABLE.row("BSSY")
def _expect_to_meet(machine: Machine, statement: Statement) -> None:
    """A barrier register holds 1 in the threads that must meet."""
    barrier, warps = statement.operands[0], machine.active.any(axis=1, keepdims=True)
    members, machine.active = machine.active, warps & machine.alive
    machine.write(barrier, members)


@TABLE.row("BREAK")
def _leave(machine: Machine, statement: Statement) -> None:
    _narrow_to_condition(machine, statement)
    machine.write(statement.operands[-1], np.zeros((1, 1), bool))


def _wait_for(machine: Machine, statement: Statement, members: np.ndarray) -> None:
    """The threads that have parted go on as one warp, which counts as issuing this once."""
    is_early = machine.active & (ballot(members & machine.alive & ~machine.active) != 0)
    machine.launch.issued[statement.mnemonic] -= int(is_early.any(axis=1).sum())
    machine.try_again_later(is_early)


@TABLE.row("BSYNC")
def _meet(machine: Machine, statement: Statement) -> None:
    _wait_for(machine, statement, machine.read(statement.operands[0]) == 1)


@TABLE.row("WARPSYNC", may_have="ALL")
def _meet_as_warp(machine: Machine, statement: Statement) -> None:
    mask = machine.read(next(iter(statement.operands), Operand(-1)))
    _wait_for(machine, statement, mask >> machine.batch.lane & 1 == 1)


@TABLE.row("BAR.SYNC", may_have="DEFER_BLOCKING")
def _barrier(machine: Machine, statement: Statement) -> None:
    if statement.operands != [Operand(0)]:
        raise Stop("unknown barrier: only number 0, for the whole block, is modelled")
    machine.wait_at_barrier()


@TABLE.row("NOP YIELD")
def _nothing(_machine: Machine, _statement: Statement) -> None:
    """These only steer the scheduler."""
