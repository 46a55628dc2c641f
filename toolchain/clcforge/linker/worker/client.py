"""Calling the worker. Threads get a worker each; one that died, or grew, is replaced."""

import atexit
import contextlib
import os
import signal
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from clcforge.errors import Error
from clcforge.linker.worker import crash_report
from clcforge.linker.worker.process import Stopped, Worker

_idle: list[Worker] = []
_free_workers = threading.BoundedSemaphore(os.cpu_count() or 1)


class Answer(NamedTuple):
    value: Any
    log: str  # what LLVM printed meanwhile


def _forget_the_parents_workers() -> None:
    global _free_workers
    _idle.clear()
    _free_workers = threading.BoundedSemaphore(os.cpu_count() or 1)


@atexit.register
def stop_workers() -> None:
    while _idle:
        _idle.pop().stop()


os.register_at_fork(after_in_child=_forget_the_parents_workers)


def warm_up(targets: Sequence[str] = (), *, fork: bool = False) -> None:
    """Start a worker now, to load LLVM and these back ends while the caller does something else.

    Forking saves starting Python, but is safe only in a process that has no other thread.
    """
    # With no worker free, there are as many as there may be.
    if all(each.is_new for each in _idle) and _free_workers.acquire(blocking=False):
        try:
            worker = _take(fork=fork)
            if targets:
                worker.notify("worker.server.load_back_ends", targets)
            _idle.append(worker)
        finally:
            _free_workers.release()


def _take(*, fork: bool = False) -> Worker:
    while True:
        try:
            worker = _idle.pop()
        except IndexError:
            return Worker(fork=fork)
        if worker.is_fit:
            return worker
        worker.stop()


def call(name: str, argument: object) -> Any:
    """Run `module.function` of `clcforge.linker`. A leading dot goes up one package."""
    return ask(name, argument).value


def ask(name: str, argument: object, llvm_options: Sequence[str] = ()) -> Answer:
    """Does what `call` does, under some of LLVM's command-line options."""
    answer, status = _attempt(name, argument, llvm_options)
    if status is None:
        return answer
    function = None
    # Whatever killed it from outside, such as a lack of memory, is not tried again.
    if status != -signal.SIGKILL and not crash_report.names_its_cause(answer.log):
        with contextlib.suppress(Error):
            traced, again = _attempt(name, argument, [*llvm_options, *crash_report.TRACING])
            function = crash_report.last_function(traced.log) if again == status else None
    raise Error(crash_report.explain(answer.log, status, function))


def _attempt(name: str, argument: object, llvm_options: Sequence[str]) -> tuple[Answer, int | None]:
    """Returns the answer, and the worker's exit status if it ended."""
    with _free_workers:
        worker, is_reusable = _take(), False
        try:
            if llvm_options:  # which LLVM cannot forget
                worker.call("worker.server.set_llvm_options", llvm_options)
            succeeded, result = worker.call(name, argument)
            log, is_reusable = worker.said, not llvm_options
        except Stopped as failure:
            return Answer(None, worker.said), failure.status
        finally:
            _idle.append(worker) if is_reusable else worker.stop()
    if not succeeded:
        raise result
    return Answer(result, log), None
