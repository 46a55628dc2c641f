"""The steps from a linked SPIR module to one for the CPU, with a launcher for each kernel."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from clcforge.backends.host import (
    guards,
    hooks,
    inlining,
    launch,
    memory,
    reconvergence,
    variadics,
    work_items,
)
from clcforge.backends.host.divisions import guard_divisions
from clcforge.backends.host.vector_forms import Forms, WaitingBuiltins
from clcforge.backends.kernels import describe, required_sub_group_size
from clcforge.backends.request import Kernel
from clcforge.errors import Error
from clcforge.ir import llvm
from clcforge.ir.linking.retarget import Retargeter
from clcforge.ir.module import Module
from clcforge.mangling import shown
from clcforge.passes import constructors
from clcforge.targets import HOST, KERNEL_CONVENTIONS

# Of instructions. LLVM's passes over a loop are quadratic, so a longer work-item is called instead.
_LONGEST_LOOP = 4000


def gather_constructors(module: Module) -> None:
    """Make one kernel of the static constructors, since the runner's loader calls none."""
    if destructors := constructors.take(module, constructors.DESTRUCTORS):
        raise Error(
            *(
                f"the destructor {shown(each.function)} would never run: a Program has no exit"
                for each in destructors
            )
        )
    if entries := constructors.take(module, constructors.CONSTRUCTORS):
        constructors.add_kernel(module, launch.CONSTRUCTORS, "spir_kernel", entries)


class Lowered(NamedTuple):
    module: Module
    kernels: tuple[Kernel, ...]
    builtins: WaitingBuiltins | None


def lower(
    session: llvm.Session,
    module: Module,
    machine: llvm.Machine,
    library: Collection[str],
    forms: Forms,
) -> Lowered:
    """`library` are the functions whose loops the lanes of a sub-group run alike."""
    kernels = describe(module, HOST)
    local_variables = [each.name for each in module.variables() if each.space == HOST.spaces.local]
    conventions = (HOST.function_convention, *KERNEL_CONVENTIONS)
    Retargeter(dict.fromkeys(HOST.spaces, 0), conventions, keeps_spirv_types=False).retarget(module)
    module.triple, module.data_layout = machine.triple, llvm.data_layout(machine)

    meeting = set(module.transitive_users(hooks.MEET))
    waiting = meeting.union(module.transitive_users(hooks.WAIT))
    reading = (hooks.STATE, hooks.WAIT, hooks.MEET, *local_variables)
    bound = module.transitive_users(*reading, hooks.LEAVE)
    # A failed assertion is reported from anywhere. All else would read a lone work-item's state.
    failing = {name for name in module.transitive_users(hooks.LEAVE) if name in library}
    needs_its_kernel = set(module.transitive_users(*reading, avoiding=failing))
    lanes = {each.name: required_sub_group_size(module, module[each.name]) for each in kernels}
    variadics.pack_arguments(module)
    guard_divisions(module)
    memory.forget_alignment(module)
    memory.forget_restrict(module, waiting)
    reconvergence.meet_at_loop_ends(module, meeting, meeting.difference(library))
    builtins = WaitingBuiltins(module, forms) if forms else None
    for kernel in kernels:
        module.set_linkage(kernel.name, "internal")
        inlining.force(module, kernel.name)
    bound = [name for name in bound if name in module]
    detached = inlining.prepare(module, bound, waiting, library, local_variables)
    parameters = {each.name: work_items.parameters_of(module, each.name) for each in kernels}
    items = [work_items.add_item(module, *each) for each in parameters.items()]
    module = session.run_passes(module, machine, ["always_inliner"])
    for body in detached:
        inlining.bind(module, body)

    launchable = []
    for kernel, item in zip(kernels, items, strict=True):
        _check_calls(module, kernel.name, item, needs_its_kernel)
        used = module[item].references
        offsets, total, alignment = _place(module, [v for v in local_variables if v in used])
        waits = kernel.name in waiting
        work_items.bind_item(module, item, offsets, waits=waits)
        launcher = module.fresh_name(f"{kernel.name}.launch")
        launchable.append(
            Kernel(
                name=kernel.name,
                launcher=launcher,
                parameters=kernel.parameters,
                local_bytes=total,
                local_alignment=alignment,
                required_size=kernel.required_size,
                uses_barriers=waits,
            )
        )
    hooks.define_outside_kernels(module)
    # SPIR promises that every symbol is near, but `stdout` may be anywhere in the process.
    for name in [each.name for each in module.symbols()]:
        module.make_preemptable(name)
    finds_guards = machine.opt >= 2 and module.defines(launch.RUN_GUARDED)
    if finds_guards:
        module = session.run_passes(module, machine, guards.PREPARATION)
    for each, item in zip(launchable, items, strict=True):
        is_inlined = not each.uses_barriers and module[item].length <= _LONGEST_LOOP
        if not (is_inlined or each.uses_barriers):
            called = module[item].attributes.without("alwaysinline").with_flags("noinline")
            module.set_attributes(item, called)
        how = [launch.RUN_SCHEDULED if each.uses_barriers else launch.RUN_LOOP, item]
        if finds_guards and is_inlined and (guard := guards.split(module, item)):
            how = [launch.RUN_GUARDED, item, guard]
        given = (parameters[each.name], lanes[each.name])
        work_items.add_launcher(module, each.launcher, *given, *how)
    for name in filter(module.defines, launch.RUNNER):
        module.set_linkage(name, "internal")
    return Lowered(module, tuple(launchable), builtins)


def _check_calls(module: Module, kernel: str, item: str, needs_its_kernel: Collection[str]) -> None:
    for name in module.reachable(item):
        if (original := name.removesuffix(inlining.INLINED)) in needs_its_kernel:
            raise Error(
                f"{shown(original)}, used by kernel {shown(kernel)}, needs its work-item but cannot"
                " be inlined\n  the host cannot call such a function through a pointer, or"
                " recursively if it waits at a barrier or a group function"
            )


def _place(module: Module, names: Sequence[str]) -> tuple[dict[str, int], int, int]:
    """Returns each variable's offset, and the size and alignment of them all."""
    variables = [module[name] for name in names]
    sizes = llvm.sizes(module, [each.value_type for each in variables])
    offsets, end = {}, 0
    for variable, size in zip(variables, sizes, strict=True):
        offsets[variable.name] = end + -end % (variable.alignment or launch.ALIGNMENT)
        end = offsets[variable.name] + size
    return offsets, end, max([launch.ALIGNMENT, *(each.alignment or 0 for each in variables)])
