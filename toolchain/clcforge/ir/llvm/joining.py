"""Joining modules with LLVM's own linker."""

import re
from collections.abc import Mapping, Sequence

from clcforge.ir import llvm, types
from clcforge.ir.llvm.held import Held
from clcforge.ir.module import Module
from clcforge.ir.text import headers, tokens

_OPTIONAL = "@clcforge.optional"
_LIST_START = re.compile(r"\S+ = appending (?:addrspace\(\d+\) )?")
_GROUP = 32  # each step walks the whole destination, so many modules are joined as a tree


def join(modules: Sequence[Module]) -> Module:
    """The modules are changed on the way. They must have one triple and one data layout."""
    list_starts: dict[str, str] = {}
    for module in modules:
        _place_lists_alike(module, list_starts)
        _keep_optional(module)
    if held := next((each.holder for each in modules if isinstance(each.holder, Held)), None):
        result = Held(held.session, _verified_join(held.session, modules))
        joined = Module.parse(result.abridged.text())
        result.adopt(joined)
    else:
        with llvm.Session() as session:
            joined = Module.parse(_verified_join(session, modules).text())
    joined.entities.pop(_OPTIONAL, None)
    return joined


def rename(module: Module, names: Mapping[str, str]) -> None:
    """Renames symbols before a join. The new names must be free.

    A large module then need not be parsed again.
    """
    module.rename(names)
    if isinstance(module.holder, Held):
        module.holder.rename(names)


def _verified_join(session: llvm.Session, modules: Sequence[Module]) -> llvm.Parsed:
    parsed = _joined(session, modules)
    parsed.verify()
    return parsed


def _joined(session: llvm.Session, modules: Sequence[Module]) -> llvm.Parsed:
    if len(modules) == 1:
        (module,) = modules
        updated: llvm.Parsed | None = module.holder.updated(module) if module.holder else None
        return updated or session.parse(str(module))
    size = -(-len(modules) // _GROUP)
    # Into an empty one, as `llvm-link` does, so that no unused declaration has a say.
    first = modules[0]
    joined = session.parse(str(Module(first.triple, first.data_layout, first.source_name)))
    for start in range(0, len(modules), size):
        joined.link_in(_joined(session, modules[start : start + size]))
    return joined


def _place_lists_alike(module: Module, starts: dict[str, str]) -> None:
    """Compilers differ on the address space of `llvm.used` and its kin, which means nothing."""
    for key, text in module.entities.items():
        if key.startswith("@llvm.") and (start := _LIST_START.match(text)):
            module.entities[key] = starts.setdefault(key, start[0]) + text[start.end() :]


def _keep_optional(module: Module) -> None:
    """LLVM drops a `linkonce` definition that nothing uses yet, although a later module may."""
    addresses = []
    for symbol in module.symbols():
        if symbol.is_discardable and symbol.linkage not in headers.LOCAL_LINKAGES:
            address = f"{types.Pointer(symbol.space)} {tokens.key_of(symbol.name)}"
            addresses.append(f"ptr addrspacecast ({address} to ptr)" if symbol.space else address)
    if addresses:
        array = f"[{len(addresses)} x ptr] [{', '.join(addresses)}]"
        module.entities[_OPTIONAL] = f"{_OPTIONAL} = appending global {array}"
