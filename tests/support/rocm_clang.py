"""Simulated AMD GPUs whose code comes from plain clang, with our `rocm` folder."""

import functools
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

import clcforge
from clcforge.backends.amdgcn import code_object
from clcforge.targets import AMDGCN
from support.devices import OPTIONS
from support.tools import need, run
from tools import gpus, simulator
from tools.consumers.clang import hip_code_object
from tools.harness import HALF

CLANGS = ("clang-16", "clang-19", "clang-22")
# clang has an option for some extensions, and takes a macro for the others.
_EXTENSIONS = (
    *("-Xclang", "-cl-ext=" + ",".join(f"+{name}" for name in AMDGCN.extensions)),
    *(f"-D{name}" for name in AMDGCN.extensions),
)


class ThroughClang(NamedTuple):
    """Stands where a `Device` does."""

    clang: str
    name: str  # of a `gpus.Gpu`
    level: str = "-O3"

    @property
    def width(self):
        return gpus.Gpu(self.name).width

    def program(self, source):
        return _program(self, HALF + source)


def through_clang(*names, clangs=CLANGS, marks=()):
    devices = (ThroughClang(clang, name) for clang in clangs for name in names)
    return [pytest.param(each, id=f"{each.clang}-{each.name}", marks=marks) for each in devices]


@functools.lru_cache(maxsize=16)
def _program(device, source):
    clang = need(device.clang)
    flags = [f"--target={AMDGCN.triple}", f"-mcpu={gpus.Gpu(device.name).cpu}", device.level]
    flags += ["-mwavefrontsize64"] * (device.width == 64)
    flags += [f"--rocm-device-lib-path={clcforge.path('rocm', llvm=clang, over='none')}"]
    flags += ["-mcode-object-version=5", *OPTIONS, *_EXTENSIONS]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernels.o")
        run(clang, *flags, "-c", "-xcl", "-", "-o", path, input=source.encode())
        return simulator.load(code_object.from_object(path.read_bytes()))


def hip_program(clang, source, cpu):
    """An older clang may be installed without its own lld."""
    folder, lld = (
        clcforge.path("rocm", llvm=need(clang), over="none"),
        Path(need("ld.lld-22")).resolve(),
    )
    options = ("-mcode-object-version=5", f"-B{lld.parent}")
    return simulator.load(hip_code_object(clang, source, folder, cpu, *options))
