"""Where the other libraries are installed."""

import os
from pathlib import Path

import clcforge
from clcforge import Error
from tools.gpus import is_nvidia

_LIBDEVICE = "nvvm/libdevice/libdevice.10.bc"


def _installed(variable: str, default: str, relative: str, package: str) -> Path:
    path = Path(os.environ.get(variable) or default) / relative
    if not path.exists():
        raise Error(f"{path} is missing: install {package}, and set {variable} to its prefix")
    return path


def _from_conda(relative: str, package: str) -> Path:
    prefix = os.environ.get("CONDA_PREFIX", "/usr")
    return _installed("CLCFORGE_PEERS", prefix, relative, f"conda-forge's {package}")


def rocm(name: str) -> Path:
    return _from_conda(f"lib/amdgcn/bitcode/{name}.bc", "rocm-device-libs")


def comgr() -> Path:
    return _from_conda("lib/libamd_comgr.so", "rocm-comgr")


def sleef() -> Path:
    return _from_conda("lib/libsleef.so", "sleef")


def cuda(relative: str) -> Path:
    return _installed("CUDA_HOME", "/usr/local/cuda", relative, "the CUDA toolkit")


def libnvvm() -> Path:
    """A wheel keeps it with the other libraries, and NVIDIA's installer apart."""
    found = (
        each for name in ("lib", "nvvm/lib64") for each in cuda("").glob(f"{name}/libnvvm.so*")
    )
    return next(found, None) or cuda("nvvm/lib64/libnvvm.so")


def libclc(triple: str) -> Path:
    return _installed("CLCFORGE_LIBCLC", "/usr", f"lib/clc/{triple}.bc", "libclc-22")


def vendors_for(cpu: str) -> Path:
    """CUDA's file, or the folder of ROCm's."""
    return cuda(_LIBDEVICE) if is_nvidia(cpu) else rocm("ocml").parent


def ours_for(cpu: str, math: str | None = None) -> Path:
    layout, inner = ("cuda", _LIBDEVICE) if is_nvidia(cpu) else ("rocm", "amdgcn/bitcode")
    return clcforge.path(layout, math, over="none") / inner
