"""Image instructions: on the CPUs that have none, and on halves."""

from clcforge.errors import Error
from clcforge.ir import rewriting, types, values
from clcforge.ir.builder import Builder
from clcforge.ir.instructions import Call, Instruction
from clcforge.ir.module import Module
from clcforge.mangling import shown

_IMAGES = "llvm.amdgcn.image."
_EXTENDED = tuple(f"{_IMAGES}{name}." for name in ("sample.l", "sample.d", "gather4"))
_BUFFER_IMAGES = ("llvm.amdgcn.struct.buffer.load.format", "llvm.amdgcn.struct.buffer.store.format")
_HALVES = types.Vector(types.HALF, 4)


def refuse(module: Module, cpu: str) -> None:
    _refuse(module, (_IMAGES,), f"uses images, but {cpu} has no image instructions")


def refuse_extended(module: Module, cpu: str) -> None:
    _refuse(module, _EXTENDED, f"gathers texels or names a level of detail, which {cpu} cannot")


def _refuse(module: Module, prefixes: tuple[str, ...], fault: str) -> None:
    """Reports `fault` if a kernel reaches a function with one of these prefixes.

    A function that no kernel reaches traps instead, so that the rest compiles.
    """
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


def keep_halves(module: Module) -> None:
    """Texels of halves take the 16-bit forms. LLVM does that only for an image's loads."""
    prefixes = (f"{_IMAGES}store.", *_BUFFER_IMAGES)
    names = [
        e.name for e in module.intrinsics() if e.name.startswith(prefixes) and ".v4f32" in e.name
    ]

    def narrowed(found: Instruction, builder: Builder) -> values.Value | None:
        is_load = found.opcode == "fptrunc"
        call = found.operands[0] if is_load else found
        if not isinstance(call, Call) or call.callee_name not in names:
            return None
        name = call.callee_name.replace(".v4f32", ".v4f16")
        if is_load and found.type == _HALVES and len(call.users) == 1:
            return Builder(builder.function, call, "halves").call(_HALVES, name, call.arguments)
        texel, *rest = call.arguments
        source = (
            texel.operands[0]
            if isinstance(texel, Instruction) and texel.opcode == "fpext"
            else texel
        )
        if source.type == _HALVES and not is_load:
            builder.call(types.VOID, name, [source, *rest])
            return rewriting.REMOVED
        return None

    for function in module.edit(
        each for each in module.users_of(names) if each.may_use_type(types.HALF)
    ):
        chosen = [each for each in function.instructions() if each.opcode in ("call", "fptrunc")]
        rewriting.replace(function, chosen, "halves", narrowed)
