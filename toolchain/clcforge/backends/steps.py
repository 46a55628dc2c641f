"""What a back end does with outside tools. It runs in the driver's process, which has no LLVM."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clcforge.backends.request import Request, Usage


class Assembled(NamedTuple):
    data: bytes
    warnings: Sequence[str] = ()
    usage: Mapping[str, Usage] = {}


class Steps:
    # The values of `--emit` that only this back end has. `assembled` makes them from its `bin`.
    own_outputs: tuple[str, ...] = ()

    def around_link(self, request: Request) -> contextlib.AbstractContextManager[None]:
        """A tool that the link's last step needs may start here, and load while the link runs."""
        return contextlib.nullcontext()

    def assembled(self, code: bytes, emit: str, request: Request) -> Assembled:
        return Assembled(code)
