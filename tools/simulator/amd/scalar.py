"""The scalar unit's integer instructions."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from tools.accuracy.formats import Array
from tools.simulator import integers
from tools.simulator.amd import bit_counts, comparing
from tools.simulator.amd.bit_counts import within
from tools.simulator.amd.machine import SCC, TABLE, TYPES, U32, Machine
from tools.simulator.amd.syntax import EXEC, Statement, register_of
from tools.simulator.integers import add_with_carry, subtract_with_borrow, widened

BITS = "{b32,b64}"


def _define(
    names: str, meaning: Callable[..., Any], types: str = "d s", also_reads: str = ""
) -> None:
    """The meaning gives a result, or a result and SCC.

    `types` are the destination's and then each source's, and the last stands for any more. `d` and
    `s` are the first and the last type in the name. It may also read "scc" or its "destination".
    """

    @TABLE.row(names)
    def run(machine: Machine, statement: Statement) -> None:
        named = re.findall(r"_([biu]\d+)", statement.name)
        letters = types.split() + types.split()[-1:] * len(statement.operands)
        result_type, *source_types = (
            TYPES[{"d": named[0], "s": named[-1]}.get(t, t)] for t in letters
        )
        destination, *sources = statement.operands
        values = [machine.read(*each) for each in zip(sources, source_types, strict=False)]
        if "destination" in also_reads:
            values.append(machine.read(destination, result_type))
        if "scc" in also_reads:
            values.append(machine.get(SCC) != 0)
        result = meaning(*values)
        if isinstance(result, tuple):
            result, condition = result
            machine.set(SCC, condition)
        machine.set(register_of(destination), result.astype(result_type))


def _tested(meaning: Callable[..., Array]) -> Callable[..., tuple[Array, Array]]:
    """SCC tells whether the result is not zero."""
    return lambda *operands: (result := meaning(*operands), result != 0)


def _add_signed(a: Array, b: Array) -> tuple[Array, Array]:
    return a + b, widened(a) + b != a + b


def _subtract_signed(a: Array, b: Array) -> tuple[Array, Array]:
    return a - b, widened(a) - b != a - b


def _shift_and_add(distance: int) -> Callable[[Array, Array], tuple[Array, Array]]:
    return lambda a, b: (total := (widened(a) << distance) + b, total >> 32 != 0)


def _pack(low_shift: int, high_shift: int) -> Callable[[Array, Array], Array]:
    return lambda a, b: a >> low_shift & 0xFFFF | b >> high_shift << 16


_LOGIC: dict[str, Callable[[Array, Array], Array]] = {
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
    "{and_not0,andn1}": lambda a, b: ~a & b,
    "{and_not1,andn2}": lambda a, b: a & ~b,
    "{or_not0,orn1}": lambda a, b: ~a | b,
    "{or_not1,orn2}": lambda a, b: a | ~b,
}

_define(f"s_mov_{BITS} s_sext_i32_{{i8,i16}}", lambda a: a)
_define("s_movk_i32", lambda a: a, "d i16")
_define(f"s_cmov_{BITS}", lambda a, old, scc: np.where(scc, a, old), also_reads="destination scc")
_define(f"s_cselect_{BITS}", lambda a, b, scc: np.where(scc, a, b), also_reads="scc")

_define("s_add{,_co}_u32", add_with_carry)
_define("s_sub{,_co}_u32", subtract_with_borrow)
_define("s_{addc,add_co_ci}_u32", add_with_carry, also_reads="scc")
_define("s_{subb,sub_co_ci}_u32", subtract_with_borrow, also_reads="scc")
_define("s_add{,_co}_i32", _add_signed)
_define("s_sub{,_co}_i32", _subtract_signed)
_define("s_addk{,_co}_i32", lambda k, old: _add_signed(old, k), "d i16", also_reads="destination")
_define("s_add_nc_u64", np.add)
_define("s_sub_nc_u64", np.subtract)
for n in (1, 2, 3, 4):
    _define(f"s_lshl{n}_add_u32", _shift_and_add(n))
_define("s_mul_{i32,u64}", np.multiply)
_define("s_mulk_i32", np.multiply, "d i16", also_reads="destination")
_define("s_mul_hi_{i32,u32}", integers.high_product)
_define("s_min_{i32,u32}", lambda a, b: (np.minimum(a, b), a < b))
_define("s_max_{i32,u32}", lambda a, b: (np.maximum(a, b), a >= b))
_define("s_abs_i32", _tested(np.abs))
_define("s_absdiff_i32", _tested(lambda a, b: np.abs(a - b)))

for name, operation in _LOGIC.items():
    _define(f"s_{name}_{BITS}", _tested(operation))
_define(f"s_not_{BITS}", _tested(np.invert))
_define(f"s_lshl_{BITS}", _tested(lambda a, n: a << within(a, n)), "d d u32")
_define(f"s_lshr_{BITS} s_ashr_{{i32,i64}}", _tested(lambda a, n: a >> within(a, n)), "d d u32")
_define(
    "s_bfe_{u,i}{32,64}",
    _tested(lambda a, b: integers.field(a, within(a, b), b >> 16 & 127)),
    "d d u32",
)
_define("s_bfm_b32", lambda length, start: (1 << (length & 31)) - 1 << (start & 31))
_define("s_bfm_b64", lambda length, start: (1 << widened(length & 63)) - 1 << (start & 63), "d u32")
_define(f"s_bitset0_{BITS}", lambda n, old: old & ~(1 << within(old, n)), "d u32", "destination")
_define(f"s_bitset1_{BITS}", lambda n, old: old | 1 << within(old, n), "d u32", "destination")
_define(f"s_brev_{BITS}", integers.reversed_bits)
_define(f"s_bcnt0_i32_{BITS}", _tested(lambda a: integers.count_ones(~a)))
_define(f"s_bcnt1_i32_{BITS}", _tested(integers.count_ones))
_define(f"s_{{ctz,ff1}}_i32_{BITS}", bit_counts.trailing_zeros)
_define(f"s_clz_i32_{{u32,u64}} s_flbit_i32_{BITS}", bit_counts.leading_zeros)
_define("s_{cls,flbit}_i32{,_i64}", bit_counts.leading_sign_bits)
_define("s_pack_ll_b32_b16", _pack(0, 0), "b32")
_define("s_pack_lh_b32_b16", _pack(0, 16), "b32")
_define("s_pack_hl_b32_b16", _pack(16, 0), "b32")
_define("s_pack_hh_b32_b16", _pack(16, 16), "b32")


def _change_exec(name: str, operation: Callable[[Array, Array], Array]) -> None:
    @TABLE.row(f"s_{name}_{{saveexec,wrexec}}_{BITS}")
    def run(machine: Machine, statement: Statement) -> None:
        dtype, (destination, source) = TYPES[statement.name[-3:]], statement.operands
        old = machine.get(EXEC, dtype)
        new = operation(machine.read(source, dtype), old)
        machine.set(EXEC, new)
        machine.set(register_of(destination), old if "saveexec" in statement.name else new)
        machine.set(SCC, new != 0)


for name, operation in _LOGIC.items():
    _change_exec(name, operation)


def _comparison(name: str, relation: comparing.Relation) -> None:
    @TABLE.row(f"s_cmp_{name}_{{i32,u32,u64}} s_cmpk_{name}_{{i32,u32}}")
    def run(machine: Machine, statement: Statement) -> None:
        dtype, (a, b) = TYPES[statement.name[-3:]], statement.operands
        second_type = np.dtype(f"{dtype.kind}2") if "cmpk" in statement.name else dtype
        machine.set(SCC, relation(machine.read(a, dtype), machine.read(b, second_type)))


for name, relation in comparing.ORDERED.items():
    _comparison(name, relation)


@TABLE.row(f"s_bitcmp{{0,1}}_{BITS}")
def _test_bit(machine: Machine, statement: Statement) -> None:
    value: Array = machine.read(statement.operands[0], TYPES[statement.name[-3:]])
    bit = value >> within(value, machine.read(statement.operands[1], U32)) & 1
    machine.set(SCC, bit == ("bitcmp1" in statement.name))
