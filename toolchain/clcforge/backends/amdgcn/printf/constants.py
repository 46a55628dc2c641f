"""Finding the constant strings that a pointer stands for."""

from clcforge.ir import types, values
from clcforge.ir.instructions import Instruction
from clcforge.ir.module import Module
from clcforge.ir.values import Constant, Value

_CASTS = ("addrspacecast", "bitcast")


def text_at(module: Module, pointer: Value) -> bytes | None:
    """Reads up to the terminator, or to the end of an array that has none."""
    offset = 0
    while isinstance(pointer, Instruction | values.Expression):
        step = 0 if pointer.opcode in _CASTS else _byte_offset(pointer)
        if step is None:
            return None
        pointer, offset = pointer.operands[0], offset + step
    if not isinstance(pointer, values.Global) or module[pointer.name].is_function:
        return None
    variable = module[pointer.name].parse_variable()
    if variable.kind != "constant" or "externally_initialized" in variable.words_after_space:
        return None
    if variable.initialiser == values.zero(variable.value_type):
        return b""
    if not isinstance(variable.initialiser, values.Bytes):
        return None
    return variable.initialiser.data[offset:].partition(b"\0")[0]


def _byte_offset(step: Instruction | values.Expression) -> int | None:
    if step.opcode != "getelementptr":
        return None
    *outer, last = (
        values.uniform_integer(each) for each in (values.zero(types.I32), *step.operands[1:])
    )
    innermost = step.element_type.parts if len(outer) == 2 else (step.element_type,)
    counts_bytes = len(outer) <= 2 and innermost == (types.I8,)
    return last if set(outer) == {0} and (counts_bytes or last == 0) else None


def choices(module: Module, pointer: Value) -> dict[Constant, bytes]:
    """Finds each string that the value can be, by its address. Empty unless all are constant."""
    found, queue = {}, [pointer]
    for each in queue:
        if isinstance(each, Instruction) and each.opcode in (*_CASTS, "select", "phi"):
            sources = (
                operand for operand in each.operands if isinstance(operand.type, types.Pointer)
            )
            queue += [source for source in sources if source not in queue]
        elif isinstance(each, Constant) and (text := text_at(module, each)) is not None:
            found[each] = text
        else:
            return {}
    return found
