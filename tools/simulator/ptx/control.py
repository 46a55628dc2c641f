"""PTX's branches, calls and barriers."""

import numpy as np

from tools.simulator.errors import Stop, Trapped
from tools.simulator.memory import Space
from tools.simulator.ptx import ordering, system_calls
from tools.simulator.ptx.machine import PREDICATE, TABLE, U32, U64, Frame, Machine, listed
from tools.simulator.ptx.syntax import Operand, Statement, Variable


@TABLE.row("bra brx.idx", may_have="uni")
def _branch(machine: Machine, statement: Statement) -> None:
    labels, here = ordering.targets(statement), machine.place[-1]
    index = machine.read(statement.operands[0] if statement.opcode == "brx" else 0, U32)
    if np.any(machine.active & (index >= len(labels))):
        raise Stop("the index is beyond the list of targets")
    for n, label in enumerate(labels):
        goes_round = label.position <= here < label.end_of_loop
        position = label.end_of_loop if goes_round else label.position
        who = machine.active if len(labels) == 1 else machine.active & (index == n)
        machine.go_to((*machine.place[:-1], position), who)


@TABLE.row("call", may_have="uni")
def _call(machine: Machine, statement: Statement) -> None:
    """The callee's parameters are the caller's own variables, under other names."""
    operands = [*statement.operands, ()]
    results = operands.pop(0) if type(operands[0]) is tuple else ()
    callee, arguments = operands[:2]
    passed = [_address(machine, each) for each in (*listed(results), *listed(arguments))]
    if isinstance(callee, str) and callee not in machine.image.functions:
        system_calls.call(machine, callee, passed)
        return
    targets = np.broadcast_to(machine.read(callee, U64), machine.active.shape)
    for target in np.unique(targets[machine.active]).tolist():
        if target not in machine.image.function_at:
            raise Stop(f"no function is at {target:#x}")
        function = machine.image.functions[machine.image.function_at[target]]
        # `__cxa_pure_virtual` takes nothing, and stands for a function of any type.
        declared = function.results + function.parameters
        addresses = dict(zip(declared, passed, strict=bool(declared)))
        machine.frames.setdefault((*machine.place, target), Frame(function, addresses))
        machine.go_to((*machine.place, target, 0), machine.active & (targets == target))


def _address(machine: Machine, operand: Operand) -> int:
    if not isinstance(operand, Variable):
        raise Stop("unknown kind of argument: it is not in the space .param")
    return machine.address_of(operand)


@TABLE.row("ret", may_have="uni")
def _return(machine: Machine, _statement: Statement) -> None:
    calls = machine.place[:-1]
    if len(calls) == 1:
        machine.end(machine.active)
        return
    *outer, call, _callee = calls
    has_left = machine.statement.guard is None
    if has_left and not any(place[: len(calls)] == calls for place in machine.places()):
        machine.memory.free(Space.PRIVATE, machine.frames.pop(calls).blocks)
    machine.go_to((*outer, call + 1), machine.active)


@TABLE.row("exit")
def _exit(machine: Machine, _statement: Statement) -> None:
    machine.end(machine.active)


@TABLE.row("trap")
def _trap(machine: Machine, _statement: Statement) -> None:
    raise Trapped(machine.launch.printed)


@TABLE.row("nanosleep.u32")
def _sleep(machine: Machine, _statement: Statement) -> None:
    machine.poll()


def _refuse_named_barriers(operands: tuple[Operand, ...]) -> None:
    if operands != (0,):
        raise Stop("unknown barrier: only number 0, for the whole block, is modelled")


@TABLE.row("{bar,barrier}.sync", may_have="cta aligned")
def _barrier(machine: Machine, statement: Statement) -> None:
    _refuse_named_barriers(statement.operands)
    machine.wait_at_barrier()


@TABLE.row("{bar,barrier}.red.{popc.u32,and.pred,or.pred}", may_have="cta aligned")
def _reducing_barrier(machine: Machine, statement: Statement) -> None:
    destination, *barrier, vote = statement.operands
    _refuse_named_barriers(tuple(barrier))
    machine.barrier_votes = np.where(
        machine.active, machine.read(vote, PREDICATE), machine.barrier_votes
    )

    def finish() -> None:
        ayes = machine.batch.count_by_group(machine.alive & machine.barrier_votes)
        noes = machine.batch.count_by_group(machine.alive & ~machine.barrier_votes)
        results = {"popc": ayes.astype(U32), "and": noes == 0, "or": ayes > 0}
        (operation,) = results.keys() & statement.modifiers
        machine.write(destination, results[operation])

    machine.wait_at_barrier(finish)
