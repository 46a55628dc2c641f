"""Arithmetic that leaves a back end no choice: each operation is rounded once, as it is written."""

from collections.abc import Iterable

from clcforge.ir.instructions import FAST_MATH, intrinsic_name
from clcforge.ir.module import Module
from clcforge.ir.symbols import Symbol
from clcforge.passes import fmuladd

# The first may give either of two zeros.
_ORDERING_ZEROS = {"llvm.minnum": "llvm.minimumnum", "llvm.maxnum": "llvm.maximumnum"}


def may_be_loose(function: Symbol) -> bool:
    return function.may_have_metadata("fpmath") or function.may_have_flag("fast", *FAST_MATH)


def run(module: Module, users: Iterable[Symbol]) -> None:
    """Only `users` lose their fast-math flags: in a library, `native_*` may need its own."""
    for function in module.edit(filter(may_be_loose, users)):
        for each in function.instructions():
            each.flags = tuple(flag for flag in each.flags if flag not in FAST_MATH)
            each.metadata.pop("fpmath", None)
    fmuladd.run(module)
    stems = {each.name: intrinsic_name(each.name) for each in module.intrinsics()}
    module.rename(
        {n: n.replace(s, _ORDERING_ZEROS[s]) for n, s in stems.items() if s in _ORDERING_ZEROS}
    )
