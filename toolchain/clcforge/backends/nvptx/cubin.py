"""Machine code from PTX, by NVIDIA's assembler."""

import os
import re
import shutil
import subprocess
import tempfile

from clcforge.backends.request import Usage
from clcforge.backends.steps import Assembled
from clcforge.errors import Error

_COMPLAINT = re.compile(r"^ptxas (?:.*; )?(warning|error|fatal) *: (.*)", re.MULTILINE)


def ptxas() -> str:
    in_toolkit = os.path.join(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
    if chosen := os.environ.get("CLCFORGE_PTXAS"):
        found, problem = shutil.which(chosen), f"CLCFORGE_PTXAS={chosen} is not a program"
    else:
        found = shutil.which("ptxas") or shutil.which("ptxas", path=in_toolkit)
        problem = f"none is on PATH or in {in_toolkit}"
    if found is None:
        raise Error(
            f"a cubin needs ptxas, but {problem}\n"
            "  install the CUDA toolkit, set CLCFORGE_PTXAS to its path, or write PTX"
        )
    return found


def assemble(ptx: bytes, cpu: str, opt: int) -> Assembled:
    with tempfile.TemporaryDirectory(prefix="clcforge-") as folder:
        source, result = os.path.join(folder, "kernel.ptx"), os.path.join(folder, "kernel.cubin")
        with open(source, "wb") as file:
            file.write(ptx)
        # It takes full debug information only for code that it does not optimise.
        level = ["-g"] if re.search(rb"(?m)^\.target .*\bdebug", ptx) else [f"-O{opt}"]
        command = [ptxas(), f"-arch={cpu}", *level, "--verbose", source, "-o", result]
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
        said = (done.stdout + done.stderr).decode(errors="replace")
        complaints = _COMPLAINT.findall(said)
        if done.returncode != 0:
            errors = [text for kind, text in complaints if kind != "warning"] or [said.strip()]
            raise Error("ptxas cannot make the cubin: " + "\n  ".join(dict.fromkeys(errors)))
        with open(result, "rb") as file:
            return Assembled(
                file.read(), [f"ptxas: {text}" for _, text in complaints], _usage(said)
            )


def _usage(said: str) -> dict[str, Usage]:
    found = {}
    for report in said.split("Compiling entry function '")[1:]:
        used = next((line for line in report.splitlines() if " Used " in line), "")
        frame = _number(r"(\d+) bytes stack frame", report)
        found[report.partition("'")[0]] = Usage(
            registers=_number(r"(\d+) registers", used),
            scratch_bytes=max(frame, _number(r"(\d+) bytes cumulative stack", used)),
            local_bytes=_number(r"(\d+) bytes smem", used),
        )
    return found


def _number(pattern: str, text: str) -> int:
    found = re.search(pattern, text)
    return int(found[1]) if found else 0
