"""How large a function may grow by inlining.

LLVM stops at 1100 blocks, which keeps huge kernels quick to compile. The library is inlined first,
and its blocks must not count against the user's own functions.
"""

import graphlib
from collections import Counter
from collections.abc import Collection

from clcforge.ir.module import Module

_LLVMS_LIMIT = 1100
_NO_LIMIT = 0


def most_blocks(module: Module, library: Collection[str]) -> int:
    """LLVM's limit, and the most that the library can add to any function."""
    functions = {each.name: each for each in module.functions()}
    inlinable = {name for name, each in functions.items() if "noinline" not in each.attributes}
    calls = {
        name: Counter(used for used in each.mentions if used in inlinable and used != name)
        for name, each in functions.items()
    }
    added: dict[str, int] = {}
    try:
        for name in graphlib.TopologicalSorter(calls).static_order():
            own = functions[name].block_count - 1 if name in library else 0
            added[name] = own + sum(count * added[callee] for callee, count in calls[name].items())
    except graphlib.CycleError:
        return _NO_LIMIT
    return min(_LLVMS_LIMIT + max(added.values(), default=0), 2**31 - 1)
