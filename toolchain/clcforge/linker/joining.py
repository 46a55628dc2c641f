"""The user's modules as one, by LLVM's rules, and the file that each symbol came from."""

import functools
import itertools
from collections.abc import Collection

from clcforge.backends.base import Backend
from clcforge.errors import Error
from clcforge.ir import llvm
from clcforge.ir.linking import signatures
from clcforge.ir.llvm import joining
from clcforge.ir.module import Module
from clcforge.linker import adapting, flags
from clcforge.linker.inputs.loader import InputModule
from clcforge.linker.symbol_table import SymbolTable

_USED_LISTS = ("llvm.used", "llvm.compiler.used")


class Joined:
    """`module` is what `llvm-link` makes of the inputs, with every `linkonce` definition kept."""

    def __init__(self, table: SymbolTable, backend: Backend, problems: list[str]) -> None:
        self.table = table
        self._backend = backend
        self._sources = {name: (owner, name) for name, owner in table.definitions.items()}
        self._numbers = itertools.count(1)
        sources = [each.module for each in table.inputs if each.is_source]
        problems += backend.conflicts([(each.name, each.module) for each in table.inputs], sources)
        self._data_layout = adapting.share_data_layout(table.inputs, backend.target)
        adapting.defer_flags(table.inputs, backend.target)
        modules = {each: self._prepared(each) for each in table.inputs}
        flags.reconcile([(each.name, m) for each, m in modules.items()], backend.target, problems)
        for owner, name in table.duplicates:  # so that the other errors are found too
            modules[owner].set_linkage(name, "weak")
        first, *others = modules.values()
        if others:
            self._keep_apart(modules)
        try:
            self.module = joining.join([first, *others]) if others else first
        except llvm.LLVMError as failure:
            names = ", ".join(each.name for each in table.inputs[:8])
            raise Error(*problems, f"LLVM cannot join {names}: {failure}") from None

    def _prepared(self, source: InputModule) -> Module:
        module, target = source.module.copy(), self._backend.target
        module.triple, module.data_layout = target.triple, self._data_layout
        if source.is_override:
            module.drop_comdats()
            for name in source.definitions:
                if module[name].linkage == "weak":
                    module.set_linkage(name, "external")
        return module

    def _keep_apart(self, modules: dict[InputModule, Module]) -> None:
        """Give a name of its own to each local symbol, and to each form of a declaration.

        LLVM would not tell how it renamed the first. The second may each need an adapter, and
        LLVM would let a weak declaration excuse a strong one.
        """
        renamed: dict[InputModule, dict[str, str]] = {each: {} for each in modules}
        forms: dict[tuple[str, str, signatures.Shape], str] = {}
        for source, module in modules.items():
            for symbol in module.symbols():
                name = symbol.name
                if symbol.linkage == "appending" or symbol.is_intrinsic:
                    self._sources.setdefault(name, (source, name))
                elif not (symbol.is_definition or name in self.table.definitions):
                    form = name, symbol.linkage, signatures.shape(symbol)
                    if form not in forms:
                        forms[form] = self._name_for(source, name)
                    renamed[source][name] = forms[form]
        for source, module in modules.items():
            for symbol in module.symbols():
                if symbol.is_local:
                    renamed[source][symbol.name] = self._name_for(source, symbol.name)
            joining.rename(module, renamed[source])

    def _name_for(self, source: InputModule, name: str) -> str:
        new = name if name.isprintable() and name not in self._sources else self._fresh(name)
        self._sources[new] = source, name
        return new

    @functools.cached_property
    def _taken(self) -> set[str]:
        return {symbol.name for each in self.table.inputs for symbol in each.module.symbols()}

    def _fresh(self, name: str) -> str:
        stem = name if name.isprintable() else "unnamed"
        return next(new for n in self._numbers if (new := f"{stem}.{n}") not in self._taken)

    def source(self, name: str) -> tuple[InputModule, str]:
        """Gives the input that defines a symbol, or the first that declares it, and
        its name there.
        """
        return self._sources.get(name) or (self.table.inputs[0], name)

    def is_reserved(self, name: str) -> bool:
        return self._backend.target.platform_supplies(name) and not name.startswith("llvm.")

    def for_resolution(self, wanted: Collection[str]) -> InputModule:
        """Leaves out comdats, and local symbols whose names are `wanted` or the platform's."""
        module, names = self.module.copy(), {}
        module.drop_comdats()
        for symbol in module.symbols():
            if symbol.is_local and (symbol.name in wanted or self.is_reserved(symbol.name)):
                new = names[symbol.name] = module.fresh_name(f"{symbol.name}.local")
                self._sources[new] = self.source(symbol.name)
        module.rename(names)
        return InputModule("the inputs", module, is_override=False, on_demand=False)

    def merge_declarations(self, module: Module) -> None:
        """Restores the true name of declarations that were kept apart and are still undefined."""
        names = {name: own for name, (_, own) in self._sources.items() if name != own}
        names = {n: own for n, own in names.items() if n in module and not module.defines(n)}
        # An adapter for another form may have the name by now.
        taken = [own for own in names.values() if module.defines(own) and module[own].is_local]
        module.rename({own: module.fresh_name(own) for own in taken})
        module.rename(names)

    @functools.cached_property
    def marked_as_used(self) -> set[str]:
        lists = filter(None, map(self.module.get, _USED_LISTS))
        return {name for each in lists for name in each.references}
