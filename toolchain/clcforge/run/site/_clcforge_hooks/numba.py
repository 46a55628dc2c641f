"""Numba-CUDA, which hands libdevice to libNVVM itself."""

from __future__ import annotations

from typing import Any

from _clcforge_hooks import settings


def switch(module: Any) -> None:
    if hasattr(module, "LibDevice"):
        settings.wrap(module.LibDevice, "__init__", _with_our_library)
    else:  # the key of `cache=True`
        settings.wrap(module.JITCUDACodegen, "magic_tuple", _with_our_key)


def _with_our_library(original: Any, libdevice: Any) -> None:
    with open(settings.get("libdevice"), "rb") as file:
        libdevice._cache_ = file.read()
    original(libdevice)
    settings.took("Numba", settings.get("libdevice"))


def _with_our_key(original: Any, codegen: Any) -> tuple[Any, ...]:
    return (*original(codegen), settings.get("key"))
