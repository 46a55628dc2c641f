"""Messages from what a worker printed: LLVM's warnings, and why it crashed."""

import contextlib
import os
import re
import signal
from collections.abc import Iterator

_MARK = "\0"
_MAX_LINES = 6
_WARNING = re.compile(r"^warning: (?:<unknown>:0:0: )?(.*)\n?", re.MULTILINE)

# Under this option the code generator prints each pass, and the function that it works on.
TRACING = ("-debug-pass=Executions",)
_TRACED = re.compile(r"Executing Pass '.*?' on (\w[\w ]*) '(.*)'\.\.\.$", re.MULTILINE)
_NAMES_FUNCTION = re.compile(r"\bin function \S")

enabled = False  # in a worker, whose standard error is a log


@contextlib.contextmanager
def reading(name: str) -> Iterator[None]:
    """LLVM does not say which file it died on, so the log does."""
    _note(name)
    try:
        yield
    finally:
        _note("")


def _note(name: str) -> None:
    if enabled:
        os.write(2, f"{_MARK}{name}{_MARK}".encode(errors="replace"))


def warnings(log: str) -> list[str]:
    return [each for said in log.split(_MARK)[::2] for each in _WARNING.findall(said)]


def other_lines(log: str) -> str:
    return _WARNING.sub("", "".join(log.split(_MARK)[::2]))


def names_its_cause(log: str) -> bool:
    *earlier, said = log.split(_MARK)
    return bool((earlier and earlier[-1]) or _NAMES_FUNCTION.search(_WARNING.sub("", said)))


def last_function(traced_log: str) -> str | None:
    """Returns None if the last pass worked on the whole module."""
    for unit, name in reversed(_TRACED.findall(traced_log)):
        if unit in ("Function", "Module"):
            return name if unit == "Function" else None
    return None


def explain(log: str, status: int, function: str | None) -> str:
    *earlier, said = log.split(_MARK)
    lines = [
        re.sub(r"^(LLVM ERROR|error): (<unknown>:0:0: )?", "", line)
        for line in _WARNING.sub("", said).splitlines()
        if line.strip()
    ]
    if not os.environ.get("CLCFORGE_DEBUG"):
        lines = lines[-1:] if said.startswith("Traceback") else lines[:_MAX_LINES]
    how = f"signal {signal.Signals(-status).name}" if status < 0 else f"status {status}"
    reason = "\n  ".join(lines) or f"it ended with {how}"
    if earlier and earlier[-1]:
        return f"{earlier[-1]} is damaged: LLVM stopped while reading it: {reason}"
    if function is None:
        return f"LLVM stopped: {reason}"
    from clcforge.mangling import shown

    return f"LLVM stopped: {reason}\n  while it compiled {shown(function)}"
