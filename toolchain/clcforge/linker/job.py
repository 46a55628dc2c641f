"""What the driver asks of the linker, and what it gets back. Plain data: it crosses a pipe."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from clcforge.backends.request import Kernel, KernelInfo, Request, Usage
from clcforge.targets import is_meant_for


class Input(NamedTuple):
    name: str  # for messages
    data: bytes
    is_override: bool = False
    defers_flags: bool = False  # a source, which takes the code-object version of the others
    is_whole: bool = False  # an archive of which every member is linked
    is_library: bool = False  # only the symbols that are needed are taken from it
    is_source: bool = False  # the driver has compiled it, and seen its types


class LibraryFile(NamedTuple):
    name: str
    path: str


class Job(NamedTuple):
    target: str
    cpu: str
    inputs: tuple[Input, ...] = ()
    libraries: tuple[LibraryFile, ...] = ()  # in the order of search
    layers: tuple[LibraryFile, ...] = ()  # most specific first
    by_triple: tuple[tuple[str, LibraryFile], ...] = ()  # further ones, each with its `triples`
    absent_layers: tuple[str, ...] = ()  # those that apply, in a sysroot that has no layers
    hidden: frozenset[str] = frozenset()  # libraries left out, whose copies in others are too
    modes: frozenset[str] = frozenset()
    opt: int = 3
    emit: str = "bin"
    legalize: tuple[str, ...] = ()
    allowed_intrinsics: tuple[str, ...] | None = None
    why: tuple[str, ...] = ()
    link_builtins: bool = False  # on a target whose consumer has its own
    kernels_only: bool = False  # export nothing else
    describes_kernels: bool = False
    triple: str = ""  # if the user named the target by one
    size_level: int = 0  # 1 for -Os, 2 for -Oz
    is_relocatable: bool = False  # -r
    exports: tuple[str, ...] | None = None  # under --only-kernels, what else to export
    makes_map: bool = False
    printf: str = ""

    def for_triples(self, of_inputs: Collection[str]) -> "Job":
        """Adds the layers that the triple asked for, or else the inputs', chooses."""
        chosen = (
            file for each, file in self.by_triple if is_meant_for(each, self.triple, of_inputs)
        )
        return self._replace(layers=(*chosen, *self.layers), by_triple=())

    @property
    def request(self) -> Request:
        return Request(
            self.cpu,
            self.opt,
            self.emit,
            self.link_builtins,
            self.kernels_only,
            self.triple,
            self.printf,
            "portable" in self.modes,
        )


class Output(NamedTuple):
    data: bytes
    notes: tuple[str, ...] = ()  # the answers to `--why`
    kernels: tuple[Kernel, ...] = ()
    last_step: Callable[[bytes], bytes] | None = None  # for the driver to run on `data`
    described: tuple[KernelInfo, ...] = ()
    usage: Callable[[bytes], Mapping[str, Usage]] | None = None  # after the last step
    map: str = ""


class Probe(NamedTuple):
    """What the inputs say about their target."""

    triple: str
    cpu: str
