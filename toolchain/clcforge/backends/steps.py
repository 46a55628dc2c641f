"""What a back end does with outside tools. It runs in the driver's process, which has no LLVM."""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from clcforge.backends.request import Request, Usage


class Assembled(NamedTuple):
    data: bytes
    warnings: Sequence[str] = ()
    usage: Mapping[str, Usage] = {}


class Source(NamedTuple):
    """What clang has made of one."""

    name: str
    ir: bytes
    is_cpp: bool


class Steps:
    # The values of `--emit` that only this back end has. `assembled` makes them from its `bin`.
    own_outputs: tuple[str, ...] = ()

    def recompiled(
        self,
        source: Source,
        compile_with: Callable[[Sequence[str]], bytes],
        print_with: Callable[[Sequence[str]], contextlib.AbstractContextManager[Iterable[bytes]]],
        ask_worker: Callable[[str, object], Any],
    ) -> bytes | None:
        """Gives what clang makes with further flags, if its first output will not do."""
        return None

    def around_link(self, request: Request) -> contextlib.AbstractContextManager[None]:
        """A tool that the link's last step needs may start here, and load while the link runs."""
        return contextlib.nullcontext()

    def assembled(self, code: bytes, emit: str, request: Request) -> Assembled:
        return Assembled(code)
