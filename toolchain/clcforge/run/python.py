"""Compilers inside Python, which may have no clcforge: its `sitecustomize` loads our hooks."""

import json
import os
import re
import sys
from pathlib import Path

from clcforge import paths
from clcforge.layouts.installations import CUDA, ROCM
from clcforge.run.request import Request, plainly_named, warn
from clcforge.targets import SAME_BITS

SITE = Path(__file__).parent / "site"
HOOKS = "_clcforge_hooks"


def variables(request: Request) -> dict[str, str]:
    cuda = request.path("cuda")
    libdevice = request.path("cuda", over="none") / CUDA.math_file
    ocml = request.path("rocm", over="none") / ROCM.math_file
    settings = {
        "math": request.math,
        "same_bits": request.math in SAME_BITS,
        "is_verbose": request.is_verbose,
        "cuda": str(cuda),
        "libdevice": str(libdevice),
        "ocml": str(ocml),
        "key": paths.digest([libdevice, ocml, *sorted(SITE.rglob("*.py"))], request.math or ""),
        "token": os.urandom(8).hex(),
        "python": sys.executable,
        "package": str(paths.PACKAGE.parent),
    }
    if request.starts(r"python[\d.]*") and (flag := _isolating_flag(request)):
        warn(f"JAX, Numba and Triton cannot be switched, since Python has the flag {flag}")
    return {
        "CLCFORGE_RUN": json.dumps(settings),
        "PYTHONPATH": str(plainly_named(SITE) if os.pathsep in str(SITE) else SITE),
        # Or PyTorch would warn that it lacks one, in some of its modes.
        "TRITON_LIBDEVICE_PATH": str(libdevice),
    }


def _isolating_flag(request: Request) -> str | None:
    """Finds a flag with which Python reads no `PYTHONPATH`, or no `sitecustomize`."""
    words = iter(request.command[1:])
    for word in words:
        flags = re.fullmatch(r"-([^-cmWX]*)([cmWX]?)(.*)", word)
        if flags and set(flags[1]) & set("IES"):
            return word
        if not flags or flags[2] in ("c", "m"):
            break
        if flags[2] and not flags[3]:
            next(words, None)  # its value
    return None
