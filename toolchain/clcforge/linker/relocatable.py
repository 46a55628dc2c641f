"""`-r`: the user's modules as one, for a later link to finish."""

from collections.abc import Iterator

from clcforge import passes
from clcforge.backends.base import Backend
from clcforge.errors import Error
from clcforge.ir import llvm
from clcforge.ir.linking import signatures
from clcforge.linker import symbol_map, unions, why
from clcforge.linker.job import Job, Output
from clcforge.linker.joining import Joined
from clcforge.linker.resolve import Resolution
from clcforge.linker.symbol_table import SymbolTable
from clcforge.mangling import shown


def output(joined: Joined, job: Job, backend: Backend, problems: list[str]) -> Output:
    """Calls between the inputs are checked now, since afterwards they are within one module."""
    resolution = Resolution(joined, job, backend, (), problems)
    problems += _declared_apart(joined.table, backend)
    if problems:
        raise Error(*dict.fromkeys(problems))
    module = joined.module if job.exports is None else resolution.module
    joined.merge_declarations(module)
    unions.note(module, joined.table.inputs)
    passes.legalise(module, job.legalize, job.allowed_intrinsics)
    return Output(
        llvm.printed(str(module)).encode() if job.emit == "ll" else llvm.assembled(str(module)),
        notes=tuple(why.explain(symbol, resolution.origins) for symbol in job.why),
        described=backend.describe(module) if job.describes_kernels else (),
        map=symbol_map.of_joined(module, joined) if job.makes_map else "",
    )


def _declared_apart(table: SymbolTable, backend: Backend) -> Iterator[str]:
    """One module has one declaration of a function, so the calls of any other would be wrong."""
    first: dict[str, tuple[str, signatures.Shape]] = {}
    for each in table.inputs:
        for symbol in each.module.declarations():
            if not symbol.is_function or symbol.name in table.definitions:
                continue
            shape = backend.comparable(signatures.shape(symbol))
            if shape.is_placeholder:
                continue
            file, known = first.setdefault(symbol.name, (each.name, shape))
            if found := signatures.disagreement(known, shape):
                yield (
                    f"{shown(symbol.name)} is declared with another {found[0]}\n"
                    f"  {file} has {found[1]}\n  {each.name} has {found[2]}"
                )
