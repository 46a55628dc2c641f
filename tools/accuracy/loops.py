"""A math builtin in the harness's loop."""

from tools.accuracy.functions import Function
from tools.accuracy.native import vector_unit
from tools.harness import Calls, Loop, Runner


def host_width(function: Function) -> int:
    return vector_unit().bits // max(function.form.bits, 32)


def loop(function: Function, width: int) -> Loop:
    name = f"loop_{function.form.name}{width}"
    return Loop.calling(name, function.callee, function.signature(width))


def on_host(function: Function, width: int | None = None, math: str | None = None) -> Runner:
    chosen = loop(function, width or host_width(function))
    return Runner(Calls([chosen], [f"--math={math}"] if math else []).code, chosen)
