"""Gathering what the user's code needs into one module, from the inputs and the libraries."""

from collections.abc import Iterable

from clcforge.backends.base import Backend
from clcforge.ir import types
from clcforge.ir.linking import signatures
from clcforge.ir.linking.gather import Gatherer
from clcforge.ir.symbols import Symbol
from clcforge.linker import compatibility, exports
from clcforge.linker.faults import Faults
from clcforge.linker.inputs.loader import InputModule
from clcforge.linker.job import Job
from clcforge.linker.joining import Joined
from clcforge.linker.library import binding
from clcforge.linker.library.search import LibraryView, Search
from clcforge.linker.why import Provider
from clcforge.mangling import base_name, is_core, is_kernel_copy, shown
from clcforge.targets import LLVM_VERSION


class Resolution:
    """`module` holds the user's exports and what they reach. All else in it is internal."""

    def __init__(
        self,
        joined: Joined,
        job: Job,
        backend: Backend,
        kept: Iterable[str],
        problems: list[str],
    ) -> None:
        """`kept` are library symbols to export, for calls that appear later."""
        self._joined = joined
        self._table = table = joined.table
        self.inputs = table.inputs
        self._job = job
        self._backend = backend
        self._target = target = backend.target
        self._problems = problems
        self._search = Search(job, target)
        self._overridden = {name for name, owner in table.definitions.items() if owner.is_override}
        self._adapters: dict[Provider, tuple[Provider, str]] = {}
        self._lacking_features = dict(compatibility.missing_features(joined.module, backend))
        kept = list(kept)
        self._user = joined.for_resolution({*kept, *target.rewritten_calls.values()})
        self.module = self._user.module.copy()
        self._gatherer: Gatherer[Provider] = Gatherer(
            self.module, self._bind, joined.is_reserved, resident=self._user
        )
        self._faults = Faults(joined, job, backend, self._search, self._gatherer, problems)
        self._exported: set[str] = set()
        self.kept: list[str] = []

        self._faults.check_overrides()
        self._pull_exports()
        self._pull_lists()
        for name in kept:
            self._keep(name)
        self._gatherer.finish()
        for call, replacement in target.rewritten_calls.items():
            if call in self._gatherer.origins:
                self._keep(replacement)
        self._gatherer.finish()
        self._faults.check_uses_between_inputs()
        if not job.is_relocatable:
            self._faults.report_undefined()
        self._gatherer.drop_unreached()
        self.origins = {name: self._faults.origin(name) for name in self._gatherer.origins}
        self._internalise()
        joined.merge_declarations(self.module)

    def _keep(self, name: str) -> None:
        if provider := self.provider(name):
            self._gatherer.pull(provider if isinstance(provider, LibraryView) else self._user, name)
            self._exported.add(name)
            self.kept.append(name)

    def provider(self, name: str) -> Provider | None:
        return self._table.definitions.get(name) or self._search.find(name)

    @property
    def from_libraries(self) -> set[str]:
        """Gives the symbols that came from a library, a layer or an override."""
        return {
            name
            for name, (provider, _, _) in self.origins.items()
            if isinstance(provider, LibraryView) or provider.is_override
        }

    def is_built_in(self, name: str) -> bool:
        """Says whether a symbol came from a library, and not from the `overrides=` of its build."""
        provider, its_name, _ = self.origins.get(name) or (None, name, None)
        return isinstance(provider, LibraryView) and not (
            provider.module.layer_of(its_name) or ""
        ).startswith("vendor")

    def _pull_exports(self) -> None:
        for name, owner in self._table.definitions.items():
            symbol, lacks = self._user.module.get(name), self._lacking_features.get(name)
            if symbol is None or not symbol.is_definition:  # it went with its comdat
                continue
            if symbol.is_kernel and lacks:
                self._problems.append(f"kernel {shown(name)} in {owner.name} {lacks}")
            hidden = owner.is_override or owner.on_demand or self._job.kernels_only
            hidden = hidden or exports.is_left_out(symbol, self._job, self._target)
            optional = symbol.is_discardable or is_kernel_copy(name)
            is_entry = symbol.is_kernel or (not owner.is_override and self._host_looks_up(symbol))
            if is_entry or exports.is_named(name, self._job) or not (hidden or optional or lacks):
                self._gatherer.pull(self._user, name)
                self._exported.add(name)

    def _host_looks_up(self, symbol: Symbol) -> bool:
        """Says whether it is marked as clang marks the device variables of HIP, CUDA and OpenMP."""
        if symbol.is_function or symbol.linkage == "available_externally":
            return False
        return symbol.space != self._target.spaces.local and (
            symbol.is_externally_initialised
            or symbol.visibility == "protected"
            or symbol.name in self._joined.marked_as_used
        )

    def _pull_lists(self) -> None:
        module = self._user.module
        lists = [each.name for each in module.variables() if each.linkage == "appending"]
        for name in (*lists, *module.symbols_in_metadata()):
            self._gatherer.pull(self._user, name)

    def _bind(self, user: Provider, name: str, caller: str) -> Provider | tuple[Provider, str]:
        if user in self._adapters:
            return self._adapters[user]
        if isinstance(user, LibraryView):
            return self._bind_in_library(user, name, caller)
        return self._bind_in_inputs(name, caller)

    def _bind_in_inputs(self, name: str, caller: str) -> Provider | tuple[Provider, str]:
        source, its_name = self._joined.source(name)
        if self._user.module.defines(name):
            lacks = self._lacking_features.get(name)
            if lacks and not (is_kernel_copy(name) or self._user.module[name].is_kernel):
                use = self._faults.use(caller, name)
                self._problems.append(f"{shown(its_name)} in {source.name}, {use}, {lacks}")
            return self._user
        library = self._outside(source, its_name, caller, self._user.module[name])
        if not isinstance(library, LibraryView):
            return self._user
        if adapter := self._adapter(source, library, its_name):
            return adapter, its_name
        self._faults.agree(source, library.module[its_name], library, its_name, caller)
        return self._user if self._stays_a_call(library, its_name) else (library, its_name)

    def _stays_a_call(self, library: LibraryView, name: str) -> bool:
        """A builtin that would call an override is linked, or the override would do nothing."""
        return (
            self._backend.consumer_has(name)
            and name not in self.kept
            and library.is_standard(name)
            and not library.reaches(name, self._overridden)
        )

    def _bind_in_library(self, user: LibraryView, name: str, caller: str) -> Provider:
        owner, symbol = self._table.definitions.get(name), user.module[name]
        if owner and self._user.module.defines(name) and not binding.is_private(user, name):
            if owner.is_override:
                return self._user
            if not is_core(name):
                self._faults.agree(user, self._user.module[name], owner, name, caller)
                return self._user
        if name.startswith("llvm."):
            return user
        bound = self._search.bind(user, name)
        return bound if bound.module.defines(name) else self._outside(user, name, caller, symbol)

    def _outside(self, user: Provider, name: str, caller: str, declared: Symbol) -> Provider:
        """Gives the library that defines a symbol; or `user`, whose declaration then stays."""
        is_unknown = isinstance(user, InputModule) and name in user.module.unknown_intrinsics
        if is_unknown and self._job.request.makes_code:  # bitcode may be bound for another LLVM
            use = self._faults.use(caller, name, user)
            self._problems.append(f"LLVM {LLVM_VERSION} has no intrinsic {shown(name)}, {use}")
        if self._target.platform_supplies(base_name(name)) or name in self._target.rewritten_calls:
            return user
        library = self._search.find(name)
        if not (library or name in self._table.foreign or self._may_stay_undefined(declared)):
            self._faults.note_undefined(name, caller, user)
        return library or user

    def _may_stay_undefined(self, symbol: Symbol) -> bool:
        """A weak reference may, and so may `extern __shared__ T name[]`, which the launch supplies.

        So may one that the module's assembly may define.
        """
        if symbol.linkage == "extern_weak" or self.module.is_named_in_assembly(symbol.name):
            return True
        if symbol.is_function or symbol.space != self._target.spaces.local:
            return False
        return isinstance(symbol.value_type, types.Array) and symbol.value_type.count == 0

    def _adapter(self, user: InputModule, owner: LibraryView, name: str) -> Provider | None:
        declared, defined = user.module[name], owner.module[name]
        if signatures.shape(declared) == signatures.shape(defined):
            return None
        from clcforge.passes import adapters  # which most links do not need

        module = adapters.adapter(declared, defined, self._target.spaces)
        if module is None:
            return None
        adapter = InputModule(user.name, module, is_override=False, on_demand=False)
        self._adapters[adapter] = (owner, name)
        return adapter

    def _internalise(self) -> None:
        for symbol in self.module.symbols():
            linkage = symbol.linkage
            if not symbol.is_definition or linkage == "appending":
                continue
            if symbol.name not in self._exported:
                wanted = linkage if linkage == "private" else "internal"
            elif symbol.name in self.kept:
                wanted = "external"
            else:
                wanted = {"linkonce": "weak", "linkonce_odr": "weak_odr"}.get(linkage, linkage)
            if wanted != linkage:
                self.module.set_linkage(symbol.name, wanted)
