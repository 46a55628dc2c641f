"""Keeping another compiler from reading hidden kernel arguments that its code object lacks.

Our linker refuses code object version 4 outright. To another, the library must say so itself.
"""

from clcforge.ir import types
from clcforge.ir.builder import Builder
from clcforge.ir.function import Function, Variable
from clcforge.ir.module import Module
from clcforge.targets import AMDGCN

_HIDDEN_ARGUMENTS = "llvm.amdgcn.implicitarg.ptr"
_OLDEST = min(AMDGCN.allowed_flags["amdhsa_code_object_version"])
# Nothing defines it, so the consumer's linker prints its name.
_REFUSAL = f"clcforge_needs_code_object_version_{_OLDEST // 100}_or_later"


def refuse_older(module: Module) -> None:
    """Check `__oclc_ABI_version` wherever the hidden arguments are read. The check folds away."""
    if _HIDDEN_ARGUMENTS not in module:
        return
    space = AMDGCN.spaces.constant
    version = Variable("__oclc_ABI_version", types.I32, kind="constant", space=space)
    if version.name not in module:
        module.add(version)
    # The mode and the rest must be the library's, or the function would not be inlined.
    usual = module.users_of([_HIDDEN_ARGUMENTS])[0].attributes.only("denormal-fp-math", "nounwind")
    checked = Function(
        "__clc_hidden_arguments",
        types.Pointer(space),
        linkage="internal",
        attributes=usual.always_inlined(),
    )
    start, fits, too_old, known, unknown = (Builder(checked, checked.add_block()) for _ in range(5))
    number = start.load(types.I32, version.address)
    start.branch(start.compare("uge", number, _OLDEST), *checked.blocks[1:3])
    fits.return_(fits.call(checked.result, _HIDDEN_ARGUMENTS))
    # Unoptimised code keeps this branch for every version, so it must hold nothing undefined.
    too_old.branch(too_old.call(types.I1, "llvm.is.constant.i32", [number]), *checked.blocks[3:])
    for builder, callee in ((known, _REFUSAL), (unknown, "llvm.trap")):
        builder.call(types.VOID, callee)
        builder.unreachable()
    module.rename({_HIDDEN_ARGUMENTS: checked.name})
    module.add(checked)
