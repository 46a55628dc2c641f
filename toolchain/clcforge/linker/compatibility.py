"""Whether modules belong together, and on this target and CPU."""

import functools
import re
from collections.abc import Iterable, Iterator

from clcforge.backends.base import Backend
from clcforge.ir.module import Module
from clcforge.targets import Target


@functools.lru_cache(maxsize=64)
def target_problem(name: str, triple: str, data_layout: str, target: Target) -> str | None:
    """A module with no triple or no layout takes the target's."""
    if triple and not target.accepts(triple):
        return f"{name} is for the target '{triple}', not for {target.name} ('{target.triple}')"
    short = target.short_pointer_layout
    if not _is_stated(data_layout) or (short and has_layout(data_layout, short)):
        return None
    difference = _difference(data_layout, target.data_layout, target.spaces)
    if difference is None:
        return None
    what, found, wanted = difference
    return (
        f"{name} has another data layout: its {what} is {found}, but {target.name}'s is {wanted}\n"
        f"  {name}: {data_layout}\n  {target.name}: {target.data_layout}"
    )


def has_layout(stated: str, layout: str) -> bool:
    """Compares the layouts as far as OpenCL C's address spaces can tell them apart."""
    return _is_stated(stated) and _difference(stated, layout, range(5)) is None


def pointer_bits(layout: str, space: int) -> int:
    facts = _layout_facts(layout)
    return int(facts.get(f"pointer size {space}", facts["pointer size 0"]).split()[0])


def _is_stated(layout: str) -> bool:
    """LLVM upgrades the empty layout of bitcode to a fragment, which states no byte order."""
    return not {"e", "E"}.isdisjoint(layout.split("-"))


def _difference(first: str, second: str, spaces: Iterable[int]) -> tuple[str, str, str] | None:
    both = _layout_facts(first), _layout_facts(second)
    for fact in ("byte order", "alloca address space", *(f"pointer size {n}" for n in spaces)):
        found, wanted = (each.get(fact, each["pointer size 0"]) for each in both)
        if found != wanted:
            return re.sub(r"size (\d+)", r"size in address space \1", fact), found, wanted
    return None


@functools.lru_cache(maxsize=64)
def _layout_facts(data_layout: str) -> dict[str, str]:
    facts = {
        "byte order": "little-endian",
        "alloca address space": "0",
        "pointer size 0": "64 bits",
    }
    for part in data_layout.split("-"):
        if part == "E":
            facts["byte order"] = "big-endian"
        elif part.startswith("A"):
            facts["alloca address space"] = part[1:]
        elif pointer := re.match(r"p(\d*):(\d+)", part):
            facts[f"pointer size {pointer[1] or 0}"] = f"{pointer[2]} bits"
    return facts


def missing_features(module: Module, backend: Backend) -> Iterator[tuple[str, str]]:
    """Gives each function that needs what the CPU lacks, and a phrase that says what."""
    cpu = backend.machine.cpu
    for function in module.functions():
        listed = function.attributes.value("target-features")
        if listed and (lacking := backend.lacking_features(_needed(backend.target, listed))):
            built_for = function.attributes.value("target-cpu")
            origin = f" (it was compiled for {built_for})" if built_for not in (None, cpu) else ""
            names = ", ".join(f"'{feature}'" for feature in lacking)
            plural = "s" * (len(lacking) > 1)
            yield function.name, f"needs the feature{plural} {names}, which {cpu} lacks{origin}"


@functools.lru_cache(maxsize=256)
def _needed(target: Target, listed: str) -> tuple[str, ...]:
    features = (each for each in listed.split(",") if each.startswith("+"))
    return tuple(each[1:] for each in features if not target.lets_kernels_choose(each))
