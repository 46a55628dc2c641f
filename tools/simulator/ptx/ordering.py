"""Orders a function's blocks so that threads which have parted meet again as early as they can.

The engine runs the earliest instruction first. So a block must follow all that can lead to it,
and a loop must stay in one piece. Threads that go round a loop again first wait at its end.
"""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import networkx

from tools.simulator.ptx.syntax import Label, Statement


class _EndOfLoop(NamedTuple):
    header: int


def ordered(body: Sequence[Statement | Label]) -> list[Statement]:
    """This also gives each label its position."""
    blocks = _blocks(body)
    labels = list(blocks)
    numbers = {label: n for n, label in enumerate(labels)}
    graph: networkx.DiGraph[int] = networkx.DiGraph()
    graph.add_nodes_from(numbers.values())
    for label, statements in blocks.items():
        graph.add_edges_from((numbers[label], numbers[to]) for s in statements for to in targets(s))
    code: list[Statement] = []
    for each in _in_order(graph.subgraph({0, *networkx.descendants(graph, 0)})):
        if isinstance(each, _EndOfLoop):
            labels[each.header].end_of_loop = len(code)
            code.append(_jump(labels[each.header]))
        else:
            labels[each].position = len(code)
            code += blocks[labels[each]]
    return code


def targets(statement: Statement) -> list[Label]:
    if statement.opcode not in ("bra", "brx"):
        return []
    label = statement.operands[-1]
    assert isinstance(label, Label), statement.text
    listed = label.targets.operands if label.targets else [label]
    return [each for each in listed if isinstance(each, Label)]


def _blocks(body: Sequence[Statement | Label]) -> dict[Label, list[Statement]]:
    """None falls through to the next, so that they can be moved."""
    current: list[Statement] = []
    blocks = {Label(): current}

    def start(label: Label) -> list[Statement]:
        last = current[-1] if current else None
        if not last or last.guard or last.opcode not in ("bra", "brx", "ret", "exit", "trap"):
            current.append(_jump(label))
        return blocks.setdefault(label, [])

    for each in body:
        if isinstance(each, Label):
            current = start(each)
        else:
            current.append(each)
            if each.guard and targets(each):
                current = start(Label())
    current.append(Statement("ret", ChainMap()))
    return blocks


def _jump(label: Label) -> Statement:
    return Statement("bra onward", ChainMap({"onward": label}))


def _in_order(graph: "networkx.DiGraph[int]") -> Iterator[int | _EndOfLoop]:
    parts = networkx.condensation(graph)
    members = networkx.get_node_attributes(parts, "members")
    for part in networkx.lexicographical_topological_sort(parts, key=lambda n: min(members[n])):
        inner = graph.subgraph(members[part]).copy() if _is_loop(graph, members[part]) else None
        if inner is None:
            yield from members[part]
            continue
        header = min(n for n in inner if graph.in_degree(n) > inner.in_degree(n))
        inner.remove_edges_from(list(inner.in_edges(header)))
        yield from _in_order(inner)
        yield _EndOfLoop(header)


def _is_loop(graph: "networkx.DiGraph[int]", blocks: set[int]) -> bool:
    return len(blocks) > 1 or any(graph.has_edge(each, each) for each in blocks)
