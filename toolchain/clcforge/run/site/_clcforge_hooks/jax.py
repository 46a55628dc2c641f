"""JAX for NVIDIA. It gives XLA a toolkit of its own choice, whatever `XLA_FLAGS` says."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from typing import Any

from _clcforge_hooks import settings


def switch(cache_key: Any) -> None:
    lib: Any = sys.modules["jax._src.lib"]
    flags = os.environ.get("XLA_FLAGS", "")
    flag = re.search(r"""--xla_gpu_cuda_data_dir=(["']?)(.+?)\1(?:\s|$)""", flags)
    theirs = vars(lib).setdefault("cuda_path_before_clcforge", lib.cuda_path or (flag and flag[2]))
    has_libdevice = theirs and os.path.isdir(os.path.join(theirs, "nvvm/libdevice"))
    lib.cuda_path = _over(theirs) if has_libdevice else settings.get("cuda")
    # JAX leaves the toolkit out of the key of its cache on disk.
    settings.wrap(cache_key, "custom_hook", lambda original: original() + settings.get("key"))
    if hasattr(sys.modules["jax"], "clear_caches"):  # so this is `clcforge.enable`
        sys.modules["jax"].clear_caches()
    settings.took("JAX", lib.cuda_path)


def _over(toolkit: str) -> str:
    """JAX's `ptxas` must stay the one that it chose."""
    math = [f"--math={settings.get('math')}"] if settings.get("math") else []
    clcforge = [settings.get("python"), "-P", "-m", "clcforge"]
    done = subprocess.run(
        [*clcforge, "path", "cuda", f"--over={toolkit}", *math],
        env={**os.environ, "PYTHONPATH": settings.get("package")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if done.returncode:
        raise RuntimeError(os.fsdecode(done.stderr).strip())
    return os.fsdecode(done.stdout).rstrip("\n")
