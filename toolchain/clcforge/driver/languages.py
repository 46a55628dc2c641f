"""The languages of sources, by the names that `-x` gives them."""

import os

from clcforge import targets
from clcforge.errors import UsageError
from clcforge.targets import Target

OPENCL = ("cl", "clcpp")
CPP = ("clcpp", "hip", "cuda", "c++")
# Each has one kind of GPU, and a flag that leaves out the host's half.
OFFLOADING = {
    "hip": (targets.AMDGCN, ("--offload-device-only", "--no-gpu-bundle-output")),
    "cuda": (targets.NVPTX64, ("--cuda-device-only", "-Wno-unknown-cuda-version")),
}
IR = "ir"
NAMES = (*OPENCL, *OFFLOADING, "c", "c++", IR, "none")
_BY_EXTENSION = {".clcpp": "clcpp", ".hip": "hip", ".cu": "cuda"}


def of(path: str, named: str) -> str:
    return named or _BY_EXTENSION.get(os.path.splitext(path)[1], "cl")


def target_of(language: str) -> Target | None:
    return OFFLOADING[language][0] if language in OFFLOADING else None


def check(name: str, language: str, target: Target) -> None:
    own = target_of(language)
    if own and own.name not in target.lineage:
        raise UsageError(
            f"{name} is {language.upper()}, which compiles for {own.name} and not {target.name}\n"
            "  -x names another language"
        )
