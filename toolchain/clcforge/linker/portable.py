"""What `--math` asks of the inputs, and does to the linked module, besides its layers."""

from collections.abc import Collection, Iterable, Iterator

from clcforge.ir import values
from clcforge.ir.attributes import Attributes
from clcforge.ir.module import Module
from clcforge.linker.inputs.loader import InputModule
from clcforge.mangling import shown
from clcforge.passes import strict_arithmetic
from clcforge.targets import Target

_DENORMALS = ("denormal-fp-math", "denormal-fp-math-f32")
_FLUSHING = ("preserve-sign", "positive-zero")
_FAST_MATH = ("unsafe", "approx-func", "no-nans", "no-infs", "no-signed-zeros")
_REMEDY = ", which contradicts --math\n  compile it without that"


def contradictions(inputs: Iterable[InputModule], target: Target) -> Iterator[str]:
    """Gives a message for each input that was compiled for flushing or for fast math."""
    flush_flags = [name for _, name, _ in target.flush_flags]
    for each in inputs:
        found = [
            f"{each.name}: {shown(function.name)} is compiled {purpose}"
            for function in each.module.functions()
            if (purpose := _loose_purpose(function.attributes))
        ]
        found += [
            f"{each.name} is compiled to flush subnormals ({flag.name})"
            for flag in each.module.flags()
            if flag.name in flush_flags and values.uniform_integer(flag.value)
        ]
        yield from (problem + _REMEDY for problem in found[:1])


def _loose_purpose(attributes: Attributes) -> str:
    for name in _DENORMALS:
        if any(mode in (attributes.value(name) or "") for mode in _FLUSHING):
            return f"to flush subnormals ({name})"
    chosen = (n for n in _FAST_MATH if attributes.value(f"{n}-fp-math") == "true")
    return next((f"for fast math ({name}-fp-math)" for name in chosen), "")


def apply(module: Module, library: Collection[str]) -> None:
    strict_arithmetic.run(module, (f for f in module.functions() if f.name not in library))
    for each in module.functions():
        # LLVM knows such names as `sinf` and `pow`, and would put other math in a call's place.
        if each.name in library and "alwaysinline" not in each.attributes:
            module.set_attributes(each.name, each.attributes.with_flags("nobuiltin"))
