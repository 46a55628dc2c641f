"""The back end of `amdgcn`."""

import functools
from collections.abc import Collection, Iterator, Mapping, Sequence

from clcforge.backends.amdgcn import (
    code_object,
    fusing,
    generic_pointers,
    images,
    inlining,
    stack_addresses,
    usage,
)
from clcforge.backends.amdgcn.printf import protocols
from clcforge.backends.base import Backend, Code, Origins
from clcforge.backends.request import Request
from clcforge.ir import llvm, types
from clcforge.ir.instructions import Instruction
from clcforge.ir.llvm import features
from clcforge.ir.module import Module
from clcforge.ir.symbols import Symbol
from clcforge.passes import constructors, integers, long_blocks, sign_bits, wide_operations
from clcforge.targets import Target, isa_version

_WITH_PLAIN_SAMPLING_ONLY = ("gfx90a",)
_MOST_CALLS = 32  # in one block, where each printf is some


class AmdgcnBackend(Backend):
    drops_padding = True

    def __init__(self, target: Target, request: Request) -> None:
        super().__init__(target, request)
        self._printing = protocols.Choice(request.printf)
        self._may_clear_pointers = False

    def adapt_input(self, module: Module, defined: Collection[str]) -> None:
        self._printing.add_input(module, defined)
        generic_pointers.rename_older(module)
        narrow = (self.target.spaces.local, self.target.spaces.private)
        is_native = self.target.accepts(module.triple)
        self._may_clear_pointers |= is_native and module.has_unions
        if is_native and module.has_arrays_of_pointers(narrow):
            from clcforge.backends.amdgcn import pointer_arrays  # which most links do not need

            pointer_arrays.mend(module)
            self._may_clear_pointers = True

    def lacking_features(self, needed: tuple[str, ...]) -> Sequence[str]:
        return features.lacking(self.machine, needed)

    def conflicts(
        self, inputs: Sequence[tuple[str, Module]], sources: Collection[Module]
    ) -> Iterator[str]:
        bitcode = [(name, module) for name, module in inputs if module not in sources]
        if self._may_clear_pointers and bitcode:
            from clcforge.backends.amdgcn import hidden_arrays

            yield from hidden_arrays.found_in_bitcode(bitcode, [module for _, module in inputs])
        # An optimiser numbers each module's printf formats from 1, and puts those in its code.
        first: dict[str, tuple[int, str]] = {}
        for position, (name, module) in enumerate(inputs):
            if protocols.RESERVE in module:
                from clcforge.backends.amdgcn.printf import damage  # which most links do not need

                yield from damage.found_in(name, module)
            for entry in protocols.formats(module):
                number = entry.partition(":")[0]
                other, known = first.setdefault(number, (position, entry))
                if other != position and known != entry and not protocols.is_hashed(entry):
                    yield (
                        f"{inputs[other][0]} and {name} give one number to different printf"
                        " formats\n  each was optimised alone: make them with -O0"
                    )

    def runtime_symbols(self, *, has_kernels: bool) -> Sequence[str]:
        needed = protocols.LIBRARY_FUNCTIONS.get(self._printing.protocol, ())
        return () if self.request.only_links else needed

    def rocm_constants(self, module: Module) -> Mapping[str, int]:
        isa = isa_version(self.machine.cpu)
        is_wide = "+wavefrontsize64" in self.machine.features.split(",") or 0 < isa < 10_000
        return {
            "wavefrontsize64": int(is_wide),
            "wavefrontsize_log2": 5 + is_wide,
            "ISA_version": isa,
            "ABI_version": module.integer_flag("amdhsa_code_object_version"),
        }

    def lower(self, session: llvm.Session, module: Module, origins: Origins) -> Module:
        if not self.target.has_images(self.machine.cpu):
            images.refuse(module, self.machine.cpu)
        elif self.machine.cpu in _WITH_PLAIN_SAMPLING_ONLY:
            images.refuse_extended(module, self.machine.cpu)
        protocol = self._printing.protocol
        if self.request.only_links:
            protocols.record(module, protocol)
        elif protocol:
            from clcforge.backends.amdgcn.printf import lowering  # which most links do not need

            module = lowering.run(session, self.machine, module, protocol, origins.library)
        if not self.request.only_links:
            llvm.set_default("-amdgpu-inline-max-bb", inlining.most_blocks(module, origins.library))
        return module

    def prepare(self, module: Module, from_libraries: Collection[str]) -> None:
        wide_operations.refuse(module, self.machine.cpu)
        integers.before_code_generator(module)
        sign_bits.run(module, _may_change_a_nan, {32: "v"}, self._may_negate_pairs)
        images.keep_halves(module)
        stack_addresses.hide_from_selects(module)
        constructors.move_to_arrays(module)
        if self._printing.protocol:
            long_blocks.cut(module, "s", _MOST_CALLS, _is_real_call)
        if self.request.is_portable:
            fusing.keep_roundings_to_half(module)
        else:
            fusing.keep_roundings_to_half(module, of=fusing.may_lose_sign)

    def _may_negate_pairs(self, function: Symbol) -> bool:
        return function.has_on_vectors("fneg") and not self.lacking_features(("packed-fp32-ops",))

    def seal(self, library: Module) -> None:
        from clcforge.backends.amdgcn import sealing  # which no link needs

        sealing.roundings_to_half(library)
        sealing.sums_and_products(library)

    def mend_for_older(self, library: Module, version: int) -> None:
        from clcforge.backends.amdgcn import older

        older.mend(library, version)

    def seal_every_bit(self, library: Module) -> None:
        from clcforge.backends.amdgcn import sealing

        sealing.other_operations(library)

    def emit(self, session: llvm.Session, module: Module, added: Sequence[str]) -> Code:
        if self.request.emit != "bin":
            return super().emit(session, module, added)
        if not module.has_assembly:
            code = super().emit(session, module, added)
            return code._replace(last_step=code_object.from_object, usage=usage.read)
        # llvmlite can read assembly only for this machine, so clang must finish such code.
        text = session.load(module).emit(self.machine, assembly=True)
        triple, cpu, listed, _ = self.machine
        assemble = functools.partial(code_object.from_assembly, triple, cpu, listed)
        return Code(text, self._not_from_platform(added), assemble, usage.read)


def _is_real_call(found: Instruction) -> bool:
    return bool(found.callee_name) and not found.intrinsic


def _may_change_a_nan(operation: str, type_: types.Type) -> bool:
    """LLVM negates a pair of floats with `v_pk_add_f32`, where the CPU has it."""
    return operation == "fneg" and type_.scalar == types.FLOAT and type_.lanes > 1
