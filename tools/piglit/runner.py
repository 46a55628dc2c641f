"""Running one file's tests, and judging the results."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import clcforge
from clcforge.backends.request import KernelParameter
from clcforge.host.arguments import element_type
from clcforge.targets import HOST
from tools.piglit import errata, reader
from tools.piglit.reader import Argument, Case, TestFile

PASSED, FAILED, SKIPPED, CORRECTED = "passed", "failed", "skipped", "corrected"

# Runs a case, and gives the bytes of each buffer by its position.
Launch = Callable[[Case], dict[int, NDArray[np.uint8]]]

# The one test of piglit's own runner: a work-group that no device has must not be launched.
_MUST_BE_REFUSED = "program-tester-check-local-size-test-should-skip.cl"
_UNWRITTEN = 0xA5
# A device allocates whole pages, and `bswap.cl` writes beyond the end of a buffer.
SPARE_BYTES = 4096


class Result(NamedTuple):
    path: Path
    name: str
    status: str
    reason: str = ""


class Skipped(Exception):
    """A device cannot run this file or case, for the reason given."""


def reason_to_skip(file: TestFile, device: str = HOST.name) -> str | None:
    vendor = file.settings.get("device_regex") or file.settings.get("platform_regex")
    if vendor and not re.search(vendor, device):
        return f"for another vendor's device ({vendor})"
    needed = file.settings.get("require_device_extensions", "").split()
    lacking = [name for name in needed if name not in HOST.extensions]
    return f"needs {lacking[0]}" if lacking else None


def run_file(
    path: Path, build: Callable[[TestFile], Launch] | None = None, device: str = HOST.name
) -> list[Result]:
    """Runs a file on the host, unless `build` says where.

    A file with no cases is one test: that it builds.
    """
    file = reader.read(path)
    names = [case.name for case in file.cases] or ["build"]
    if reason := reason_to_skip(file, device):
        return [Result(path, name, SKIPPED, reason) for name in names]
    try:
        launch = (build or _build)(file)
    except Skipped as why:
        return [Result(path, name, SKIPPED, str(why)) for name in names]
    except clcforge.Error as failure:
        return [Result(path, name, FAILED, failure.messages[0]) for name in names]
    results = [Result(path, case.name, *_judge(path, case, launch, device)) for case in file.cases]
    return results or [Result(path, names[0], PASSED)]


def _build(file: TestFile) -> Launch:
    program = clcforge.Program(file.source, file.options)

    def launch(case: Case) -> dict[int, NDArray[np.uint8]]:
        kernel = program[case.settings["kernel_name"]]
        memory = initial_memory(case)
        values = list(arguments(case, kernel.parameters, memory))
        sizes = case.sizes("global_size") or (), case.local_size
        kernel(*sizes, *values, offset=case.sizes("global_offset"))
        return memory

    return launch


def arguments(
    case: Case, parameters: Sequence[KernelParameter], memory: dict[int, NDArray[np.uint8]]
) -> Iterator[object]:
    """Yields the case's arguments as `Program` takes them.

    The buffers in `memory` are made longer.
    """
    null = {each.position for each in case.arguments("arg_in") if each.is_null}
    given = (*case.arguments("arg_out"), *case.arguments("arg_in"))
    handles = {each.position: each for each in given if each.settings}
    for position, parameter in enumerate(parameters[: len(memory)]):
        data = memory[position]
        if position in handles:
            yield handles[position].handle(data)
        elif position in null:
            yield clcforge.Local(data.size) if parameter.space == "local" else None
        else:
            if parameter.space != "private":
                data = memory[position] = np.pad(data, (0, SPARE_BYTES))
            # Piglit gives bytes, whatever type it names.
            yield data.view(element_type(parameter)[0] or np.uint8)


def initial_memory(case: Case) -> dict[int, NDArray[np.uint8]]:
    memory = {
        each.position: np.full(each.stored().nbytes, _UNWRITTEN, np.uint8)
        for each in case.arguments("arg_out")
    }
    return memory | {a.position: a.stored().view(np.uint8) for a in case.arguments("arg_in")}


def _judge(path: Path, case: Case, launch: Launch, device: str) -> tuple[str, str]:
    try:
        memory = launch(case)
    except Skipped as why:
        return SKIPPED, str(why)
    except clcforge.Error as failure:
        return (PASSED, "") if path.name == _MUST_BE_REFUSED else (FAILED, failure.messages[0])
    outputs = case.arguments("arg_out")
    corrected, clauses = errata.corrected(
        f"{path.name}: {case.name}", case.arguments("arg_in"), outputs, device != HOST.name
    )
    wrong = [text for each in corrected for text in _differences(each, memory[each.position])]
    if bool(wrong) != (case.settings.get("expect_test_fail", "").lower() in ("true", "1")):
        return FAILED, "; ".join(wrong[:4]) or "it passes, but is meant to fail"
    return (CORRECTED, "\n".join(clauses)) if clauses else (PASSED, "")


def _differences(expected: Argument, data: NDArray[np.uint8]) -> Iterator[str]:
    rows, width = expected.lanes.shape
    found = data.view(expected.lanes.dtype)[: expected.stored().size].reshape(rows, -1)[:, :width]
    for row, lane in np.argwhere(~_agrees(found, expected))[:4]:
        yield (
            f"argument {expected.position}[{row * width + lane}] is {found[row, lane]!s},"
            f" not {expected.lanes[row, lane]!s}"
        )


def _agrees(found: NDArray[Any], expected: Argument) -> NDArray[np.bool_]:
    """Any NaN is a NaN, an infinity must be the same one, and the two zeros are equal."""
    wanted = expected.lanes
    if wanted.dtype.kind != "f":
        distance = np.abs(found.astype(object) - wanted.astype(object))
        return np.asarray(distance <= expected.tolerance, bool)
    with np.errstate(all="ignore"):
        unit = np.spacing(np.abs(wanted)).astype(float) if expected.in_ulp else 1.0
        near = np.abs(found.astype(float) - wanted.astype(float)) <= expected.tolerance * unit
    near &= np.isfinite(found) & np.isfinite(wanted)
    return np.asarray(near | (found == wanted) | (np.isnan(found) & np.isnan(wanted)))
