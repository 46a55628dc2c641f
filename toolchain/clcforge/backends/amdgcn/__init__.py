"""AMD's GPUs: code objects for the ROCm runtime."""

import contextlib

from clcforge.backends.request import Request
from clcforge.backends.steps import Steps


class _WithLld(Steps):
    def around_link(self, request: Request) -> contextlib.AbstractContextManager[None]:
        from clcforge.backends.amdgcn import code_object

        return code_object.expected() if request.emit == "bin" else contextlib.nullcontext()


STEPS = _WithLld()
