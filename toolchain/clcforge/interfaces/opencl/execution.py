"""Work-item functions, barriers, fences, clocks, address spaces and async copies."""

from collections.abc import Iterator

from clcforge.catalog.async_copy import COPIED_AS
from clcforge.catalog.model import Builtin, signature
from clcforge.catalog.scopes import Order, Scope
from clcforge.catalog.types import FLOATS, INT, INTEGERS, SIZE_T, VOID, Named, Pointer, Type, types
from clcforge.interfaces.model import Export, Literal, Passed, calling, forward, forwards

FENCE_FLAGS = Named("cl_mem_fence_flags")
ORDER = Named("memory_order")
SCOPE = Named("memory_scope")
# C++ has no `event_t`, so its callers pass a pointer.
EVENT = Named("event_t", ("event_pointer",))
EVENT_LISTS = [Pointer(EVENT, space) for space in ("private", "generic")]

_WORK_GROUP = Literal(INT, Scope.WORK_GROUP)
_OLD_FENCES = {
    "mem_fence": Order.ACQ_REL,
    "read_mem_fence": Order.ACQUIRE,
    "write_mem_fence": Order.RELEASE,
}


def work_item(builtin: Builtin) -> Iterator[Export]:
    of_flags, core = signature(VOID, FENCE_FLAGS), builtin.core_name
    if builtin.standard:
        yield from forwards(builtin.name, builtin)
    elif builtin.name == "barrier":
        yield from (calling(name, of_flags, core) for name in ("barrier", "work_group_barrier"))
    elif builtin.name == "sub_group_barrier":
        yield calling(builtin.name, of_flags, core)
    elif builtin.name == "control_barrier":
        for group in (Scope.WORK_GROUP, Scope.SUB_GROUP):
            name, scoped = f"{group.name.lower()}_barrier", signature(VOID, FENCE_FLAGS, SCOPE)
            yield calling(name, scoped, "scoped_barrier", Literal(INT, group), 0, 1)
    elif builtin.name == "fence":
        for name, order in _OLD_FENCES.items():
            yield calling(name, of_flags, core, 0, Literal(INT, order), _WORK_GROUP)
        explicit = signature(VOID, FENCE_FLAGS, ORDER, SCOPE)
        yield calling("atomic_work_item_fence", explicit, "scoped_fence")


def clock(builtin: Builtin) -> Iterator[Export]:
    for scope in (Scope.DEVICE, Scope.WORK_GROUP, Scope.SUB_GROUP):
        name, given = scope.name.lower(), Literal(INT, scope)
        yield calling(f"clock_read_{name}", signature(Type("ulong")), builtin.core_name, given)
        yield calling(f"clock_read_hilo_{name}", signature(Type("uint", 2)), "clock_halves", given)


def address_space(builtin: Builtin) -> Iterator[Export]:
    """clang turns `to_global` and its kin into C names, which `casts.cl.j2` defines."""
    for qualifiers in ("", "const") if builtin.name == "get_fence" else ():
        outer = signature(FENCE_FLAGS, Pointer(VOID, qualifiers=qualifiers))
        yield forward("get_fence", builtin, builtin.signatures[0], outer)


def async_copy(builtin: Builtin) -> Iterator[Export]:
    if builtin.name == "group_copy":
        for ends, (into, out_of) in copies():
            start = (_WORK_GROUP, Passed(0, into), Passed(1, out_of), 2)
            plain, strided = (signature(EVENT, *ends, *[SIZE_T] * n, EVENT) for n in (1, 2))
            yield calling("async_work_group_copy", plain, "copy", *start, Literal(SIZE_T, 1), 3)
            yield calling("async_work_group_strided_copy", strided, "copy", *start, 3, 4)
    elif builtin.name == "group_wait":
        for events in EVENT_LISTS:
            outer = signature(VOID, INT, events)
            yield calling("wait_group_events", outer, builtin.core_name, _WORK_GROUP)
    else:
        yield from prefetches("prefetch")


def copies() -> Iterator[tuple[tuple[Pointer, Pointer], tuple[Pointer, Pointer]]]:
    """Yields each destination and source, with the pointers as which they are copied."""
    for type_ in types(INTEGERS, FLOATS):
        for into, out_of in (("local", "global"), ("global", "local")):
            given, copied = (
                (Pointer(each, into), Pointer(each, out_of, "const"))
                for each in (type_, COPIED_AS[type_.size])
            )
            yield given, copied


def prefetches(name: str) -> Iterator[Export]:
    start = Passed(0, Pointer(Type("char"), qualifiers="const"))
    for type_ in types(INTEGERS, FLOATS):
        outer = signature(VOID, Pointer(type_, "global", "const"), SIZE_T)
        yield calling(name, outer, "prefetch_elements", start, 1, Literal(SIZE_T, type_.size))
