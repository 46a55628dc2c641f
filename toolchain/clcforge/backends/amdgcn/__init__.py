"""AMD's GPUs: code objects for the ROCm runtime."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from clcforge import paths
from clcforge.backends.request import Request
from clcforge.backends.steps import Source, Steps

_OWN_MEMSETS = ("-fno-builtin-memset", "-include", str(paths.INCLUDE / "clcforge/own_memsets.h"))
# With this, the address of a placement `new` passes through an intrinsic.
_MARKING_NEW = "-fstrict-vtable-pointers"
_HIDDEN_ARRAYS = ".backends.amdgcn.hidden_arrays"


class Doubts(NamedTuple):
    """What a source's first compilation shows of its arrays of `local` or `private` pointers."""

    has_memsets: bool = False  # to zero, which may be clang's own or the program's
    shows_arrays: bool = False
    needs_types: bool = False  # since it clears memory whose type may hide such an array
    may_hide_arrays: bool = False  # outside any record, as `new` does at a constant address


class _AmdgcnSteps(Steps):
    def recompiled(
        self,
        source: Source,
        compile_with: Callable[[Sequence[str]], bytes],
        print_with: Callable[[Sequence[str]], contextlib.AbstractContextManager[Iterable[bytes]]],
        ask_worker: Callable[[str, object], Any],
    ) -> bytes | None:
        """Settles what clang has cleared, where its IR does not tell. See `pointer_arrays`."""
        from clcforge.backends.amdgcn import record_layouts
        from clcforge.ir import raw_bitcode

        # Otherwise `-c` would start a worker for every source, and take twice as long.
        if not any(raw_bitcode.may_spell(source.ir, each) for each in ("llvm.memset", "union.")):
            return None
        doubts: Doubts = ask_worker(f"{_HIDDEN_ARRAYS}.doubts", source)
        holders = record_layouts.Holders()
        if doubts.needs_types:
            with print_with(record_layouts.FLAGS) as printed:
                holders = record_layouts.holders(source.name, printed)
        has_arrays = doubts.shows_arrays or holders.exist
        flags = _OWN_MEMSETS * (doubts.has_memsets and has_arrays)
        settled = compile_with(flags) if flags else None
        if doubts.needs_types and (has_arrays or doubts.may_hide_arrays):
            ir = compile_with((*flags, _MARKING_NEW)) if source.is_cpp else settled or source.ir
            ask_worker(f"{_HIDDEN_ARRAYS}.refuse_in_source", (source._replace(ir=ir), holders))
        return settled

    def around_link(self, request: Request) -> contextlib.AbstractContextManager[None]:
        from clcforge.backends.amdgcn import code_object

        return code_object.expected() if request.emit == "bin" else contextlib.nullcontext()


STEPS = _AmdgcnSteps()
