"""The headers of HIP and CUDA, for the device's half of an ordinary source."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from clcforge import paths, tools
from clcforge.errors import Error

WITHOUT = "-nogpuinc"
OPTIONS = {"hip": "--rocm-path", "cuda": "--cuda-path"}

_HEADERS = {"hip": "include/hip/hip_version.h", "cuda": "include/cuda_runtime_api.h"}
_NEEDS_CLANG = "needs clang 22 with its own headers, which the `ziglang` wheel lacks"
_FROM_AN_SDK = re.compile(
    r"'(?:hip/|cu|thrust/|cooperative_groups)[^']*' file not found"
    r"|undeclared identifier '(?:thread|block|grid)(?:Idx|Dim)'"
)


def is_option(word: str) -> bool:
    return word.partition("=")[0] in (WITHOUT, *OPTIONS.values())


def flags(language: str, options: Sequence[str]) -> list[str]:
    """Gives clang's flags in place of those among `options` that choose an SDK."""
    folder = None if WITHOUT in options else _folder(language, options)
    if folder is None:
        return [WITHOUT, "-include", str(paths.INCLUDE / "clcforge/offload.h")]
    text = (folder / _HEADERS[language]).read_text(encoding="utf-8", errors="replace")
    numbers = re.findall(
        r"#define (?:HIP_VERSION_(?:MAJOR|MINOR|PATCH)|CUDART_VERSION) +(\d+)", text
    )
    if not numbers:
        raise Error(f"{folder / _HEADERS[language]} does not state the SDK's version")
    # clang is told the version, since it reads that only from an SDK whose libraries it uses.
    if language == "hip":
        return [f"--hip-path={folder}", f"--hip-version={'.'.join(numbers)}"]
    major, minor = divmod(int(numbers[0]) // 10, 100)
    # nvcc gives the first of these itself. The second stands in for a header that clang includes.
    later = (folder / "include/cccl", paths.INCLUDE / "clcforge/unless_in_cuda")
    words = [f"--cuda-path={folder}", "-Xclang", f"-target-sdk-version={major}.{minor}"]
    return [*words, *(f"-idirafter{each}" for each in later)]


def _folder(language: str, options: Sequence[str]) -> Path | None:
    from clcforge.layouts.installations import CUDA, ROCM

    option, header = OPTIONS[language], _HEADERS[language]
    named = [each.removeprefix(f"{option}=") for each in options if each.startswith(f"{option}=")]
    if not named:
        places = () if tools.clang().is_zig else (ROCM if language == "hip" else CUDA).places()
        return next((each for each in places if (each / header).is_file()), None)
    if not os.path.isfile(os.path.join(named[-1], header)):
        raise Error(f"{option} {named[-1]} has no {header}")
    if tools.clang().is_zig:
        raise Error(f"{option} {_NEEDS_CLANG}\n  get it with `apt install clang-22`")
    return Path(named[-1]).absolute()


def hint(language: str, message: str) -> str:
    """Gives the text to add to an error of a source that was compiled with no SDK."""
    if not _FROM_AN_SDK.search(message):
        return ""
    needs = f"; that {_NEEDS_CLANG}" * tools.clang().is_zig
    return f"\n  no {language.upper()} SDK is in use: name one with {OPTIONS[language]} DIR{needs}"
