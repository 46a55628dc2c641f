"""Telling code the modes of the link in the vendors' ways: by reflection, and by constants."""

from clcforge import targets
from clcforge.backends.base import Backend
from clcforge.errors import Error
from clcforge.ir import values
from clcforge.ir.module import Module
from clcforge.linker.job import Job


def apply(module: Module, job: Job, backend: Backend) -> None:
    """What an input defines itself stays as it is."""
    if targets.REFLECT in module and not module.defines(targets.REFLECT):
        _answer_reflection(module, job, backend)
    declared = [n for n in targets.OCLC_CONSTANTS if n in module and not module.defines(n)]
    for name in declared:
        _define(module, name, _constants(module, job, backend)[name.removeprefix("__oclc_")])


def _answer_reflection(module: Module, job: Job, backend: Backend) -> None:
    from clcforge.passes import reflection  # which most links do not need

    is_precise = int("relaxed" not in job.modes)
    answers = {
        "__CUDA_FTZ": int("flush" in job.modes or bool(module.integer_flag("nvvm-reflect-ftz"))),
        "__CUDA_PREC_DIV": is_precise,
        "__CUDA_PREC_SQRT": is_precise,
    }

    def answer(question: str) -> int | None:
        return None if backend.answers_reflection(question) else answers.get(question, 0)

    reflection.run(module, targets.REFLECT, answer)


def _constants(module: Module, job: Job, backend: Backend) -> dict[str, int]:
    return {
        "finite_only_opt": int("finite" in job.modes),
        "unsafe_math_opt": int("relaxed" in job.modes),
        "daz_opt": int("flush" in job.modes),
        "correctly_rounded_sqrt32": 1,
        **backend.rocm_constants(module),
    }


def _define(module: Module, name: str, value: int) -> None:
    symbol = module[name]
    if symbol.is_function or not symbol.value_type.integer_bits:
        raise Error(f"'{name}' is declared wrongly: it is a constant integer")
    variable = symbol.parse_variable()
    variable.initialiser = values.integer(variable.value_type, value)
    variable.kind, variable.linkage = "constant", "internal"
    variable.words_before_space = variable.words_after_space = ()
    module.add(variable)
