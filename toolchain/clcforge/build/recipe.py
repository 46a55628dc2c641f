"""What the build tells the process that assembles a library."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

CORE_LAYER = "core"


class Role(StrEnum):
    """What a layer's definitions may do."""

    BASE = "base"  # define the core's functions
    TARGET = "target"  # replace them, or add functions with C names for its own use
    INTERFACE = "interface"  # be exported; but a `__clc_*` function replaces the core's
    OVERRIDE = "override"  # only replace
    LINK_TIME = "link-time"  # replace, but only in the links for which the driver picks the layer


class ObjectFile(NamedTuple):
    path: str
    template: str  # for messages
    layer: str
    role: Role
    is_neutral: bool  # compiled once, and so to be retargeted


class Recipe(NamedTuple):
    output: str
    target: str
    objects: Sequence[ObjectFile]  # least specific first
    from_target: Sequence[str]  # core functions that a target may be alone in defining
    kept: Sequence[str]  # core symbols that libopencl holds, internal, though nothing calls them
    is_link_time: bool = False  # a layer's own file, and not a library
    is_self_contained: bool = False  # such a file, with copies of all that it calls
    # If such a file exports the whole core and its interfaces: what it leaves out of them.
    left_to_libraries: Sequence[str] | None = None
