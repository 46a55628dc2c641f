"""PTX's moves, loads, stores and atomics."""

from collections.abc import Callable

import numpy as np

from tools.accuracy.formats import Array
from tools.simulator import atomics, integers, memory
from tools.simulator.errors import Stop
from tools.simulator.memory import Access, Space
from tools.simulator.ptx.image import SPACES
from tools.simulator.ptx.machine import TABLE, U64, Machine, listed
from tools.simulator.ptx.syntax import Address, Operand, Register, Statement, Variable

_MOVED = "{{b,u,s}{8,16,32,64},b128,f32,f64}"
_SPACE = "{global,const,shared,shared::cta,local,param,param::entry,param::func}"
# Every access is seen by all threads at once here, so orders, scopes and caches change nothing.
_ORDER = "weak volatile relaxed acquire release acq_rel sc cta cluster gpu sys gl"
_CACHE = "nc ca cg cs lu cv wb wt L1::{no_allocate,evict_{normal,unchanged,first,last}}"


@TABLE.row(f"mov.{{pred,{_MOVED}}}")
def _move(machine: Machine, statement: Statement) -> None:
    """A vector on either side packs or unpacks."""
    (type_,), (destinations, sources) = statement.types, map(listed, statement.operands)
    if len(sources) == 1:
        value = machine.read(sources[0], type_.element)
    else:
        part = integers.unsigned(type_.size // len(sources))
        value = integers.concatenated(*(machine.read(each, part) for each in sources))
    parts = integers.split(value, integers.unsigned(type_.size // len(destinations)))
    for n, destination in enumerate(destinations):
        machine.write(destination, parts[..., n])


def _space(statement: Statement) -> Space | None:
    names = (each.partition("::")[0] for each in statement.modifiers)
    return next((SPACES[name] for name in names if name in SPACES), None)


@TABLE.row(f"cvta.{_SPACE}.u64", may_have="to")
def _convert_address(machine: Machine, statement: Statement) -> None:
    space, address = _space(statement), machine.read(statement.operands[1], U64)
    assert space
    to_space = "to" in statement.modifiers
    machine.write(
        statement.operands[0], address - space.window if to_space else address + space.window
    )


@TABLE.row(f"isspacep.{_SPACE}")
def _is_in_space(machine: Machine, statement: Statement) -> None:
    space, address = _space(statement), machine.read(statement.operands[1], U64)
    assert space
    machine.write(statement.operands[0], memory.is_in(space, address))


def _access(machine: Machine, statement: Statement, operand: Operand, size: int) -> Access:
    assert isinstance(operand, Address)
    space, base = _space(statement), operand.base
    pointer = integers.unsigned(base.size) if isinstance(base, Register) else U64
    addresses = machine.read(operand, pointer)
    if isinstance(base, Variable) and not space:
        addresses = addresses + SPACES[base.space].window
    if np.any((addresses % size != 0) & machine.active):
        raise Stop(f"an address is not a multiple of {size}, the size of the access")
    return Access(space, addresses, machine.active)


@TABLE.row(f"ld.{_MOVED} ldu.{_MOVED}", may_have=f"{_SPACE} {_ORDER} {_CACHE} v2 v4 v8")
def _load(machine: Machine, statement: Statement) -> None:
    (type_,), destinations = statement.types, listed(statement.operands[0])
    size = type_.size * len(destinations)
    loaded = machine.memory.load(_access(machine, statement, statement.operands[1], size), size)
    for n, destination in enumerate(destinations):
        machine.write(destination, loaded.view(type_.element)[..., n])
    if statement.modifiers & {"volatile", "relaxed", "acquire", "cv"}:
        machine.poll()


@TABLE.row(f"st.{_MOVED}", may_have=f"{_SPACE} {_ORDER} {_CACHE} v2 v4 v8")
def _store(machine: Machine, statement: Statement) -> None:
    (type_,), (address, sources) = statement.types, statement.operands
    values = [machine.read(each, type_.element) for each in listed(sources)]
    access = _access(machine, statement, address, type_.size * len(values))
    machine.memory.store(access, np.stack(np.broadcast_arrays(*values), axis=-1))


@TABLE.row("fence membar", may_have=_ORDER)
def _fence(_machine: Machine, _statement: Statement) -> None:
    """There is nothing to order."""


@TABLE.row("griddepcontrol.wait griddepcontrol.launch_dependents")
def _between_launches(_machine: Machine, _statement: Statement) -> None:
    """A launch starts only when the one before has ended."""


def _atomic(
    names: str, operation: Callable[..., Array], in_global: atomics.Operation | None = None
) -> None:
    @TABLE.row(f"{{atom,red}}.{names}", may_have=f"global shared shared::cta {_ORDER}")
    def run(machine: Machine, statement: Statement) -> None:
        (type_,), operands = statement.types, list(statement.operands)
        destination = operands.pop(0) if statement.opcode == "atom" else None
        access = _access(machine, statement, operands[0], type_.size)
        values = [machine.read(each, integers.unsigned(type_.size)) for each in operands[1:]]
        if not access.space and np.any(
            access.lanes & memory.is_in(Space.PRIVATE, access.addresses)
        ):
            raise Stop("an atomic instruction cannot reach local memory")
        is_global = memory.is_in(Space.GLOBAL, access.addresses.astype(U64))
        if access.space:
            is_global = np.array(access.space == Space.GLOBAL)
        old, has_changed = np.zeros_like(values[0]), False
        for lanes, chosen in ((is_global, in_global or operation), (~is_global, operation)):
            part = access._replace(lanes=access.lanes & lanes)
            found, changed = machine.memory.update(part, atomics.on(type_.element, chosen), *values)
            old, has_changed = np.where(lanes, found, old), has_changed or changed
        if destination:
            machine.write(destination, old)
        machine.poll(has_changed)


_atomic("and.b{32,64}", np.bitwise_and)
_atomic("or.b{32,64}", np.bitwise_or)
_atomic("xor.b{32,64}", np.bitwise_xor)
_atomic("exch.b{32,64,128}", atomics.exchange)
_atomic("cas.b{16,32,64,128}", atomics.compare_and_swap)
_atomic("add.{u,s}{32,64}", np.add)
_atomic("inc.u32", atomics.increment)
_atomic("dec.u32", atomics.decrement)
_atomic("min.{u,s}{32,64}", np.minimum)
_atomic("max.{u,s}{32,64}", np.maximum)
_atomic("add.noftz.{f16,bf16}{,x2}", atomics.add_floats)
_atomic("add.f64", np.add)
_atomic("add.f32", np.add, in_global=atomics.add_flushing)
