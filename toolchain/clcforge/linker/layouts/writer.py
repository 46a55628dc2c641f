"""Writing bitcode for a consumer. LLVM writes only its own version, so an older one's tool must."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from clcforge import backends, targets
from clcforge.backends.request import Request
from clcforge.errors import Error
from clcforge.targets import LLVM_VERSION

if TYPE_CHECKING:
    from clcforge.ir.module import Module

OLDEST_LLVM = 16

_VERSION = re.compile(r"(clang|LLVM) version (\d+)\.(\d+)\.\d+(git)?")
_NEEDED = f"  name the clang or llvm-as of LLVM {OLDEST_LLVM} or later"


class Writer(NamedTuple):
    """With no tool, it writes our own LLVM's bitcode, which every later LLVM reads too."""

    version: int = LLVM_VERSION
    tool: str = ""
    is_clang: bool = False
    banner: str = ""  # its exact version

    def written(self, module: "Module") -> bytes:
        """The module is used up."""
        from clcforge.ir import llvm, older

        if target := targets.for_triple(module.triple):
            backend = backends.for_target(target, Request(target.default_cpu))
            backend.mend_for_older(module, self.version)
        if not self.tool:
            return llvm.assembled(str(module))
        # Not through clang's driver, which would look for an SDK and optimise.
        front_end = ["-cc1", "-triple", module.triple, "-emit-llvm-bc", "-disable-llvm-passes"]
        options = [*front_end, "-x", "ir"] if self.is_clang else []
        text = older.text_for(module, self.version).encode()
        done = subprocess.run(
            [self.tool, *options, "-", "-o", "-"], input=text, capture_output=True
        )
        if done.returncode or not done.stdout.startswith(b"BC\xc0\xde"):
            said = done.stderr.decode(errors="replace").strip()[:2000] or "it gave no bitcode"
            raise Error(f"{self.tool} cannot write {module.source_name}: {said}\n{_NEEDED}")
        return done.stdout

    def library(self, path: Path) -> bytes:
        """The contents of a built library."""
        return self.written(module_in(path.read_bytes(), path))


def module_in(bitcode: bytes, path: Path) -> "Module":
    from clcforge.ir import llvm
    from clcforge.ir.module import Module

    try:
        return Module.parse(llvm.printed(bitcode))
    except llvm.LLVMError as failure:
        raise Error(f"{path} is not valid bitcode: {failure}") from None


def for_tool(name: str | None) -> Writer:
    """`name` is a program on `PATH`, or its path."""
    if name is None:
        return Writer()
    tool = shutil.which(os.path.expanduser(name))
    if tool is None:
        raise Error(f"cannot find the program '{name}'\n{_NEEDED}")
    banner = _banner(tool)
    found = _VERSION.search(banner)
    if found is None or "Apple" in banner:  # Apple numbers its versions in a way of its own
        raise Error(f"{tool} is not LLVM's clang or llvm-as\n{_NEEDED}")
    version = int(found[2])
    if version < OLDEST_LLVM:
        raise Error(f"{tool} is from LLVM {version}, which is too old\n{_NEEDED}")
    # A snapshot, such as ROCm's 19.0.0git, may lack anything that is new in that version.
    if found[4] and found[3] == "0":
        version = max(version - 1, OLDEST_LLVM)
    if version >= LLVM_VERSION:
        return Writer()
    return Writer(version, str(Path(tool).absolute()), found[1] == "clang", found[0])


def _banner(tool: str) -> str:
    """All of it, since `llvm-as` may state its version on the second line."""
    try:
        done = subprocess.run(
            [tool, "--version"], capture_output=True, stdin=subprocess.DEVNULL, timeout=60
        )
    except (OSError, subprocess.TimeoutExpired) as failure:
        raise Error(f"cannot run {tool}: {getattr(failure, 'strerror', failure)}") from None
    return done.stdout.decode(errors="replace")
