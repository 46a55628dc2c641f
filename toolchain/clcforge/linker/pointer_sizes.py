"""Refusing memory that two inputs share, and in which they give a pointer different sizes.

Each compiler has turned sizes and offsets into numbers, so the two cannot be made to agree.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from clcforge.errors import Error
from clcforge.ir import types
from clcforge.ir.control_flow import postorder
from clcforge.ir.function import Function
from clcforge.ir.instructions import Call, Instruction, base_of, without_casts
from clcforge.ir.module import Module
from clcforge.ir.values import Global, Value
from clcforge.linker.inputs.loader import InputModule
from clcforge.mangling import shown

_PASSING_ON = ("getelementptr", "phi", "select", "freeze", "ret")

# A pointer, or a symbol, or a part of something: a function's parameter or a variable's contents.
Node = Value | tuple[object, ...]


class Side(NamedTuple):
    inputs: Sequence[InputModule]
    spaces: Collection[int]  # those whose pointers have another size on the other side


def check(long: Side, short: Side) -> None:
    longs, shorts = (_external_symbols(each.inputs) for each in (long, short))
    defined = {name for each in (*long.inputs, *short.inputs) for name in each.definitions}
    shared = [name for name in longs if name in shorts and name in defined]
    flows = [_Flow(each) for each in (long, short) if shared]
    if problems := [
        f"{shown(name)} shares memory that holds a pointer, which has 8 bytes in {longs[name]}"
        f" and 4 in {shorts[name]}\n  compile both alike"
        for name in shared
        if any(each.leads_to_pointer(name) for each in flows)
    ]:
        raise Error(*problems)


def _external_symbols(inputs: Sequence[InputModule]) -> dict[str, str]:
    return {s.name: each.name for each in inputs for s in each.module.symbols() if not s.is_local}


class _Flow:
    """Where the pointers of one side go, whatever the order of its instructions."""

    def __init__(self, side: Side) -> None:
        self._pointers = [types.Pointer(space) for space in side.spaces]
        self._edges: dict[Node, list[Node]] = defaultdict(list)
        self._holding: set[Node] = set()  # those that point to memory with such a pointer
        self._crossing: dict[str, list[Node]] = defaultdict(list)
        for module in (each.module for each in side.inputs):
            for variable in module.variables():
                node = _node(module, Global(variable.name))
                self._crossing[variable.name].append(node)
                self._note_type(node, variable.value_type)
            for function in module.functions():
                self._add(module, function.parse_function())

    def leads_to_pointer(self, symbol: str) -> bool:
        reached = postorder(self._crossing[symbol], self._edges.__getitem__)
        return not self._holding.isdisjoint(reached)

    def _note_type(self, pointer: Node, held: types.Type) -> None:
        if any(each in self._pointers for each in held.walk()):
            self._holding.add(pointer)

    def _add(self, module: Module, function: Function) -> None:
        own = _node(module, Global(function.name))
        for position, argument in enumerate(function.arguments):
            self._edges[own, position].append(argument)
        if module[function.name].is_exported:
            self._crossing[function.name] += [e for e in function.arguments if _is_pointer(e)]
        for each in function.instructions():
            for source, result in self._steps(module, own, each):
                self._edges[source].append(result)

    def _steps(self, module: Module, own: Node, found: Instruction) -> Iterator[tuple[Node, Node]]:
        """Gives each way in which the instruction passes a pointer on, and notes what it shows."""
        nodes = [_node(module, each) for each in found.operands]
        pointers = [_node(module, each) for each in found.operands if _is_pointer(each)]
        if isinstance(found, Call):
            yield from ((each, (nodes[0], position)) for position, each in enumerate(nodes[1:]))
            yield (nodes[0], "result"), found
            if found.callee_name and not module.defines(found.callee_name):
                self._crossing[found.callee_name] += [*pointers[1:], *filter(_is_pointer, [found])]
        elif found.opcode in ("load", "store"):
            moved = found if found.opcode == "load" else found.operands[0]
            contents = (_node(module, base_of(found.operands[-1])), "contents")
            self._note_type(nodes[-1], moved.type)
            if _is_pointer(moved) and moved is found:
                yield from ((contents, found), (nodes[-1], found))
            elif _is_pointer(moved):
                yield nodes[0], contents
        elif found.opcode == "alloca":
            self._note_type(found, found.element_type)
        elif found.opcode in _PASSING_ON:
            for each in pointers:
                self._note_type(each, found.element_type)
                yield each, (own, "result") if found.opcode == "ret" else found


def _is_pointer(value: Value) -> bool:
    return isinstance(value.type, types.Pointer)


def _node(module: Module, value: Value) -> Node:
    value = without_casts(value)
    if not isinstance(value, Global):
        return value
    return (module, value.name) if module[value.name].is_local else (value.name,)
