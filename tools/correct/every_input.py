"""One pass of a function over all floats, against the screen or against another library."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from clcforge import Error
from clcforge.ir.llvm.jit import Loaded
from tools.accuracy import every_float
from tools.accuracy.every_float import EVERYTHING, Range
from tools.accuracy.float_rules import Rule
from tools.accuracy.formats import FLOAT, Array
from tools.accuracy.judge import Verdict
from tools.correct.rules import RULES
from tools.correct.truth import is_right, truths
from tools.harness import Runner

_SCREEN = Path(__file__).with_name("screen.c")
_MOST_WRONG = 2000  # more are a fault in the function, and no hard cases


@dataclass
class Findings:
    """What a sweep found, by the bits of the input."""

    distances: dict[int, float] = field(default_factory=dict)  # of each that MPFR decided
    wrong: dict[int, int] = field(default_factory=dict)  # the bits of the right first result


def decide(name: str, runner: Runner, inputs: Sequence[int]) -> Findings:
    """MPFR's word on these inputs."""
    findings = Findings()
    x = FLOAT.from_bits(inputs)
    results = zip(*(each.tolist() for each in runner(x)), strict=True) if inputs else ()
    with np.errstate(invalid="ignore"):  # a signalling NaN
        arguments = x.astype(np.float64).tolist()
    for bits, argument, got in zip(inputs, arguments, results, strict=True):
        want = truths(name, FLOAT, [argument])
        findings.distances[bits] = min(each.distance for each in want)
        if not all(map(is_right, got, want)):
            findings.wrong[bits] = int(FLOAT.array(want[0].value).view(np.uint32))
    return findings


def _run(name: str, runner: Runner, sweeper: Loaded, ranges: Iterable[Range]) -> Findings:
    findings = Findings()

    def note(listed: Array, _: Array) -> Verdict:
        part = decide(name, runner, listed.tolist())
        findings.distances |= part.distances
        findings.wrong |= part.wrong
        if len(findings.wrong) > _MOST_WRONG:
            some = ", ".join(f"{bits:#x}" for bits in list(part.wrong)[:3])
            raise Error(f"{name} is wrong for over {_MOST_WRONG} inputs, such as {some}")
        return Verdict()

    verdict = every_float.run_sweeper(sweeper, (runner.address, runner.width), 0, note, ranges)
    if verdict.faults:
        raise Error(*(f"{name}: {fault}" for fault in verdict.faults))
    return findings


def screened(name: str, runner: Runner, ranges: Iterable[Range] = EVERYTHING) -> Findings:
    """MPFR decides where the screen differs from the function, or cannot tell."""
    sweeper = every_float.sweeper_for(RULES[name], "fill_for_rounding", _SCREEN.read_text())
    return _run(name, runner, sweeper, ranges)


def beside(name: str, runner: Runner, peer: int, ranges: Iterable[Range] = EVERYTHING) -> Findings:
    """MPFR decides where the C function at this address differs, and nowhere else.

    Two equal values serve a block in which the function is monotone: a C function that raises an
    exception is slow.
    """
    value = f"((float (*)(float)){peer})(x)"
    if name == "tanpi":  # LLVM libc's zeros have the wrong sign at millions of odd integers
        value = f"(f = {value}) == 0 ? x * 0 * parity(x) : f"
    rule = Rule(value=value, monotone=RULES[name][0].monotone)
    return _run(name, runner, every_float.sweeper_for([rule]), ranges)
