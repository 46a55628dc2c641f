"""The worker's side: it answers requests until its caller goes."""

import _thread
import gc
import importlib
import os
import pickle
import select
import signal
import sys
from collections.abc import Sequence
from typing import BinaryIO, NoReturn

from clcforge.errors import Error
from clcforge.linker.worker import crash_report

_DEEPEST_NESTING = 500  # which always links
_FRAMES_FOR_A_LEVEL = 16


def serve(requests: int, replies: int) -> NoReturn:
    """Answer `(name, argument)` with `(succeeded, result)` until the caller closes the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller decides what an interrupt ends
    _thread.start_new_thread(_end_with_the_caller, (requests,))
    crash_report.enabled = True
    sys.setrecursionlimit(_DEEPEST_NESTING * _FRAMES_FOR_A_LEVEL)
    # A link makes many objects and few cycles, so collecting as it goes only costs time.
    gc.disable()
    importlib.import_module("clcforge.linker.link")  # while the caller prepares its request
    gc.freeze()
    with open(requests, "rb") as incoming, open(replies, "wb") as outgoing:
        while incoming.peek(1):
            _serve_one(incoming, outgoing)
            gc.collect()
    os._exit(0)


def _serve_one(incoming: BinaryIO, outgoing: BinaryIO) -> None:
    name, argument, is_answered = pickle.load(incoming)
    answer = _answer(name, argument)
    if is_answered:
        pickle.dump(answer, outgoing)
        outgoing.flush()


def load_back_ends(names: Sequence[str]) -> None:
    from clcforge import backends, targets

    for name in names:
        backends.load(targets.find(name))


def set_llvm_options(options: Sequence[str]) -> None:
    from clcforge.ir import llvm

    for option in options:
        llvm.set_option(option)


def _end_with_the_caller(requests: int) -> NoReturn:
    """A caller that is killed leaves no long link running."""
    hang_up = select.poll()
    hang_up.register(requests, select.POLLHUP)
    hang_up.poll()
    os._exit(0)


def _answer(name: str, argument: object) -> tuple[bool, object]:
    module, _, function = name.rpartition(".")
    try:
        return True, getattr(importlib.import_module(f".{module}", "clcforge.linker"), function)(
            argument
        )
    except Error as failure:
        return False, failure
    except MemoryError:
        return False, Error("the linker ran out of memory")
    except RecursionError:
        return False, Error(f"a type or a constant is nested more than {_DEEPEST_NESTING} deep")
    except Exception as failure:
        if os.environ.get("CLCFORGE_DEBUG"):
            raise
        return False, Error(f"internal error: {type(failure).__name__}: {failure}")


if __name__ == "__main__":
    channel = os.dup(1)
    os.dup2(2, 1)  # whatever LLVM prints must stay out of the replies
    serve(0, channel)
