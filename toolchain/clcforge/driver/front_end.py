"""Compiling sources to unoptimised bitcode."""

import itertools
import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from clcforge import backends, clang, paths, targets, tools
from clcforge.backends.steps import Source
from clcforge.driver import dependencies, languages, sdk
from clcforge.driver.reading import InputFile
from clcforge.errors import Error, UsageError
from clcforge.linker.inputs import formats
from clcforge.linker.worker import client
from clcforge.targets import Target

# clang's driver takes this option only for AMD's GPUs, and calls it unused elsewhere.
_RESPELLED = {
    "-cl-denorms-are-zero": ("-Xclang", "-fdenormal-fp-math-f32=preserve-sign,preserve-sign")
}
# For `--math`. The link does the same to any input, but these let `-c` show it.
STRICT = ("-ffp-contract=off", "-Xclang", "-cl-fp32-correctly-rounded-divide-sqrt")


class Compiled(NamedTuple):
    bitcode: bytes
    warnings: Sequence[str]
    headers: Sequence[str] = ()


def command(target: Target, cpu: str, options: Sequence[str], language: str = "cl") -> list[str]:
    name, features = targets.split_cpu(target, cpu)
    name, cpu = targets.cpu_for_clang(name), targets.cpu_for_clang(cpu)
    words = [*tools.clang().command, *target.clang_flags, "-x", language]
    if language in languages.OFFLOADING:
        _, device_only = languages.OFFLOADING[language]
        words += [f"--offload-arch={cpu}", *device_only, "-fgpu-rdc"]
        words += sdk.flags(language, options)
    else:
        words.append(f"--target={target.triple}")
        words += [target.cpu_flag + name] if target.cpu_flag else []
    for feature in features:
        words += [*target.feature_flag[:-1], target.feature_flag[-1] + feature]
    words += ["-isystem", str(paths.INCLUDE), *_language_flags(target, name, language)]
    # The linker optimises, once the library is there too.
    words += ["-O2", "-Xclang", "-disable-llvm-passes", "-fno-crash-diagnostics"]
    if {"-E", "-fsyntax-only"}.isdisjoint(options):
        words += ["-emit-llvm"] if "-S" in options else ["-c", "-emit-llvm"]
    options = [each for each in options if not sdk.is_option(each)]
    for before, each in itertools.pairwise(["", *options]):
        # clang's driver would put these before our own list, which starts from none.
        is_extension = each.startswith("-cl-ext=") and before != "-Xclang"
        words += ("-Xclang", each) if is_extension else _RESPELLED.get(each, (each,))
    return words


def _language_flags(target: Target, cpu: str, language: str) -> list[str]:
    """Our OpenCL header stands in for clang's, which the clang in the `ziglang` wheel lacks."""
    if language not in languages.OPENCL:
        return []
    return [
        *("-cl-no-stdinc", "-Xclang", "-fdeclare-opencl-builtins"),
        *extension_flags(target, cpu),
        *("-include", str(paths.INCLUDE / "clcforge/opencl.h")),
        "-cl-kernel-arg-info",  # the parameters' names, for `.kernels`
        # Kernels in the wild mix pointer types, which older compilers only warn about.
        "-Wno-error=incompatible-pointer-types",
    ]


def extension_flags(target: Target, cpu: str) -> list[str]:
    """Gives the macros of what works, in place of those that clang assumes of the target."""
    lacking = () if target.has_images(cpu) else targets.IMAGE_EXTENSIONS
    extensions = ",+".join(name for name in target.extensions if name not in lacking)
    images = ["-U__IMAGE_SUPPORT__", *["-D__IMAGE_SUPPORT__=1"] * (not lacking)]
    return ["-Xclang", f"-cl-ext=-all,+{extensions}", *images]


def compile_all(
    sources: Sequence[InputFile], target: Target, cpu: str, flags: Sequence[str], list_headers: bool
) -> list[Compiled]:
    """Reports every source that fails. Linking the rest would only add undefined symbols."""
    compiled = []
    problems: list[str] = []
    for source in sources:
        languages.check(source.name, source.language, target)
        words = command(target, cpu, [*_unit_id(source, flags), *flags], source.language)
        try:
            first = _compile_source(source, words, list_headers)
            compiled.append(first._replace(bitcode=_settled(source, first.bitcode, words, target)))
        except Error as failure:
            hint = sdk.hint(source.language, str(failure)) if sdk.WITHOUT in words else ""
            problems += [*failure.messages[:-1], failure.messages[-1] + hint]
    if problems:
        raise Error(*problems)
    return compiled


def check_llvm_options(options: Sequence[str]) -> None:
    """llvmlite passes over an option that LLVM does not know. clang says so."""
    words = [*tools.clang().command, "-x", "c", "-fsyntax-only"]
    try:
        clang.run([*words, *(word for each in options for word in ("-mllvm", each))], "", b"")
    except Error as failure:
        reasons = re.findall(r"\(LLVM option parsing\): (.*?)(?:  Try: .*)?$", str(failure), re.M)
        raise UsageError("-mllvm: " + ("\n  ".join(reasons) or str(failure))) from None


def _unit_id(source: InputFile, flags: Sequence[str]) -> list[str]:
    """clang's own would hash a path, which a source may lack, and our temporary file's name."""
    if source.language not in languages.OFFLOADING:
        return []
    origin = os.path.realpath(source.name) if source.is_file else source.data
    return ["-cuid=" + paths.digest((), repr((origin, flags)))]


def _settled(source: InputFile, made: bytes, words: Sequence[str], target: Target) -> bytes:
    if "-emit-llvm" not in words or formats.kind(made) not in ("bitcode", "ir"):
        return made
    again = backends.steps_of(target).recompiled(
        Source(source.name, made, source.language in languages.CPP),
        lambda flags: _compile(source, [*words, *flags, "-w"]).bitcode,  # It has warned already.
        lambda flags: clang.printing([*words, *flags], source.name, _text(source)),
        client.call,
    )
    return again or made


def _compile_source(source: InputFile, words: Sequence[str], list_headers: bool) -> Compiled:
    if not list_headers:
        return _compile(source, words)
    # clang deletes the file if a header is missing.
    with tempfile.TemporaryDirectory(prefix="clcforge-") as folder:
        rule = Path(folder, "rule.d")
        # clang's driver gives -MD only to the host's half of HIP and CUDA.
        flags = ("-dependency-file", str(rule), "-MT", "output", "-sys-header-deps")
        compiled = _compile(source, [*words, *(w for each in flags for w in ("-Xclang", each))])
        return compiled._replace(headers=dependencies.parse_rule(os.fsdecode(rule.read_bytes())))


def _compile(source: InputFile, words: Sequence[str]) -> Compiled:
    bitcode, said = clang.run(words, source.name, _text(source))
    return Compiled(bitcode, clang.warnings(said))


def _text(source: InputFile) -> bytes | None:
    """clang reads a file itself, so that `#include` looks beside it."""
    return None if source.is_file else source.data
