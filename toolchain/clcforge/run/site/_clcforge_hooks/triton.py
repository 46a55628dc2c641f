"""Triton 3.1 and later, for NVIDIA and AMD, and so `torch.compile`."""

from __future__ import annotations

import functools
import gc
import re
import sys
from typing import Any, Callable

from _clcforge_hooks import settings

# By the name of each of Triton's back ends: the key of its math library, and the GPU's maker.
_LIBRARIES = {"cuda": ("libdevice", "NVIDIA"), "hip": ("ocml", "AMD")}
# What Triton makes of approximate instructions, and the stem of the function in each library.
_OPERATIONS = {
    **{name: (name, name) for name in ("exp", "exp2", "log", "log2", "sin", "cos", "erf", "rsqrt")},
    **dict.fromkeys(("sqrt", "precise_sqrt"), ("sqrt", "sqrt")),
    **dict.fromkeys(("fdiv", "precise_divf"), ("div_rn", "div_rte")),
    "frem": ("fmod", "fmod"),
}
# PyTorch's functions that drop what it has compiled, or remembers of Triton.
_RESETS = (
    ("torch._dynamo", "reset"),
    ("torch._inductor.utils", "clear_caches"),
    ("torch._inductor.async_compile", "shutdown_compile_workers"),
    ("torch._inductor.codecache", "CacheBase.get_system.cache_clear"),
    ("torch.utils._triton", "triton_hash_with_backend.cache_clear"),
)


def switch(triton: Any) -> None:
    native = sys.modules["triton._C.libtriton"]
    builder = native.ir.builder
    if hasattr(native, "nvidia"):
        settings.wrap(native.nvidia, "set_nvvm_reflect_ftz", _unless_in_a_mode)
    for name in _OPERATIONS:
        settings.wrap(builder, f"create_{name}", functools.partial(_in_the_mode, name))
    # Triton's cache and PyTorch's both start from this key, which several modules import.
    for name, module in list(sys.modules.items()):
        is_theirs = name.startswith(("triton.", "torch._inductor.runtime."))
        if is_theirs and "triton_key" in getattr(module, "__dict__", ()):
            settings.wrap(module, "triton_key", _with_our_key)
    for backend in sys.modules["triton.backends"].backends.values():
        settings.wrap(backend.compiler, "parse_options", _with_our_library)
    if not getattr(triton.__spec__, "_initializing", False):
        _forget_kernels(triton)


def _unless_in_a_mode(original: Callable[..., None], *arguments: Any) -> None:
    """Triton tells NVIDIA's library to flush subnormals, and not AMD's."""
    if not settings.get("same_bits"):
        original(*arguments)


def _with_our_key(original: Callable[[], str]) -> str:
    ours = f"-clcforge{settings.get('key')}"
    return original().partition("-clcforge")[0] + ours


def _with_our_library(original: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    options = original(*arguments, **keywords)
    backend = getattr(options, "backend_name", type(options).__name__)
    if backend not in _LIBRARIES:
        settings.cannot_switch(f"Triton's {backend} back end", "we have no library for it")
        return options
    key, maker = _LIBRARIES[backend]
    libraries = {**dict(options.extern_libs), key: settings.get(key)}
    object.__setattr__(options, "extern_libs", tuple(libraries.items()))  # it is frozen
    if settings.get("same_bits"):
        object.__setattr__(options, "enable_fp_fusion", False)
    settings.took(f"Triton for {maker}", libraries[key])
    return options


def _in_the_mode(name: str, original: Callable[..., Any], builder: Any, *operands: Any) -> Any:
    type_ = operands[0].get_type()
    real = re.search(r"(?:^|x)f(32|64)\b", str(type_))
    backend = builder.options.backend_name if settings.get("same_bits") else None
    if real is None or backend not in _LIBRARIES:
        return original(builder, *operands)
    nvidia, amd = _OPERATIONS[name]
    is_float = real[1] == "32"
    if backend == "hip":
        symbol = f"__ocml_{amd}_f{real[1]}"
    elif nvidia.endswith("_rn"):
        symbol = f"__nv_{'f' if is_float else 'd'}{nvidia}"
    else:
        symbol = f"__nv_{nvidia}{'f' * is_float}"
    return builder.create_extern_elementwise("", "", symbol, list(operands), type_, True)


def _forget_kernels(triton: Any) -> None:
    """The kernels in memory were compiled before `clcforge.enable`, with other math."""
    for each in gc.get_objects():
        if issubclass(type(each), triton.JITFunction):
            for name in ("device_caches", "cache"):
                vars(each).get(name, {}).clear()
    for module, path in _RESETS:
        found: Any = sys.modules.get(module)
        for name in path.split("."):
            found = getattr(found, name, None)
        if found:
            found()
