"""Deciding what is inlined into a work-item's function, so that a call tree does not explode.

Only that function has the work-item's state and its local memory, and only it can wait or end.
So a function that waits is inlined, and so is one that is small or has one caller. Any other is
*detached*: its body takes what it needs as further arguments, and a wrapper is inlined instead.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from clcforge.backends.host import hooks
from clcforge.errors import Error
from clcforge.ir import rewriting, types, values
from clcforge.ir.attributes import NO_ATTRIBUTES
from clcforge.ir.builder import Builder
from clcforge.ir.control_flow import postorder
from clcforge.ir.function import Function
from clcforge.ir.instructions import Instruction
from clcforge.ir.module import Module
from clcforge.ir.values import Argument, Value
from clcforge.mangling import shown

# These count unoptimised instructions, with those of the user's functions that are inlined.
_SMALL = 120
_MOST_COPIED = 200_000
INLINED = ".inlined"  # ends the name of a function whose own name went to a copy
_FRAME = "llvm.frameaddress.p0"  # by which the library tells a private pointer
_PROMISES = ("memory", "noreturn", "speculatable")  # which a detached body may break


class Detached(NamedTuple):
    body: str
    needs: Sequence[str]  # the hooks and variables for which its last parameters stand


def prepare(
    module: Module,
    bound: Sequence[str],
    waiting: Collection[str],
    library: Collection[str],
    local_variables: Sequence[str],
) -> list[Detached]:
    """Marks all that is `bound` to a work-item for inlining, once the large ones are detached."""
    own = dict.fromkeys(name for name in bound if name not in library)
    calls = {name: Counter(filter(own.__contains__, module[name].mentions)) for name in own}
    uses = Counter(callee for each in calls.values() for callee in each.elements())
    callees_first = postorder(own, lambda name: list(calls[name]))
    sizes: dict[str, int] = {}
    large, for_outside = [], []
    for name in callees_first:
        symbol = module[name]
        is_recursive = not sizes.keys() >= calls[name].keys()
        size = symbol.length + sum(n * sizes.get(each, 0) for each, n in calls[name].items())
        is_free = symbol.is_kernel or "alwaysinline" in symbol.attributes
        is_free |= symbol.is_local and uses[name] == 1
        if name in waiting:
            for_outside += [name] * (size > _SMALL and symbol.is_exported and not is_free)
        elif is_recursive or "noinline" in symbol.attributes or (size > _SMALL and not is_free):
            large += [name] * (not symbol.is_kernel)
            size = size if symbol.is_kernel else 0
        sizes[name] = size
    if sizes:
        _check_copies(sizes, sum(module[name].length for name in own))

    wanted = (hooks.STATE, _FRAME, *local_variables, hooks.LEAVE) if large else ()
    users = {each: set(module.transitive_users(each)) for each in wanted}
    detached = [_detach(module, name, [n for n in wanted if name in users[n]]) for name in large]
    copies = [_without_debug_info(module[name].parse_function()) for name in for_outside]
    for name in bound:
        force(module, name)
    # LLVM inlines in the module's order. With callers first, it copies a chain only once.
    module.move_to_end(reversed(callees_first))
    _export_instead(module, copies)
    return detached


def force(module: Module, name: str) -> None:
    if module[name].linkage == "weak":  # which cannot be inlined
        module.set_linkage(name, "weak_odr")
    module.set_attributes(name, module[name].attributes.always_inlined())


def _check_copies(sizes: dict[str, int], written: int) -> None:
    largest = max(sizes, key=sizes.__getitem__)
    if sizes[largest] - written > _MOST_COPIED:
        raise Error(
            f"inlining into {shown(largest)} would copy more than {_MOST_COPIED:,} instructions\n"
            "  the host inlines each call that is always_inline, or that leads to a barrier or a"
            " group function: call those from fewer places"
        )


def _export_instead(module: Module, copies: Sequence[Function]) -> None:
    """Callers outside any kernel never wait, so they get copies in which nothing is inlined."""
    inlined = {each.name: module.fresh_name(each.name + INLINED) for each in copies}
    module.rename(inlined)
    for name in inlined.values():
        module.set_linkage(name, "internal")
    for each in copies:
        module.add(each)


def _without_debug_info(function: Function) -> Function:
    """Two functions cannot share debug information."""
    function.metadata = [each for each in function.metadata if each[0] != "dbg"]
    for each in function.instructions():
        each.records, each.metadata = (), {}
    return function


def _detach(module: Module, name: str, needs: Sequence[str]) -> Detached:
    body, wrapper = module.function(name), module[name].parse_function(with_body=False)
    body.name, body.linkage = module.fresh_name(f"{name}.body"), "internal"
    body.words_before_type = body.words_after_attributes = ()
    body.attributes = body.attributes.without(*_PROMISES)
    body.result_attributes = body.result_attributes.of_the_abi()
    body.arguments += [Argument(types.POINTER) for _ in needs]
    module.add(body)

    wrapper.metadata, wrapper.attributes = [], body.attributes
    builder = Builder.at_start(wrapper)
    given = {each: _supply(builder, each) for each in needs}
    attributes = [each.attributes.of_the_abi() for each in wrapper.arguments]
    attributes += [NO_ATTRIBUTES] * len(needs)
    arguments = [*wrapper.arguments, *given.values()]
    result = builder.call(body.result, body.name, arguments, body.convention, attributes)
    result.result_attributes = body.result_attributes
    if has_left := given.get(hooks.LEAVE):
        leave, go_on = wrapper.add_block(), wrapper.add_block()
        builder.branch(builder.load(types.I1, has_left), leave, go_on)
        builder = Builder(wrapper, leave)
        builder.call(types.VOID, hooks.LEAVE)
        builder.unreachable()
        builder = Builder(wrapper, go_on)
    builder.return_(result)
    module.add(wrapper)
    return Detached(body.name, needs)


def _supply(builder: Builder, need: str) -> Value:
    if need == hooks.LEAVE:
        has_left = builder.variable(types.I1)
        builder.store(values.zero(types.I1), has_left)
        return has_left
    if need in (hooks.STATE, _FRAME):
        return builder.call(types.POINTER, need, [values.zero(types.I32)] * (need == _FRAME))
    return values.Global(need)


def bind(module: Module, detached: Detached) -> None:
    """Puts the body's further parameters in place of what they stand for, once all is inlined."""
    body = module.function(detached.body)
    further = body.arguments[len(body.arguments) - len(detached.needs) :]
    given: dict[str, Value] = dict(zip(detached.needs, further, strict=True))

    def replaced(call: Instruction, builder: Builder) -> Value:
        if call.callee_name != hooks.LEAVE:
            return given[call.callee_name]
        builder.store(values.integer(types.I1, True), given[hooks.LEAVE])
        builder.return_(values.zero(body.result))
        assert call.previous is not None
        body.split_after(call.previous)  # which nothing reaches
        return rewriting.REMOVED

    rewriting.replace(body, body.calls(hooks.STATE, _FRAME, hooks.LEAVE), "", replaced)
    rewriting.replace_globals(body, Builder.at_start(body), given)
    module.add(body)
