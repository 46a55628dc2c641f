"""Branches, calls, barriers, messages and the MODE register."""

import re
from collections.abc import Callable

from tools.accuracy.formats import Array
from tools.simulator import integers
from tools.simulator.amd.machine import MODE, SCC, TABLE, TYPES, U32, U64, Machine
from tools.simulator.amd.syntax import EXEC, M0, VCC, Register, Statement, integer_of, register_of
from tools.simulator.errors import Stop, Trapped

# Every instruction finishes before the next starts, and every store is seen by all at once.
_TIMING_AND_CACHES = """
    s_{nop,clause,delay_alu,setprio,inst_prefetch,set_inst_prefetch_distance}
    s_waitcnt{,_vscnt,_depctr} s_wait_{alu,idle,loadcnt_dscnt,storecnt_dscnt}
    s_wait_{load,store,ds,km,exp,sample,bvh}cnt
    buffer_{inv,invl2,wbl2,wbinvl1,wbinvl1_vol,gl0_inv,gl1_inv} global_{inv,wb}
"""
_COUNTERS = """
    {vm,exp,lgkm}cnt instid0 instid1 instskip |
    depctr_{hold_cnt,sa_sdst,va_vdst,va_sdst,va_ssrc,va_vcc,vm_vsrc}
"""


# A barrier is signalled and then waited for. It is enough that the wait holds the wave.
@TABLE.row(f"{_TIMING_AND_CACHES} s_barrier_signal", may_have=f"{_COUNTERS} sc0 sc1")
def _nothing(_machine: Machine, _statement: Statement) -> None:
    """It changes no value."""


@TABLE.row("s_barrier s_barrier_wait")
def _barrier(machine: Machine, _statement: Statement) -> None:
    machine.wait_at_barrier()


@TABLE.row("s_sleep")
def _sleep(machine: Machine, _statement: Statement) -> None:
    machine.poll()


@TABLE.row("s_endpgm")
def _end(machine: Machine, _statement: Statement) -> None:
    machine.end(machine.active)


@TABLE.row("s_trap")
def _trap(machine: Machine, _statement: Statement) -> None:
    raise Trapped(machine.launch.printed)


def _jump(machine: Machine, address: int, waves: Array) -> None:
    machine.go_to((machine.place[0], machine.code.position_of(address)), machine.active & waves)


def _branch(name: str, is_taken: Callable[[Machine], Array]) -> None:
    @TABLE.row(name)
    def run(machine: Machine, statement: Statement) -> None:
        words = int(integers.constant(integer_of(statement.operands[0]), TYPES["i16"]).item())
        here = machine.code.addresses[machine.place[-1]]
        _jump(machine, here + 4 + 4 * words, is_taken(machine))


_branch("s_branch", lambda machine: machine.active)
_branch("s_cbranch_scc0", lambda machine: machine.get(SCC) == 0)
_branch("s_cbranch_scc1", lambda machine: machine.get(SCC) != 0)
_branch("s_cbranch_vccz", lambda machine: machine.get(VCC, machine.mask_type) == 0)
_branch("s_cbranch_vccnz", lambda machine: machine.get(VCC, machine.mask_type) != 0)
_branch("s_cbranch_execz", lambda machine: machine.get(EXEC, machine.mask_type) == 0)
_branch("s_cbranch_execnz", lambda machine: machine.get(EXEC, machine.mask_type) != 0)


@TABLE.row("s_getpc_b64")
def _get_program_counter(machine: Machine, statement: Statement) -> None:
    machine.set(register_of(statement.operands[0]), integers.constant(machine.next_address, U64))


@TABLE.row("s_setpc_b64 s_swappc_b64")
def _call_or_return(machine: Machine, statement: Statement) -> None:
    targets = machine.read(statement.operands[-1], U64)
    if statement.name == "s_swappc_b64":
        _get_program_counter(machine, statement)
    for target in machine.distinct(targets):
        _jump(machine, target, targets == target)


@TABLE.row("s_sendmsg s_sendmsg_rtn_b64")
def _send_message(machine: Machine, statement: Statement) -> None:
    message = statement.operands[-1].value
    if message == "sendmsg(MSG_INTERRUPT)":
        machine.interrupt(machine.shared_value(M0))
    elif message == "sendmsg(MSG_RTN_GET_REALTIME)":
        _read_clock(machine, statement)
    elif message != "sendmsg(MSG_DEALLOC_VGPRS)":
        raise Stop("unknown message")


@TABLE.row("s_memtime s_memrealtime")
def _read_clock(machine: Machine, statement: Statement) -> None:
    machine.set(register_of(statement.operands[0]), integers.constant(machine.launch.clock, U64))


def _set_field(machine: Machine, register: Register, start: int, length: int, value: Array) -> None:
    mask = (1 << length) - 1 << start
    machine.set(register, machine.get(register) & (mask ^ 0xFFFFFFFF) | value << start & mask)


@TABLE.row("s_round_mode s_denorm_mode")
def _set_mode(machine: Machine, statement: Statement) -> None:
    start = 0 if statement.name == "s_round_mode" else 4
    _set_field(machine, MODE, start, 4, machine.read(statement.operands[0]))


# Private memory is reached here by each lane's own offsets, so its base is kept and never used.
_HARDWARE_REGISTERS = {
    "MODE": MODE,
    "FLAT_SCR_LO": Register("flat_scratch", 0),
    "FLAT_SCR_HI": Register("flat_scratch", 1),
}


def _hardware_field(text: object) -> tuple[Register, int, int]:
    found = re.fullmatch(r"hwreg\(HW_REG_(?:WAVE_)?(\w+)(?:, (\d+), (\d+))?\)", str(text))
    if not found or found[1] not in _HARDWARE_REGISTERS:
        raise Stop("unknown hardware register")
    return _HARDWARE_REGISTERS[found[1]], int(found[2] or 0), int(found[3] or 32)


@TABLE.row("s_setreg{,_imm32}_b32")
def _set_hardware_register(machine: Machine, statement: Statement) -> None:
    target, source = statement.operands
    _set_field(machine, *_hardware_field(target.value), machine.read(source))


@TABLE.row("s_getreg_b32")
def _get_hardware_register(machine: Machine, statement: Statement) -> None:
    destination, source = statement.operands
    register, start, length = _hardware_field(source.value)
    machine.set(register_of(destination), machine.get(register, U32) >> start & (1 << length) - 1)
