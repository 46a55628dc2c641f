"""The threads that help a launch. They are kept: starting one takes longer than a small kernel."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="clcforge")


os.register_at_fork(after_in_child=_pool.cache_clear)


def share(work: Callable[[], None], count: int, stop: Callable[[], None]) -> None:
    """Run `work`, which takes tasks until none is left or `stop` is called, on `count` threads.

    The main thread only waits, since Python handles no signal there while native code runs.
    """
    only_waits = threading.current_thread() is threading.main_thread()
    helpers = []
    try:
        with contextlib.suppress(RuntimeError):  # Python is exiting, or can start no more threads
            for _ in range(count - (not only_waits)):
                helpers.append(_pool().submit(work))
        if only_waits and helpers:
            helpers[0].result()
        else:
            work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    except BaseException:
        stop()
        # The arrays must outlive the work-groups that are running, whatever interrupts this.
        while not all(each.cancel() or each.done() for each in helpers):
            with contextlib.suppress(KeyboardInterrupt):
                wait(helpers)
        raise
