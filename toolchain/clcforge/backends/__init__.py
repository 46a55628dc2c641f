"""All that differs by target when a kernel is linked. `base.Backend` lists what the linker asks.

The packages' own `__init__` files load no LLVM, so that the driver can use a back end's data and
run its last steps.
"""

import importlib
from typing import TYPE_CHECKING

from clcforge.backends.request import Request
from clcforge.backends.steps import Steps
from clcforge.targets import Target

if TYPE_CHECKING:
    from clcforge.backends.base import Backend


def for_target(target: Target, request: Request) -> "Backend":
    return load(target)(target, request)


def load(target: Target) -> "type[Backend]":
    """`backends/NAME/backend.py` defines `NameBackend`."""
    module = importlib.import_module(f"{__name__}.{target.backend}.backend")
    found: type[Backend] = getattr(module, f"{target.backend.title()}Backend")
    return found


def steps_of(target: Target) -> Steps:
    """`backends/NAME/__init__.py` defines them."""
    found: Steps = importlib.import_module(f"{__name__}.{target.backend}").STEPS
    return found
