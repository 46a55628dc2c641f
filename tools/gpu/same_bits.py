"""Checks that under `--math` each builtin has the bits that it has on the machine that packs."""

from collections.abc import Collection

from clcforge import targets
from tools import harness, portable
from tools.accuracy.formats import FORMATS
from tools.gpu.plan import Plan


def add(plan: Plan, names: Collection[str], samples: int) -> None:
    """With no names, it takes all."""
    for mode in targets.SAME_BITS:
        for scalar in FORMATS:
            _add_module(plan, mode, scalar, names, samples)


def _add_module(plan: Plan, mode: str, scalar: str, names: Collection[str], samples: int) -> None:
    wide = (each for each in portable.overloads(scalar, [4]) if portable.mixes_lanes(each))
    loops = {
        each: harness.Loop.calling(f"same{n}", each.name, each.signature)
        for n, each in enumerate([*portable.overloads(scalar, [1]), *wide])
        if not names or portable.name_of(each) in names
    }
    if not loops:
        return
    module, options = f"{mode}_{scalar}", [f"--math={mode}"]
    plan.add_module(module, "".join(each.kernel() for each in loops.values()), options)
    on_host = harness.Calls(loops.values(), options)
    for each, loop in loops.items():
        given = portable.arguments(each, scalar, samples)
        expected = [{"want": result} for result in on_host.run(loop, *given)]
        plan.add_loop(mode, loop, given, expected, name=f"{mode} {each}", module=module)
