"""Finding a CUDA toolkit or ROCm, and laying our math over it without changing it."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from clcforge.errors import Error
from clcforge.layouts.writer import OLDEST_LLVM

RECORD = ".clcforge.json"  # at the top of each folder that `clcforge path` gives


class Installation(NamedTuple):
    math_file: str  # where ours goes in the result
    bitcode: Path  # the folder of the vendor's
    root: Path | None  # None if only that folder is known
    llvm: int | None = None  # which wrote its bitcode, where that tells what its compiler reads

    @property
    def place(self) -> Path:
        return self.root or self.bitcode

    @property
    def is_too_old(self) -> bool:
        return bool(self.llvm and self.llvm < OLDEST_LLVM)

    def other_bitcode(self) -> dict[str, Path]:
        """Gives the vendor's other bitcode files, by their places in the result.

        They are copied, so an upgrade cannot change it.
        """
        ours = Path(self.math_file)
        others = (each for each in sorted(self.bitcode.iterdir()) if each.name != ours.name)
        return {str(ours.with_name(each.name)): each for each in others if each.is_file()}

    def with_math(self, ours: bytes) -> dict[str, bytes]:
        files = {name: path.read_bytes() for name, path in self.other_bitcode().items()}
        for name, data in files.items():
            _check_callers(self.bitcode / Path(name).name, data, ours)
        return {**files, self.math_file: ours}

    def links(self, own: Iterable[str]) -> dict[str, Path]:
        """Links all of the installation besides these files and the folders that hold them."""
        files = {Path(name) for name in own}
        folders = {folder for each in files for folder in each.parents}
        theirs = (self.root / each for each in sorted(folders) if self.root)
        entries = (entry for each in theirs if each.is_dir() for entry in sorted(each.iterdir()))
        found = {entry.relative_to(self.place): entry for entry in entries}
        return {str(name): entry for name, entry in found.items() if name not in files | folders}


def _check_callers(caller: Path, data: bytes, ours: bytes) -> None:
    """The names are read from the string table, since the bitcode may be newer than our LLVM."""
    for found in re.finditer(rb"__ocml_[a-z\d_]+?_2?[fsu](?:16|32|64)", data):
        if found[0] not in ours:
            raise Error(f"{caller} calls {found[0].decode()}, which our math library lacks")


class Vendor(NamedTuple):
    described: str
    math_file: str  # from the top of an installation
    variables: tuple[str, ...]  # that name one, in the order in which its tools read them
    programs: tuple[str, ...]  # in its `bin`
    usual_places: tuple[str, ...]
    at: Callable[["Vendor", Path], Installation | None]

    def named(self, folder: str) -> Installation:
        found = self.beneath(Path(os.path.abspath(os.path.expanduser(folder))))
        if found is None:
            raise Error(
                f"{folder} is not {self.described}: it has no {Path(self.math_file).name}\n"
                "  for our files alone, say `none`"
            )
        if found.is_too_old:
            raise Error(f"{folder} has LLVM {found.llvm}; our files need {OLDEST_LLVM} or later")
        return found

    def found(self, environment: Mapping[str, str] = os.environ) -> Installation | None:
        return next(filter(None, map(self.beneath, self.places(environment))), None)

    def places(self, environment: Mapping[str, str] = os.environ) -> Iterator[Path]:
        """Yields the places where the vendor's own tools would look, in their order."""
        yield from (Path(each).absolute() for each in map(environment.get, self.variables) if each)
        for name in self.programs:
            if program := shutil.which(name, path=environment.get("PATH")):
                yield Path(program).resolve().parent.parent
        yield from map(Path, self.usual_places)

    def beneath(self, folder: Path) -> Installation | None:
        """A folder of ours stands for what it was laid over."""
        for top in (folder, folder.parent.parent):
            if (top / RECORD).is_file():
                over = json.loads((top / RECORD).read_bytes())
                place = over.get("over") if isinstance(over, dict) else None
                return self.at(self, Path(place)) if place else None
        return self.at(self, folder)


def _toolkit_at(vendor: Vendor, folder: Path) -> Installation | None:
    library = folder / vendor.math_file
    return Installation(vendor.math_file, library.parent, folder) if library.is_file() else None


# Where ROCm's releases, conda-forge and the distributions keep the bitcode.
_ROCM_BITCODE = (
    *("amdgcn/bitcode", "lib/llvm/lib/clang/*/lib/amdgcn/bitcode", "lib*/amdgcn/bitcode"),
    *("lib/*-linux-gnu/amdgcn/bitcode", "lib*/llvm*/lib/clang/*/amdgcn/bitcode"),
    "lib*/rocm/llvm/lib/clang/*/lib/amdgcn/bitcode",
)


def _rocm_at(vendor: Vendor, folder: Path) -> Installation | None:
    from clcforge.ir.raw_bitcode import producer_version

    within = (sorted(folder.glob(f"{each}/ocml.bc"), reverse=True) for each in _ROCM_BITCODE)
    for library in (folder / "ocml.bc", *(each for found in within for each in found)):
        if library.is_file():
            version = int(float(producer_version(library.read_bytes()) or 0))
            root = None if library.parent == folder else folder
            return Installation(vendor.math_file, library.parent, root, version)
    return None


CUDA = Vendor(
    "a CUDA toolkit",
    "nvvm/libdevice/libdevice.10.bc",
    ("CUDA_HOME", "CUDA_PATH"),
    ("nvcc", "ptxas"),
    ("/usr/local/cuda", "/usr/lib/cuda", "/opt/cuda"),
    _toolkit_at,
)
ROCM = Vendor(
    "ROCm or its folder of bitcode",
    "amdgcn/bitcode/ocml.bc",
    ("HIP_DEVICE_LIB_PATH", "DEVICE_LIB_PATH", "ROCM_PATH", "HIP_PATH"),
    ("hipcc", "hipconfig"),
    ("/opt/rocm", "/usr"),
    _rocm_at,
)
