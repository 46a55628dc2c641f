"""Sweeping functions over all floats, listing what they get wrong, and keeping the records."""

import functools
import multiprocessing
import time
from collections.abc import Callable, Iterator, Sequence

from clcforge import Error
from tools.accuracy.float_rules import ODD
from tools.accuracy.formats import FLOAT, shown
from tools.correct import every_input, layer, libc
from tools.correct.every_input import Findings
from tools.correct.layer import HardCases
from tools.correct.records import COMPARED, SWEPT, Compared, Swept
from tools.correct.rules import RULES

_HARDEST_KEPT = 8
_SIGN = 1 << 31

Pass = Callable[[str], Findings]


def _screened(name: str) -> Findings:
    return every_input.screened(name, layer.runners([name])[name])


def _beside_libc(name: str) -> Findings:
    return every_input.beside(name, layer.runners([name])[name], libc.address(name))


def _timed(run: Pass, name: str) -> tuple[str, Findings]:
    start, findings = time.process_time(), run(name)
    counts = f"{len(findings.wrong):4} wrong of {len(findings.distances):5} decided by MPFR"
    print(f"{name:10} {counts}, in {time.process_time() - start:.0f} s", flush=True)
    return name, findings


def _each(run: Pass, names: Sequence[str], jobs: int | None) -> Iterator[tuple[str, Findings]]:
    # A forked child would share the parent's linker process.
    with multiprocessing.get_context("spawn").Pool(jobs) as pool:
        yield from pool.imap_unordered(functools.partial(_timed, run), names)


def _shown(inputs: Sequence[int]) -> list[str]:
    return [shown(x) for x in FLOAT.from_bits(inputs).tolist()]


def list_wrong(name: str, wrong: dict[int, int], all_cases: HardCases) -> None:
    """An input that is wrong though listed is too far from a midpoint to be looked for."""
    cases = all_cases.setdefault(name, {kind: {} for kind in layer.KINDS})
    mirror = RULES[name][0].mirror
    folded, flipped = (_SIGN if mirror else 0), (_SIGN if mirror == ODD else 0)
    new = {x & ~folded: y ^ (x & flipped) for x, y in wrong.items()}
    if name in layer.CALLERS or not new.keys().isdisjoint(cases["apart"]):
        raise Error(f"{name} is wrong at {next(iter(wrong)):#x}, and no hard case can mend that")
    for x, y in new.items():
        cases["near" if cases["near"].pop(x, None) is None else "apart"][x] = y


def _record(name: str, digest: str, findings: Findings) -> None:
    is_symmetric = RULES[name][0].mirror != 0
    inputs = [x for x in findings.distances if not (is_symmetric and x & _SIGN)]
    hardest = sorted(inputs, key=findings.distances.__getitem__)[:_HARDEST_KEPT]
    SWEPT.put(name, Swept(digest, len(findings.distances), _shown(hardest)))


def _mend(unmended: dict[str, Findings], all_cases: HardCases) -> None:
    """A list changes the results of its own inputs alone, so only those need to run again."""
    while unmended:
        layer.build()
        for name, runner in layer.runners(unmended).items():
            if wrong := every_input.decide(name, runner, list(unmended[name].distances)).wrong:
                list_wrong(name, wrong, all_cases)
            else:
                _record(name, layer.digest(name), unmended.pop(name))
        layer.write_hard_cases(all_cases)


def sweep(names: Sequence[str], jobs: int | None, afresh: bool, again: bool) -> None:
    """Leaves out what has not changed, unless `again`, or `afresh`, which drops its hard cases."""
    all_cases = layer.read_hard_cases()
    if afresh:
        all_cases = {name: cases for name, cases in all_cases.items() if name not in names}
        layer.write_hard_cases(all_cases)
    for are_callers in (False, True):  # they need the hard cases of the others
        layer.build()
        done = {} if afresh or again else SWEPT.current()
        waiting = [n for n in names if n not in done and (n in layer.CALLERS) == are_callers]
        if not waiting:
            continue
        digests = {name: layer.digest(name) for name in waiting}
        unmended = {}
        for name, findings in _each(_screened, waiting, jobs):
            if findings.wrong:
                list_wrong(name, findings.wrong, all_cases)
                layer.write_hard_cases(all_cases)
                unmended[name] = findings
            else:
                _record(name, digests[name], findings)
        _mend(unmended, all_cases)


def compare_with_libc(names: Sequence[str], jobs: int | None) -> None:
    """Compares each function with LLVM libc's on every float.

    Leaves out what has been compared as it now is.
    """
    layer.build()
    done = COMPARED.current()
    digests = {name: layer.digest(name) for name in names if name not in done}
    for name, findings in _each(_beside_libc, list(digests), jobs):
        if findings.wrong:
            raise Error(f"{name} is wrong at {', '.join(_shown(list(findings.wrong)[:3]))}")
        COMPARED.put(name, Compared(digests[name], _shown(list(findings.distances))))
