"""What follows resolution: lower, optimise, legalise, emit."""

from clcforge import passes
from clcforge.backends.base import Backend, Code, Origins
from clcforge.errors import Error
from clcforge.ir import llvm, types
from clcforge.ir.module import Module
from clcforge.linker import unions
from clcforge.linker.job import Job
from clcforge.linker.resolve import Resolution
from clcforge.mangling import is_core
from clcforge.passes import integers
from clcforge.targets import Target


class _LinkAgain(Exception):
    """The module needs these library functions before it can be finished."""

    def __init__(self, names: list[str]) -> None:
        self.names = names


def finish(resolution: Resolution, job: Job, backend: Backend) -> tuple[Module, Code]:
    """Gives the last form of the module, and its code."""
    try:
        with llvm.Session() as session:
            return _finish(session, resolution, job, backend)
    except _LinkAgain as request:
        return resolution.module, Code(b"", request.names)
    except llvm.LLVMError as failure:
        raise Error(f"LLVM cannot compile the linked module: {failure}") from None


def _finish(
    session: llvm.Session, resolution: Resolution, job: Job, backend: Backend
) -> tuple[Module, Code]:
    module, target, library = resolution.module, backend.target, resolution.from_libraries
    _rename_rewritten_calls(module, target)
    _serve_math(module, target, resolution.kept)
    if not job.request.makes_code:
        unions.note(module, resolution.inputs)
    held = {}
    if not job.request.only_links:
        held = {name: module[name].attributes for name in unions.keep_whole(resolution, backend)}
        for name, attributes in held.items():
            module.set_attributes(name, attributes.never_optimised())
        integers.before_optimiser(module)
    module = backend.lower(session, module, Origins(library, resolution.is_built_in))
    unions.check_held(module, held)
    if not backend.calls_library:
        _hide(module, resolution.kept)
    added = []
    if not job.request.only_links:
        declared = {each.name for each in module.declarations()}
        module = backend.optimise(session, module)
        if _serve_math(module, target, resolution.kept):  # the optimiser makes new math
            module = session.run_passes(module, backend.machine, ["always_inliner"])
        added = [each.name for each in module.declarations() if each.name not in declared]
    for name in filter(module.defines, held):
        module.set_attributes(name, held[name])
    _hide(module, resolution.kept)
    if job.request.makes_code:
        if job.request.opt and target.constant_pool:
            from clcforge.passes import constant_pool  # which a plain link does not need

            constant_pool.in_kernels(module, target, backend.machine.cpu)
        backend.prepare(module, library)
    passes.legalise(module, job.legalize, job.allowed_intrinsics)
    return module, backend.emit(session, module, added)


def _rename_rewritten_calls(module: Module, target: Target) -> None:
    known_to_llvm, *others = target.rewritten_calls or [""]
    declared = (name for name in others if name in module and not module.defines(name))
    module.rename(dict.fromkeys(declared, known_to_llvm))


def _serve_math(module: Module, target: Target, kept: list[str]) -> bool:
    """Replace the math that the back end lacks by calls of the core. Says if there was any."""
    lacking = target.lacking_math
    served = ((f, lacking.get(f.name.split(".")[1], ())) for f in module.intrinsics())
    opcodes = {"frem", "fdiv"}.intersection(lacking)
    if not (
        any(f.may_use_type(*map(types.FLOATS.__getitem__, names)) for f, names in served)
        or any(each.may_have_operation(*opcodes) for each in module.functions())
    ):
        return False
    from clcforge.passes import math_intrinsics  # which most links do not need

    needed = math_intrinsics.needs(module, target)
    # Another library's copy of a core function may have the name, so each is asked for.
    if missing := [name for name in needed if name not in kept]:
        raise _LinkAgain(missing)
    math_intrinsics.run(module, target)
    return bool(needed)


def _hide(module: Module, kept: list[str]) -> None:
    """Make internal what was exported only to outlive the optimiser, and drop the unused core."""
    present = [name for name in kept if name in module]
    for name in present:
        module.set_linkage(name, "internal")
    if inlined := set(filter(is_core, present)):
        used = module.reachable(*(e.name for e in module.symbols() if e.name not in inlined))
        for name in inlined.difference(used):
            module.remove(name)
