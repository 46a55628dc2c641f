"""Triton's compiler. It has an LLVM of its own, so it runs in a process of its own."""

import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from clcforge import Error

_IMPORTS = """\
import triton
import triton.language as tl
from triton.language.extra import libdevice
"""


class Kernel(NamedTuple):
    name: str
    parameters: Mapping[str, str]  # each with its type, such as `*fp32`
    body: str  # indented


class Compiled(NamedTuple):
    listing: str  # PTX, or AMD's assembly
    seconds: float
    error: str = ""
    code_object: str = ""  # in hexadecimal

    @property
    def code(self) -> bytes:
        """What a runtime would load."""
        return bytes.fromhex(self.code_object) or self.listing.encode()


def compile_all(
    kernels: Sequence[Kernel],
    cpu: str,
    library: Path | None,
    triton_folder: Path | None = None,
    prelude: str = "",
) -> dict[str, Compiled]:
    """`library` is `libdevice.10.bc`, or the folder of `ocml.bc`; with none, Triton's own serves.

    `triton_folder` holds a copy of the package, to import in place of the installed one.
    `prelude` is Python that the kernels may use.
    """
    with tempfile.TemporaryDirectory() as folder:
        definitions = (
            f"@triton.jit\ndef {name}({', '.join(parameters)}):\n{body}\n"
            for name, parameters, body in kernels
        )
        (Path(folder) / "kernels.py").write_text("\n".join([_IMPORTS, prelude, *definitions]))
        search = [folder, triton_folder, os.environ.get("PYTHONPATH")]
        environment = {
            **{name: value for name, value in os.environ.items() if "TRITON" not in name},
            "PYTHONPATH": os.pathsep.join(map(str, filter(None, search))),
            "TRITON_HOME": folder,
        }
        options = {}
        if library and cpu.startswith("sm_"):
            environment["TRITON_LIBDEVICE_PATH"] = str(library)
        elif library:
            names = ("ocml", "ockl")
            options["extern_libs"] = {f"__{name}": str(library / f"{name}.bc") for name in names}
        request = json.dumps([cpu, options, {each.name: each.parameters for each in kernels}])
        done = subprocess.run(
            [sys.executable, "-P", __file__],
            input=request,
            env=environment,
            capture_output=True,
            text=True,
        )
    if done.returncode:
        raise Error(f"Triton failed:\n{done.stderr[-4000:]}")
    return {name: Compiled(*fields) for name, fields in json.loads(done.stdout).items()}


def _serve() -> None:
    import triton
    from triton.backends.compiler import GPUTarget

    cpu, options, signatures = json.load(sys.stdin)
    answer, sys.stdout = sys.stdout, sys.stderr  # Triton prints what ptxas refuses
    if cpu.startswith("sm_"):
        target, stage = GPUTarget("cuda", int(cpu.removeprefix("sm_")), 32), "ptx"
    else:
        target, stage = GPUTarget("hip", cpu, 64), "amdgcn"
    results = {}
    for name, signature in signatures.items():
        source = triton.compiler.ASTSource(
            getattr(importlib.import_module("kernels"), name), signature
        )
        start = time.perf_counter()
        try:
            made = triton.compile(source, target=target, options=options).asm
            seconds = time.perf_counter() - start
            results[name] = Compiled(made[stage], seconds, "", made.get("hsaco", b"").hex())
        except Exception as failure:
            results[name] = Compiled("", 0, f"{type(failure).__name__}: {failure}")
    json.dump(results, answer)


if __name__ == "__main__":
    _serve()
