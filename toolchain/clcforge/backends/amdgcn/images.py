"""Image instructions, on the CPUs that have none."""

from clcforge.errors import Error
from clcforge.ir import rewriting, types, values
from clcforge.ir.builder import Builder
from clcforge.ir.instructions import Instruction
from clcforge.ir.module import Module
from clcforge.mangling import shown

_IMAGES = "llvm.amdgcn.image."
_EXTENDED = tuple(f"{_IMAGES}{name}." for name in ("sample.l", "sample.d", "gather4"))
_BUFFER_IMAGES = ("llvm.amdgcn.struct.buffer.load.format", "llvm.amdgcn.struct.buffer.store.format")


def refuse(module: Module, cpu: str) -> None:
    _refuse(module, (_IMAGES,), f"uses images, but {cpu} has no image instructions")


def refuse_extended(module: Module, cpu: str) -> None:
    _refuse(module, _EXTENDED, f"gathers texels or names a level of detail, which {cpu} cannot")


def _refuse(module: Module, prefixes: tuple[str, ...], fault: str) -> None:
    """In a kernel. A function that no kernel reaches traps instead, so that the rest compiles."""
    names = [each.name for each in module.intrinsics() if each.name.startswith(prefixes)]
    if kernels := [name for name in module.transitive_users(*names) if module[name].is_kernel]:
        raise Error(*(f"kernel {shown(each)} {fault}" for each in kernels))
    for function in module.edit(module.users_of(names)):  # some CPUs lack the buffers' forms too
        calls = [
            c for c in function.calls() if c.intrinsic.startswith((*prefixes, *_BUFFER_IMAGES))
        ]
        rewriting.replace(function, calls, "", _trap)


def _trap(call: Instruction, builder: Builder) -> values.Value:
    builder.call(types.VOID, "llvm.trap", ())
    return rewriting.REMOVED if call.type == types.VOID else values.poison(call.type)
