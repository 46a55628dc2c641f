"""The outside tools that finish a code object: clang's assembler, and lld."""

import contextlib
import os
import subprocess
import weakref
from collections.abc import Iterator
from contextvars import ContextVar

from clcforge import clang, tools
from clcforge.errors import Error

_waiting: ContextVar[subprocess.Popen[bytes] | None] = ContextVar("lld", default=None)
_started: weakref.WeakSet[subprocess.Popen[bytes]] = weakref.WeakSet()


@contextlib.contextmanager
def expected() -> Iterator[None]:
    """Start lld now: loading it takes far longer than its work, and can overlap the link."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(Error, OSError):  # reported after the link's own errors
            lld = stack.enter_context(_lld())
            stack.callback(lld.kill)
            stack.callback(_waiting.reset, _waiting.set(lld))
        yield


def from_assembly(triple: str, cpu: str, features: str, text: bytes) -> bytes:
    words = [*tools.clang().command, "-cc1as", "-triple", triple, "-target-cpu", cpu]
    for feature in filter(None, features.split(",")):
        words += ["-target-feature", feature]
    return from_object(
        clang.run([*words, "-filetype", "obj"], "<the output of --emit asm>", text)[0]
    )


def from_object(relocatable: bytes) -> bytes:
    with _waiting.get() or _lld() as lld:
        code, said = lld.communicate(relocatable)
    if lld.returncode != 0:
        reason = said.decode(errors="replace").replace("error: ", "")
        raise Error(f"lld cannot make the code object: {reason.strip()}")
    return code


def _lld() -> subprocess.Popen[bytes]:
    command = [*tools.lld().command, "-shared", "--no-undefined", "/dev/stdin", "-o", "-"]
    pipe = subprocess.PIPE
    lld = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe)
    _started.add(lld)
    return lld


def _close_inputs() -> None:
    """Closes the pipes in a forked child, or lld would wait for their end until it has gone."""
    for lld in _started:
        if lld.stdin:
            lld.stdin.close()


os.register_at_fork(after_in_child=_close_inputs)
