"""Turning the user's files into modules."""

import re
from collections.abc import Iterable, Iterator

from clcforge import elf
from clcforge.errors import Error
from clcforge.files import decoded
from clcforge.ir import llvm, raw_bitcode
from clcforge.ir.llvm import reading
from clcforge.ir.module import Module
from clcforge.linker.inputs import fat, formats
from clcforge.linker.job import Input
from clcforge.linker.worker import crash_report
from clcforge.targets import LLVM_VERSION, Target

_EMBEDDED_BITCODE = (".llvmbc", ".llvm.lto")
_FIRST_SUPPORTED = 14
_RUST_METADATA = re.compile(r"\(lib\.rmeta[-\w]*\)$")
_UNKNOWN_SYNTAX = ("expected", "unterminated", "invalid field", "invalid DW", "unknown")
_REFUSALS = {
    "empty": "is empty",
    "truncated": "is truncated: it holds only the first bytes of a header",
    "machine code": "is a machine-code object, with no bitcode\n  compile it with -emit-llvm",
    "thin archive": "is a thin archive\n  make it with `ar rc`, or name its members",
    "spirv": "is SPIR-V, not LLVM bitcode\n  translate it with `llvm-spirv -r`",
    "utf-16": "is UTF-16 text\n  save it as UTF-8",
}


class NoBitcode(Error):
    """A file that holds nothing for the device. An archive may have such members."""


class InputModule:
    """One module of the user's."""

    def __init__(self, name: str, module: Module, *, is_override: bool, on_demand: bool) -> None:
        self.name = name
        self.module = module
        self.is_override = is_override
        self.on_demand = on_demand
        self.defers_flags = self.is_source = False  # as in `Input`
        # Those that other modules can see. No pass renames one.
        self.definitions = [
            each.name
            for each in module.symbols()
            if each.is_exported and each.linkage != "appending"
        ]


class Loader:
    """Reads all that it can, and adds what is wrong with the rest to `problems`."""

    def __init__(
        self, target: Target | None, cpu: str, problems: list[str], *, may_hold: bool = False
    ) -> None:
        """Without a target, the images of fat files are only noted in `offered`.

        `may_hold` is as in `reading.module_of`.
        """
        self._may_hold = may_hold
        self._target = target
        self._cpu = cpu
        self._problems = problems
        self.offered: list[fat.Image] = []

    def load(self, inputs: Iterable[Input]) -> list[InputModule]:
        loaded = []
        for each in inputs:
            on_demand = formats.kind(each.data) == "archive" and not each.is_override
            on_demand = each.is_library or (on_demand and not each.is_whole)
            try:
                for name, module in self._modules(each.name, each.data, 0):
                    loaded.append(
                        InputModule(name, module, is_override=each.is_override, on_demand=on_demand)
                    )
                    loaded[-1].defers_flags = each.defers_flags
                    loaded[-1].is_source = each.is_source
            except Error as failure:
                self._problems += failure.messages
        return loaded

    def _modules(
        self, name: str, data: bytes, depth: int, in_image: bool = False
    ) -> Iterator[tuple[str, Module]]:
        if depth > formats.MAX_NESTING:
            raise Error(
                f"{name} is nested more than {formats.MAX_NESTING} deep, which is the limit"
            )
        if formats.kind(data) == "archive":
            yield from self._archive(name, data, depth + 1, in_image)
            return
        images = fat.images(name, data)
        if images is None:
            module = read_module(name, data, may_hold=self._may_hold and depth == 0)
            # A host module that was compiled for link-time optimisation keeps them in a variable.
            embedded = b"".join(
                v.string_in_section(fat.PACKAGE_SECTION) for v in module.variables()
            )
            if embedded and in_image:  # which would escape the limits on a fat file
                raise Error(
                    f"{name} is a device's image, but holds offload packages as a host's does"
                )
            fat.check_expansion(name, embedded)
            images = fat.images(name, embedded)
            if images is None:
                yield name, module
                return
        self.offered += images
        if self._target is None:
            return
        chosen = fat.choose(images, self._target, self._cpu)
        if not chosen:
            wanted = f"{self._target.name} {self._cpu}".strip()
            held = ", ".join(map(str, images)) or "host code only"
            raise NoBitcode(f"{name} has no device code for {wanted}\n  it holds: {held}")
        for image in chosen:
            yield from self._modules(f"{name}({image})", image.data, depth + 1, True)

    def _archive(
        self, name: str, data: bytes, depth: int, in_image: bool
    ) -> Iterator[tuple[str, Module]]:
        passed_over: list[str] = []
        members = [
            m for m in formats.archive_members(name, data) if not _RUST_METADATA.search(m[0])
        ]
        for member, body in members:
            try:
                yield from self._modules(member, body, depth, in_image)
            except NoBitcode as failure:
                passed_over.append(str(failure))
            except Error as failure:
                self._problems += failure.messages
        if members and len(passed_over) == len(members):
            raise NoBitcode(*passed_over)


def read_module(name: str, data: bytes, *, may_hold: bool = False) -> Module:
    """Reads bitcode, IR text, or an object that embeds bitcode."""
    with crash_report.reading(name):
        return _read_module(name, data, may_hold)


def _read_module(name: str, data: bytes, may_hold: bool) -> Module:
    kind = formats.kind(data)
    if kind == "elf":
        data = _embedded_bitcode(name, data)
        kind = formats.kind(data)
    if kind == "bitcode":
        return _from_bitcode(name, formats.unwrapped(name, data), may_hold)
    if kind == "ir":
        return _from_text(name, data, may_hold)
    refusal = _REFUSALS.get(kind, "is not bitcode, LLVM IR, or an archive of them")
    raise (NoBitcode if kind == "machine code" else Error)(f"{name} {refusal}")


def _embedded_bitcode(name: str, data: bytes) -> bytes:
    try:
        found = [each.data for each in elf.sections(data) if each.name in _EMBEDDED_BITCODE]
    except ValueError as failure:
        raise Error(f"{name} is a machine-code object that cannot be read: {failure}") from None
    if not any(found):
        raise NoBitcode(f"{name} {_REFUSALS['machine code']}")
    return bytes(found[0])


def _from_bitcode(name: str, data: bytes, may_hold: bool) -> Module:
    version = raw_bitcode.producer_version(data)
    if version and int(version.partition(".")[0]) > LLVM_VERSION:
        raise Error(
            f"{name} is bitcode from LLVM {version}, which is newer than our LLVM {LLVM_VERSION}\n"
            f"  compile it with clang {LLVM_VERSION} or older"
        )
    truncated = Error(f"{name} is truncated: its bitcode ends after {len(data)} bytes")
    has_strings = version is not None and int(version.partition(".")[0]) >= _FIRST_SUPPORTED
    if raw_bitcode.is_truncated(data, with_strings=has_strings):
        raise truncated
    try:
        return reading.module_of(data, may_hold=may_hold)
    except llvm.LLVMError as failure:
        if raw_bitcode.is_truncated(data, with_strings=True):
            raise truncated from None
        raise Error(f"{name} is not valid bitcode: {_reason(failure)}") from None


def _from_text(name: str, data: bytes, may_hold: bool) -> Module:
    if b"\0" in data:
        line = data.count(b"\n", 0, data.index(b"\0")) + 1
        raise Error(f"{name}:{line}: LLVM IR cannot hold a NUL byte\n  in a string, write \\00")
    # In a string, an escape is the same byte; in a comment it does no harm.
    plain = decoded(name, data).encode(errors="surrogateescape")
    text = re.sub(rb"[\x80-\xff]", lambda m: b"\\%02X" % m[0][0], plain)
    try:
        return reading.module_of(text.decode("ascii"), may_hold=may_hold)
    except llvm.LLVMError as failure:
        placed = re.match(r"<string>:(\d+:\d+): error: (.*)", _reason(failure), re.DOTALL)
        said = (
            f"{name}:{placed[1]}: {placed[2]}" if placed else f"{name} is not valid IR: {failure}"
        )
        raise Error(said + _version_hint(text, placed[2] if placed else "")) from None


def _version_hint(text: bytes, complaint: str) -> str:
    stated = re.search(rb"(?:clang|LLVM) version (\d{2})\.", text)
    remedy = f"have LLVM {LLVM_VERSION} or older write it"
    if stated and int(stated[1]) > LLVM_VERSION:
        return f"\n  it is from LLVM {int(stated[1])}, which is newer than ours: {remedy}"
    if not stated and complaint.startswith(_UNKNOWN_SYNTAX):
        return f"\n  if it is from a newer LLVM than ours, the syntax may be new: {remedy}"
    return ""


def _reason(failure: llvm.LLVMError) -> str:
    return re.sub(r"^LLVM (IR|bitcode) parsing error\n", "", str(failure))
