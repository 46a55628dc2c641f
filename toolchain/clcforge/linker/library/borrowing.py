"""`--lib`: cutting the user's own libraries down to what the other inputs need."""

from collections.abc import Collection, Sequence

from clcforge.ir.linking.gather import Gatherer
from clcforge.linker.inputs.loader import InputModule

_CONSTRUCTORS = ("llvm.global_ctors", "llvm.global_dtors")


def needed(libraries: Sequence[InputModule], inputs: Sequence[InputModule]) -> list[InputModule]:
    """Of the libraries that offer a symbol, the first serves."""
    if not libraries:
        return []
    defined = {name for each in inputs for name in each.definitions}
    first = {name: each for each in reversed(libraries) for name in each.definitions}
    wanted = [
        symbol.name
        for each in inputs
        for symbol in each.module.declarations()
        if symbol.linkage != "extern_weak"
    ]
    taken: dict[InputModule, dict[str, None]] = {each: {} for each in libraries}
    for name in wanted:  # which grows
        library = first.get(name)
        if library is None or name in defined or name in taken[library]:
            continue
        lists = [] if taken[library] else [each for each in _CONSTRUCTORS if each in library.module]
        reached = library.module.reachable(name, *lists)
        wanted += [each for each in reached if each not in taken[library]]
        taken[library].update(dict.fromkeys(filter(library.module.defines, reached)))
    return [
        _cut(each, names, defined, [name for name in names if first.get(name, each) is not each])
        for each, names in taken.items()
        if names
    ]


def _cut(
    library: InputModule, names: Collection[str], defined: Collection[str], own: Collection[str]
) -> InputModule:
    """`defined` give way to the user's definitions. `own` are also in an earlier library."""
    module = library.module.copy()
    gatherer = Gatherer(module, lambda provider, _name, _user: provider, resident=library)
    for name in names:
        gatherer.pull(library, name)
    gatherer.finish()
    gatherer.drop_unreached()
    module.drop_comdats()
    for name in set(library.definitions).intersection(names):
        if name in defined or name in own:
            module.set_linkage(name, "linkonce" if name in defined else "internal")
    part = InputModule(library.name, module, is_override=False, on_demand=True)
    part.defers_flags, part.is_source = library.defers_flags, library.is_source
    return part
