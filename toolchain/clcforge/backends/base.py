"""What the linker asks of a back end, in the order in which it asks, with the usual answers."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from clcforge import targets
from clcforge.backends.request import Kernel, KernelInfo, Request, Usage
from clcforge.ir import llvm
from clcforge.ir.linking.signatures import Shape
from clcforge.ir.module import Module
from clcforge.mangling import base_name, shown
from clcforge.targets import Target


class Code(NamedTuple):
    data: bytes
    undefined: Sequence[str] = ()  # symbols that it needs, and that resolution did not see
    # Finishes `data` with outside tools. It crosses a pipe, and runs in the driver's process.
    last_step: Callable[[bytes], bytes] | None = None
    # Reads the finished data, by kernel. It too runs in the driver's process.
    usage: Callable[[bytes], Mapping[str, Usage]] | None = None


class Origins(NamedTuple):
    """Where the linked module's definitions came from."""

    library: Collection[str]  # the functions that are not the user's
    is_built_in: Callable[[str], bool]  # whether one is ours, and no user's or override's


class Backend:
    """One link's target."""

    # Whether its optimiser or code generator can add calls of library functions.
    calls_library = True
    # Whether a struct's padding is lost when a function takes or returns it.
    drops_padding = False

    def __init__(self, target: Target, request: Request) -> None:
        self.target = target
        self.request = request
        self.kernels: tuple[Kernel, ...] = ()  # once the module is lowered
        self.added_kernels: tuple[KernelInfo, ...] = ()  # its own, which a caller must launch
        cpu, features = targets.split_cpu(target, request.cpu)
        self.machine = llvm.Machine(target.triple, cpu, ",".join(features), request.opt)

    def adapt_input(self, module: Module, defined: Collection[str]) -> None:
        """Adapts one input, before its symbols are resolved.

        `defined` are the symbols that any input defines.
        """

    def add_features(self, chosen: Sequence[str]) -> None:
        """Take in those that the kernels have chosen, such as a wave size."""
        features = dict.fromkeys([*chosen, *filter(None, self.machine.features.split(","))])
        self.machine = self.machine._replace(features=",".join(features))

    def lacking_features(self, needed: tuple[str, ...]) -> Sequence[str]:
        """Returns those of a function's features that the CPU does not have."""
        return ()

    def conflicts(
        self, inputs: Sequence[tuple[str, Module]], sources: Collection[Module]
    ) -> Iterator[str]:
        """Says why these modules, each with its file's name, cannot be linked.

        `sources` are those among them that the driver has compiled.
        """
        return iter(())

    def runtime_symbols(self, *, has_kernels: bool) -> Sequence[str]:
        """Gives the library functions that `lower` calls."""
        return ()

    def consumer_has(self, builtin: str) -> bool:
        """Says whether a standard builtin stays a call, for the program that loads the output."""
        return False

    def comparable(self, shape: Shape) -> Shape:
        """Gives a use's or a definition's type, without differences that lowering removes."""
        return shape

    def describe(self, module: Module) -> tuple[KernelInfo, ...]:
        """Gives the linked module's kernels, as a launch of the output will see them."""
        from clcforge.backends import kernels  # which the command line does not need

        return kernels.describe(module, self.target)

    def answers_reflection(self, question: str) -> bool:
        """Says whether LLVM itself answers this question of CUDA's."""
        return False

    def rocm_constants(self, module: Module) -> Mapping[str, int]:
        """Gives those of ROCm's `__oclc_*` that describe the device."""
        return {"wavefrontsize64": 0, "wavefrontsize_log2": 5, "ISA_version": 0, "ABI_version": 0}

    def lower(self, session: llvm.Session, module: Module, origins: Origins) -> Module:
        """Makes the linked module ready to be optimised."""
        return module

    def optimise(self, session: llvm.Session, module: Module) -> Module:
        parsed = session.load(module)
        parsed.run_passes(self.machine, ["always_inliner"])
        parsed.optimise(self.machine)
        return session.read(parsed)

    def prepare(self, module: Module, from_libraries: Collection[str]) -> None:
        """Takes out what the code generator cannot take. It runs after the optimiser, if code is
        made.
        """

    def seal(self, library: Module) -> None:
        """Guards a library against other compilers, whose options must not cost it its bounds."""

    def mend_for_older(self, library: Module, version: int) -> None:
        """Avoid what this LLVM's code generator lacks, or gets wrong."""

    def seal_every_bit(self, library: Module) -> None:
        """Guards each result's last bit too. It runs before `seal`, under `--math`."""

    def lay_out_variables(self, module: Module) -> None:
        """Lays variables out for another compiler, which may misplace parts of an initialiser."""

    def emit(self, session: llvm.Session, module: Module, added: Sequence[str]) -> Code:
        """`added` are the declarations that the optimiser made."""
        parsed = session.load(module)
        if self.request.makes_code:
            data = parsed.emit(self.machine, assembly=self.request.emit == "asm")
        else:
            data = parsed.bitcode() if self.request.emit == "bc" else parsed.text().encode()
        return Code(data, self._not_from_platform(added))

    def _not_from_platform(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if not self.target.platform_supplies(base_name(name))]

    def loader_supplies(self, name: str) -> bool:
        """Says whether what loads the output has this function, which may therefore
        stay undefined.
        """
        return False

    def must_come_from_loader(self, name: str, defined_by_user: bool) -> bool:
        """Says whether a call that LLVM added goes to the loader, although the link
        could serve it.
        """
        return False

    def undefined_message(self, module: Module, name: str) -> str:
        """Words the error for a symbol of `Code.undefined` that nothing supplies."""
        return f"undefined symbol {shown(name)}, which LLVM's own code calls"
