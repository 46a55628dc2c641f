"""What a link does about unions whose widest member has padding. See `passes.union_padding`."""

from collections.abc import Iterable

from clcforge.backends.base import Backend
from clcforge.errors import Error
from clcforge.ir import values
from clcforge.ir.module import Module
from clcforge.ir.types import Type
from clcforge.linker.inputs.loader import InputModule
from clcforge.linker.resolve import Resolution
from clcforge.mangling import shown

# Joining may give a union the name of a struct that is like it, and an optimiser may drop its type.
_NOTE = "clcforge.padded_unions"


def note(module: Module, inputs: Iterable[InputModule]) -> None:
    """Tells a later link that the inputs had such unions."""
    if (bare := _bare_members(inputs)) is not None:
        node = module.add_metadata(map(values.poison, sorted(bare, key=str)))
        module.set_named_metadata(_NOTE, [node])


def keep_whole(resolution: Resolution, backend: Backend) -> list[str]:
    """Gives the functions that must stay unoptimised for a later link."""
    if not backend.drops_padding or (bare := _bare_members(resolution.inputs)) is None:
        return []
    from clcforge.passes import union_padding

    return union_padding.keep(
        resolution.module,
        bare,
        resolution.from_libraries,
        backend.target.spaces.private,
        is_final=backend.request.makes_code,
    )


def check_held(module: Module, held: Iterable[str]) -> None:
    """amdgcn optimises a function if that is the only way to find the format of its `printf`."""
    for name in held:
        if not (module.defines(name) and "optnone" in module[name].attributes):
            raise Error(
                f"optimised bitcode cannot keep the padding of what {shown(name)} passes, since"
                " the format of a printf in it is in a variable\n  write the format in the call,"
                " or give -c or -r"
            )


def _bare_members(inputs: Iterable[InputModule]) -> set[Type] | None:
    """Gives their widest members that are no aggregates, or None if there is no such union."""
    members, is_noted = set[Type](), False
    for module in (each.module for each in inputs):
        for node in module.named_metadata(_NOTE):
            members.update(each.type for each in module.metadata(node))
            is_noted = True
        if module.has_unions:
            from clcforge.passes import union_padding  # which most links do not need

            members |= union_padding.padded_members(module)
    return {each for each in members if not each.is_aggregate} if members or is_noted else None
