"""What `clcforge run` left in the environment, and what the hooks say."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import os
import sys
import tempfile
from typing import Any, Callable

_last: dict[str, Any] = {}


def get(name: str) -> Any:
    """A program that clears its environment keeps the settings that it had."""
    _last.update(json.loads(os.environ.get("CLCFORGE_RUN", "{}")))
    return _last[name]


def took(compiler: str, library: str) -> None:
    if get("is_verbose"):
        _say_once(f"{compiler} took {library}")


def cannot_switch(compiler: str, why: str) -> None:
    _say_once(f"{compiler} keeps its own math: {why}")


def _say_once(text: str) -> None:
    """Says it once among all the processes of one run. The first makes an empty file."""
    name = hashlib.sha256(f"{get('token')} {text!r}".encode()).hexdigest()[:24]
    mark = os.path.join(tempfile.gettempdir(), f"clcforge-said-{name}")
    if not os.path.lexists(mark):
        with contextlib.suppress(OSError):
            try:
                os.close(os.open(mark, os.O_CREAT | os.O_EXCL, 0o600))
            except FileExistsError:
                return
        print(f"clcforge: {text}", file=sys.stderr)


def wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """`wrapper` is given the original, and then the arguments. A second `wrap` changes nothing."""
    original = getattr(owner, name)
    if getattr(original, "is_clcforges", False):
        return

    @functools.wraps(original)
    def wrapped(*arguments: Any, **keywords: Any) -> Any:
        return wrapper(original, *arguments, **keywords)

    wrapped.is_clcforges = True  # type: ignore[attr-defined]
    setattr(owner, name, wrapped)
