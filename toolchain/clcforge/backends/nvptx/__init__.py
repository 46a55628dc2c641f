"""NVIDIA's GPUs: PTX."""

from clcforge.backends.request import Request
from clcforge.backends.steps import Assembled, Steps


class _WithPtxas(Steps):
    own_outputs = ("cubin",)

    def assembled(self, code: bytes, emit: str, request: Request) -> Assembled:
        if emit not in self.own_outputs:
            return Assembled(code)
        from clcforge.backends.nvptx import cubin

        return cubin.assemble(code, request.cpu, request.opt)


STEPS = _WithPtxas()
