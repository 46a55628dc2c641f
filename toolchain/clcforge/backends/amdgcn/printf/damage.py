"""Finding the calls that clang's optimiser has lowered already, and has damaged in doing so.

It writes `???` for a string that is not a constant, and rounds a constant for `%f` to float.
"""

import math
import re
from collections.abc import Iterator

from clcforge.backends.amdgcn.printf import protocols
from clcforge.ir import types, values
from clcforge.ir.instructions import Instruction
from clcforge.ir.module import Module
from clcforge.ir.values import Value
from clcforge.mangling import shown

_UNKNOWN_STRING = values.Integer(types.I32, int.from_bytes(b"???", "little"))
_FIXED = re.compile(r"%[-+ #\d]*(?:\.(\d*))?l?f")
_FLOAT_DIGITS = 24
_SURELY_EXACT = 0xFF  # a rounded constant seldom has these bits clear


def found_in(name: str, module: Module) -> Iterator[str]:
    formats = [each for each in protocols.formats(module) if not protocols.is_hashed(each)]
    fixed = (each[1] for text in formats for each in _FIXED.finditer(text))
    precision = max((6 if each is None else int(each or 0) for each in fixed), default=None)
    for function in module.users_of([protocols.RESERVE]) if formats else ():
        records = function.parse_function().calls(protocols.RESERVE)
        for value in (each for record in records for each in _stored_in(record)):
            if value == _UNKNOWN_STRING:
                lost = "a string that is not a constant"
            elif _may_print_otherwise(value, precision):
                lost = "the last digits of a constant for %f"
            else:
                continue
            yield (
                f"printf in {shown(function.name)} of {name} has lost {lost} in clang's optimiser"
                "\n  give clcforge the source, or compile it with -Xclang -disable-llvm-passes"
            )


def _stored_in(record: Instruction) -> Iterator[Value]:
    for user in record.users:
        if user.opcode == "store":
            yield user.operands[0]
        elif user.opcode == "getelementptr":
            yield from _stored_in(user)


def _may_print_otherwise(value: Value, precision: int | None) -> bool:
    """Whether the doubles that round to this float differ in what `%f` prints."""
    if precision is None or not isinstance(value, values.Real) or value.type != types.FLOAT:
        return False
    if not (value.pattern & _SURELY_EXACT and math.isfinite(value.number)):
        return False
    reach = math.ldexp(1, math.frexp(value.number)[1] - _FLOAT_DIGITS - 1)
    return round(value.number - reach, precision) != round(value.number + reach, precision)
