"""SPIR-V has no trap, and no way to fail a launch. So a trap prints, and ends its work-item."""

from collections.abc import Collection

from clcforge.backends.spirv.declarations import SPACES
from clcforge.ir import types, values
from clcforge.ir.builder import Builder
from clcforge.ir.function import Variable
from clcforge.ir.instructions import Call
from clcforge.ir.module import Module
from clcforge.mangling import shown

TRAPS = ("llvm.trap", "llvm.ubsantrap")
_MESSAGE = b"a work-item stopped at a trap in %s\n"


def announce(module: Module, library: Collection[str]) -> None:
    """The library's own traps follow the report of a failed assertion."""
    for function in module.edit(f for f in module.users_of(TRAPS) if f.name not in library):
        place = shown(function.name).encode(errors="surrogateescape")
        texts = [_string(module, each) for each in (_MESSAGE, place)]
        signature = types.Signature(types.I32, [texts[0].type], is_variadic=True)
        for trap in function.calls(*TRAPS):
            Builder(function, trap).add(
                Call(values.Global("printf"), signature, texts, "spir_func")
            )


def _string(module: Module, text: bytes) -> values.Global:
    data, name = values.Bytes(text + b"\0"), module.fresh_name("trap.text")
    variable = Variable(name, data.type, data, kind="constant", linkage="private")
    variable.space = SPACES.constant
    module.add(variable)
    return variable.address
