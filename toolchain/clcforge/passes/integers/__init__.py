"""Integers that C lacks, such as `i3` and `i100`, and vectors of them.

SPIR-V has none. LLVM has them all, but it folds a `bitcast` of such vectors wrongly, and its code
generators for the GPUs stop on many, or lose bits. So they become integers of 1 to 64 bits.
"""

from collections.abc import Sequence

from clcforge.ir.module import Module
from clcforge.ir.types import Type
from clcforge.passes.integers import intrinsics, packed_bits, wide, widths, words

_OF_C = 128  # the widest that a compiler makes of ordinary code, which LLVM therefore gets right


def before_optimiser(module: Module) -> None:
    """Inlines the functions that pass them, and takes the vectors' `bitcast`s apart."""
    for each in module.functions():
        if each.has_unusual_integers and not all(map(_can_be_passed, each.signature.walk())):
            module.set_attributes(each.name, each.attributes.always_inlined())
    packed_bits.run(module, _with_rare(module), _has_odd_lanes)


def before_code_generator(module: Module) -> None:
    wide.run(module)
    if chosen := _with_rare(module):
        make_usual(module, chosen)


def make_usual(module: Module, functions: Sequence[str]) -> None:
    """Unusual integers stay only in a signature, or in the value of a struct."""
    intrinsics.run(module)
    wide.run(module)
    packed_bits.run(module, functions)
    words.split(module, functions)
    widths.widen(module, functions)


def _with_rare(module: Module) -> list[str]:
    return [each.name for each in module.functions() if each.has_rare_integers]


def _has_odd_lanes(type_: Type) -> bool:
    return type_.lanes > 0 and type_.integer_bits not in (0, *widths.WIDTHS)


def _can_be_passed(type_: Type) -> bool:
    bits = type_.integer_bits
    return not packed_bits.is_packed(type_) if type_.lanes else bits <= 64 or bits == _OF_C
