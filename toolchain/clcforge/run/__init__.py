"""Switching compilers to our math through the environment. Each module knows some compilers."""

import json
from collections.abc import MutableMapping

from clcforge.run import clang, nvcc, python
from clcforge.run.request import Request

__all__ = ["Request", "switch"]

_ADDED = "CLCFORGE_RUN_ADDED"  # so that a `run` within a `run` can take its place
# The variables that are lists, and what stands between their items.
_SEPARATORS = {"PYTHONPATH": ":", "NVCC_APPEND_FLAGS": " ", "CCC_OVERRIDE_OPTIONS": " "}


def switch(environment: MutableMapping[str, str], request: Request) -> None:
    """Nothing changes unless all the libraries can be had. The user's own values stay."""
    added = {**nvcc.variables(request), **clang.variables(request), **python.variables(request)}
    earlier = json.loads(environment.get(_ADDED, "{}"))
    for name, ours in added.items():
        if separator := _SEPARATORS.get(name):
            theirs = environment.get(name, "")
            if old := earlier.get(name):
                theirs = theirs.replace(old + separator, "").replace(old, "")
            # Python takes the first `sitecustomize`, and a compiler the last option.
            parts = (ours, theirs) if name == "PYTHONPATH" else (theirs, ours)
            ours = separator.join(filter(None, parts))
        environment[name] = ours
    environment[_ADDED] = json.dumps({name: added[name] for name in added.keys() & _SEPARATORS})
