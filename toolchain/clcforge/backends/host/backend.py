"""The back end of `host`. It takes SPIR, and lowers the linked module once."""

import functools
from collections.abc import Collection, Iterable, Sequence

from clcforge import elf, targets
from clcforge.backends.base import Backend, Code, Origins
from clcforge.backends.host import launch, vector_forms
from clcforge.backends.request import Request
from clcforge.ir import llvm
from clcforge.ir.linking.signatures import Shape
from clcforge.ir.module import Module
from clcforge.passes import (
    constructors,
    integers,
    long_blocks,
    memory_layout,
    sycl_calls,
    wide_operations,
)
from clcforge.targets import Target

_LONGEST_BLOCK = 1500


class HostBackend(Backend):
    def __init__(self, target: Target, request: Request) -> None:
        super().__init__(target, request)
        cpu, here = self.machine.cpu, llvm.this_machine()._replace(opt=request.opt)
        self.machine = here if cpu == targets.THIS_CPU else here._replace(cpu=cpu, features="")
        self._declared: list[str] = []
        self._defined: Collection[str] = ()
        self._forms: vector_forms.Forms = {}
        self._builtins: vector_forms.WaitingBuiltins | None = None

    def adapt_input(self, module: Module, defined: Collection[str]) -> None:
        memory_layout.keep(module, is_spir=True)
        sycl_calls.respell_pointers(module, defined)
        sycl_calls.call_library_for_intrinsics(module)
        self._declared += [each.name for each in module.declarations()]
        self._defined = defined

    def runtime_symbols(self, *, has_kernels: bool) -> Sequence[str]:
        if not has_kernels or self.request.only_links:
            return ()
        if self.request.opt >= 2:
            self._forms = vector_forms.find(self._declared, self._defined, self.machine)
        return (*launch.RUNNER, *vector_forms.vectors(self._forms))

    def comparable(self, shape: Shape) -> Shape:
        """Before LLVM 17 an event was a pointer, as it is on a CPU."""
        return shape.with_pointers_for_spirv_types()

    def lower(self, session: llvm.Session, module: Module, origins: Origins) -> Module:
        """Bitcode that is linked and no more stays SPIR."""
        if self.request.only_links:
            return module
        from clcforge.backends.host import lowering

        if self.request.kernels_only:
            lowering.gather_constructors(module)
        for name in filter(module.defines, vector_forms.vectors(self._forms)):
            module.set_linkage(name, "internal")
        forms = vector_forms.interchangeable(module, self._forms, origins.is_built_in)
        module, self.kernels, self._builtins = lowering.lower(
            session, module, self.machine, origins.library, forms
        )
        # OpenCL C has no C library, so a `memset` or a `sinf` of its own may do anything.
        own = (each.name for each in module.symbols() if each.is_local)
        module.rename({name: module.fresh_name(name) for name in own if self.loader_supplies(name)})
        return module

    def optimise(self, session: llvm.Session, module: Module) -> Module:
        from clcforge.backends.host import overlap

        had_tests = overlap.has_tests(module)
        module = super().optimise(session, module)
        if self.kernels and not had_tests:
            overlap.allow_same_place(module)
        if self._builtins is None:
            return module
        whole = self._builtins.put_back(session, module)
        whole.run_passes(self.machine, ["always_inliner"])
        whole.optimise(self.machine, vectorise=False)
        return session.read(whole)

    def prepare(self, module: Module, from_libraries: Collection[str]) -> None:
        integers.before_code_generator(module)
        constructors.move_to_arrays(module)
        long_blocks.cut(module, "r", _LONGEST_BLOCK, lambda _: True)

    def emit(self, session: llvm.Session, module: Module, added: Sequence[str]) -> Code:
        code = super().emit(session, module, added)
        if self.request.emit != "bin":
            return code
        return code._replace(undefined=self._not_from_platform(elf.undefined_symbols(code.data)))

    def loader_supplies(self, name: str) -> bool:
        """Every process has the C library."""
        return name.isascii() and name.isprintable() and hasattr(_this_process(), name)

    def must_come_from_loader(self, name: str, defined_by_user: bool) -> bool:
        """LLVM's and the runner's own calls do, although crt or the user has a `memcpy` too."""
        is_in_crt = name.startswith(("mem", "str")) or name in ("malloc", "free")
        return (is_in_crt or defined_by_user) and self.loader_supplies(name)

    def undefined_message(self, module: Module, name: str) -> str:
        """LLVM leaves fp128 and the widest atomics to a C runtime, like `__addtf3`."""
        uses: Iterable[str] = ()
        if name.startswith(("__atomic_", "__sync_")):
            uses = wide_operations.wide_atomics(module)
        elif "tf" in name or name.endswith("f128"):
            uses = wide_operations.long_doubles(module)
        causes = "".join(f"\n  {each}, which the host does not have" for each in uses)
        return super().undefined_message(module, name) + causes


@functools.cache
def _this_process() -> object:
    import ctypes

    return ctypes.CDLL(None)
