"""Builds GPU builtin libraries from one shared core, and links them into kernels.

The names in `__all__` are the public Python interface. Submodules are not.
"""

import importlib
from typing import TYPE_CHECKING

from clcforge.errors import Error
from clcforge.version import __version__

if TYPE_CHECKING:
    from clcforge.driver.api import compile, link
    from clcforge.driver.layout_folder import path
    from clcforge.driver.switching import enable
    from clcforge.host.arguments import Local
    from clcforge.host.images import Image, Sampler
    from clcforge.host.program import Program

__all__ = [
    "Error",
    "Image",
    "Local",
    "Program",
    "Sampler",
    "__version__",
    "compile",
    "enable",
    "link",
    "path",
]

# Loaded on first use: the command line must not pay for NumPy.
_HOMES = {
    "compile": "driver.api",
    "link": "driver.api",
    "enable": "driver.switching",
    "path": "driver.layout_folder",
    "Image": "host.images",
    "Sampler": "host.images",
    "Local": "host.arguments",
    "Program": "host.program",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'clcforge' has no attribute '{name}'")
    return getattr(importlib.import_module(f"clcforge.{_HOMES[name]}"), name)
