"""clang, and so hipcc, through the variable whose edits clang applies to its own command line.

`HIP_DEVICE_LIB_PATH` would also reach ROCm's runtime, which may be of another release than the
folder, as in PyTorch's wheels. No runtime reads this variable.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from clcforge.layouts import writer
from clcforge.layouts.installations import CUDA, ROCM, Installation
from clcforge.run.request import Request, plainly_named, warn

_CLANG = r"(?:amd)?clang(?:\+\+)?(?:-\d+)?"
_COMPILERS = f"{_CLANG}|hipcc"
_CUDA_PATH = ("--cuda-path",)
_ROCM_BITCODE = ("--rocm-device-lib-path", "--hip-device-lib-path")
_FOR_AMD = re.compile(r"(?:-x)?hip|.*\.hip|--offload-arch=gfx.*|--target=amdgcn.*")


def variables(request: Request) -> dict[str, str]:
    """`#` silences clang's report of the edits, `x` removes a word; `^` and `+` add one."""
    given = request if request.starts(_COMPILERS) else request._replace(command=[])
    edits = [*_for_cuda(given), *_for_hip(given)]
    # Other compiles, such as of plain C, must not warn that they do not use our options.
    edits = ["#", "^--end-no-unused-arguments", *edits, "^--start-no-unused-arguments"]
    return {"CCC_OVERRIDE_OPTIONS": " ".join(edits)}


def _for_cuda(request: Request) -> list[str]:
    named = request.option(*_CUDA_PATH)
    toolkit = CUDA.beneath(Path(named).absolute()) if named else CUDA.found()
    if toolkit is None:  # so clang links no libdevice, or one of ours that the user named
        return []
    return _edits(request, _CUDA_PATH, toolkit, request.path("cuda", over=toolkit.place))


def _for_hip(request: Request) -> list[str]:
    named, root = request.option(*_ROCM_BITCODE), request.option("--rocm-path")
    environment = {**os.environ, "ROCM_PATH": root} if root else os.environ
    rocm = ROCM.beneath(Path(named).absolute()) if named else ROCM.found(environment)
    is_used = request.starts("hipcc") or any(map(_FOR_AMD.fullmatch, request.command))
    version = rocm.llvm if rocm else None
    if is_used and request.starts(_CLANG):
        version = min(writer.version_of(request.command[0]), version or 99)
    if version and version < writer.OLDEST_LLVM:
        text = f"HIP keeps ROCm's math, since LLVM {version} cannot read our files"
        warn(text) if is_used else request.tell(text)
        return []
    llvm = version if version == writer.OLDEST_LLVM else None
    folder = request.path("rocm", llvm=llvm, over=rocm.place if rocm else "none")
    return _edits(request, _ROCM_BITCODE, rocm, folder)


def _edits(
    request: Request, options: Sequence[str], over: Installation | None, folder: Path
) -> list[str]:
    """The last option wins. A child's stays, unless it names the same installation."""
    ours = f"{options[0]}={plainly_named(folder)}"
    request.tell(f"clang {'takes' if request.command else 'would take'} {ours}")
    if request.option(*options):
        return [f"+{ours}"]
    places = [over.place, over.bitcode] if over else []
    names = dict.fromkeys([*map(str, places), *map(os.path.realpath, places)])
    removed = (f"x{option}={name}" for option in options for name in names if " " not in name)
    return [*removed, f"^{ours}"]
