"""The back end of `nvptx64`."""

import re
from collections.abc import Collection, Sequence

from clcforge.backends.base import Backend, Code, Origins
from clcforge.backends.nvptx import cycles, halves, nulls, parameters, start_up
from clcforge.backends.request import KernelInfo, Request
from clcforge.errors import Error
from clcforge.ir import llvm, types
from clcforge.ir.module import Module
from clcforge.ir.symbols import Symbol
from clcforge.mangling import shown
from clcforge.passes import integers, sign_bits, wide_operations
from clcforge.targets import NVIDIAS_OPENCL, Target, is_meant_for

_FILE = re.compile(rb"^\t\.file\t.*", re.MULTILINE)
_PTX_NAME = re.compile(r"[\w$]+|llvm\..*", re.ASCII)
_OPENCL_TRIPLE = "nvptx64--nvidiacl"
_GENERATION = re.compile(r"sm_(\d+)([af]?)")


class NvptxBackend(Backend):
    drops_padding = True

    def __init__(self, target: Target, request: Request) -> None:
        super().__init__(target, request)
        self._input_triples: set[str] = set()

    def adapt_input(self, module: Module, defined: Collection[str]) -> None:
        self._input_triples.add(module.triple)

    @property
    def _is_for_opencl(self) -> bool:
        return is_meant_for(NVIDIAS_OPENCL, self.request.triple, self._input_triples)

    def lacking_features(self, needed: tuple[str, ...]) -> Sequence[str]:
        """The CPUs are features themselves, and each has the plain ones before it."""
        cpu, own = self.machine.cpu, self._generation
        generations = filter(None, map(_GENERATION.fullmatch, needed))
        # `a` is for one CPU. `f` is for the later ones of its family too, if they have a suffix.
        family = own // 10 if cpu.endswith(("a", "f")) else None
        return [
            each[0]
            for each in generations
            if int(each[1]) > own
            or (each[2] == "a" and each[0] != cpu)
            or (each[2] == "f" and int(each[1]) // 10 != family)
        ]

    def describe(self, module: Module) -> tuple[KernelInfo, ...]:
        takes_offsets = self.request.makes_code and not self._is_for_opencl
        return tuple(
            each._replace(takes_offsets=takes_offsets) for each in super().describe(module)
        )

    def answers_reflection(self, question: str) -> bool:
        """Its pass also drops code for other CPUs, even with no optimiser."""
        return not question.startswith("__CUDA_PREC_")

    def lower(self, session: llvm.Session, module: Module, origins: Origins) -> Module:
        if self.request.makes_code:
            _check_names(module)
        elif self._is_for_opencl:
            module.triple = _OPENCL_TRIPLE  # for the link that makes its code
        if not self.request.only_links:
            parameters.require_sizes(module)
        return module

    def prepare(self, module: Module, from_libraries: Collection[str]) -> None:
        wide_operations.refuse(module, self.machine.cpu, self._widest_atomic)
        integers.before_code_generator(module)
        sign_bits.run(module, _may_change_a_nan, {16: "h", 32: "r", 64: "l"})
        self.added_kernels = tuple(
            KernelInfo(k, (), (1, 1, 1)) for k in start_up.add_kernels(module)
        )
        if not self._is_for_opencl:
            parameters.lower_for_cuda(module)
        for space in sorted(nulls.mend_uses(module)):
            # CUDA's host may write a constant variable by its name, so there that gets no gap.
            if space == self.target.spaces.constant and not self._is_for_opencl:
                parameters.move_constants_to_global_memory(module, "a constant pointer may be null")
            else:
                nulls.vacate_address_zero(module, space)

    def seal(self, library: Module) -> None:
        from clcforge.backends.nvptx import sealing  # which no link needs

        sealing.sums_and_products(library)

    def mend_for_older(self, library: Module, version: int) -> None:
        from clcforge.backends.nvptx import older

        older.mend(library, version)

    def seal_every_bit(self, library: Module) -> None:
        from clcforge.backends.nvptx import sealing

        sealing.other_operations(library)

    def lay_out_variables(self, module: Module) -> None:
        if variables := _with_layout(module):
            from clcforge.backends.nvptx import initialisers  # which most plain links do not need

            initialisers.for_any_printer(module, variables)

    @property
    def _widest_atomic(self) -> int:
        version = max(map(int, re.findall(r"\+ptx(\d+)", self.machine.features)))
        return 128 if self._generation >= 90 and version >= 83 else 64

    @property
    def _generation(self) -> int:
        return int(self.machine.cpu.removeprefix("sm_").rstrip("af"))

    def emit(self, session: llvm.Session, module: Module, added: Sequence[str]) -> Code:
        if not self.request.makes_code:
            self.lay_out_variables(module)
            return super().emit(session, module, added)
        from clcforge.backends.nvptx import initialisers

        declared_ahead = cycles.cut(module)
        own = initialisers.for_our_printer(module, _with_layout(module))
        ptx = initialisers.write_own(session.load(module).emit(self.machine, assembly=True), own)
        ptx = halves.keep_subnormals(cycles.restore(ptx, declared_ahead), module)
        return Code(_FILE.sub(_without_quotes, ptx), self._not_from_platform(added))


def _without_quotes(directive: re.Match[bytes]) -> bytes:
    """ptxas ends a file's name at any quote, even after a backslash."""
    return re.sub(rb"\\.", lambda each: each[0].replace(b'"', b"042"), directive[0])


def _may_change_a_nan(operation: str, type_: types.Type) -> bool:
    """PTX's `neg` and `abs` give any NaN. LLVM makes `copysign` of 16-bit floats from them."""
    return operation != "llvm.copysign" or type_.float_bits == 16


def _with_layout(module: Module) -> list[Symbol]:
    return [each for each in module.variables() if each.has_layout]


def _check_names(module: Module) -> None:
    """LLVM mends local names. It stops on others, without saying which."""
    if wrong := [
        f"{shown(each.name)} cannot be exported:"
        " a name in PTX has only ASCII letters, digits, _ and $"
        for each in module.symbols()
        if not (_PTX_NAME.fullmatch(each.name) or each.is_local)
    ]:
        raise Error(*wrong)
