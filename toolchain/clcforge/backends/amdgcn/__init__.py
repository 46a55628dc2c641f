"""AMD's GPUs: code objects for the ROCm runtime."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from clcforge import paths
from clcforge.backends.request import Request
from clcforge.backends.steps import Source, Steps

_OWN_MEMSETS = ("-fno-builtin-memset", "-include", str(paths.INCLUDE / "clcforge/own_memsets.h"))
_TELLING_ALL = ("-g", "-fstandalone-debug", "-fno-eliminate-unused-debug-types", "-fcheck-new")
_HIDDEN_ARRAYS = ".backends.amdgcn.hidden_arrays"


class _AmdgcnSteps(Steps):
    def recompiled(
        self,
        source: Source,
        compile_with: Callable[[Sequence[str]], bytes],
        ask_worker: Callable[[str, Source], Any],
    ) -> bytes | None:
        """Settles what clang has cleared, where its IR does not tell. See `pointer_arrays`."""
        from clcforge.ir import raw_bitcode

        # Otherwise `-c` would start a worker for every source, and take twice as long.
        if not any(raw_bitcode.may_spell(source.ir, each) for each in ("llvm.memset", "union.")):
            return None
        has_memsets, needs_types = ask_worker(f"{_HIDDEN_ARRAYS}.doubts", source)
        flags = _OWN_MEMSETS * has_memsets
        if needs_types:
            described = source._replace(ir=compile_with((*flags, *_TELLING_ALL)))
            ask_worker(f"{_HIDDEN_ARRAYS}.refuse_in_source", described)
        return compile_with(flags) if flags else None

    def around_link(self, request: Request) -> contextlib.AbstractContextManager[None]:
        from clcforge.backends.amdgcn import code_object

        return code_object.expected() if request.emit == "bin" else contextlib.nullcontext()


STEPS = _AmdgcnSteps()
