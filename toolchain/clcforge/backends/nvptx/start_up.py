"""Kernels that run the static constructors and destructors, since CUDA's driver runs none."""

import sys

from clcforge.ir import types, values
from clcforge.ir.function import Variable
from clcforge.ir.module import Module
from clcforge.mangling import shown
from clcforge.passes import constructors
from clcforge.targets import NVPTX64

INIT, FINI = "nvptx$device$init", "nvptx$device$fini"


def add_kernels(module: Module) -> list[str]:
    """LLVM's own, of the same names, do nothing until a loader has built arrays for them."""
    added = []
    if first := constructors.take(module, constructors.CONSTRUCTORS):
        constructors.add_kernel(module, INIT, "ptx_kernel", first)
        _add_bounds(module, "__init_array")
        _warn(first, INIT, "before any other")
        added.append(INIT)
    if last := constructors.take(module, constructors.DESTRUCTORS):
        constructors.add_kernel(module, FINI, "ptx_kernel", reversed(last))
        _add_bounds(module, "__fini_array")
        _warn(last, FINI, "after all others")
        added.append(FINI)
    return added


def _warn(entries: list[constructors.Entry], kernel: str, when: str) -> None:
    """Warns on standard error, from where the driver takes the back end's warnings."""
    names = ", ".join(shown(each.function) for each in entries)
    advice = f"launch the kernel '{kernel}' with one thread, {when}"
    print(f"warning: NVIDIA's driver does not run {names}: {advice}", file=sys.stderr, flush=True)


def _add_bounds(module: Module, array: str) -> None:
    """LLVM's offload runtime writes to these before it launches the kernel."""
    null, space = values.zero(types.POINTER), NVPTX64.spaces.global_
    for name in (f"{array}_start", f"{array}_end"):
        if not module.defines(name):
            module.add(Variable(name, null.type, null, linkage="weak", space=space))
