"""The order of a function's blocks, their dominators, and their loops."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from clcforge.ir.function import Function
from clcforge.ir.instructions import Block

Node = TypeVar("Node")


class Loop(NamedTuple):
    header: Block
    latches: list[Block]  # the blocks that jump back to the header
    blocks: list[Block]  # in reverse postorder, with those of inner loops


class ControlFlow:
    """The graph of the blocks that can be reached, as they were when this was made."""

    def __init__(self, function: Function) -> None:
        # Reverse postorder: each block comes after its dominators.
        self.order = postorder([function.entry], lambda block: block.successors)[::-1]
        self._rank = {block: rank for rank, block in enumerate(self.order)}
        self._predecessors = {
            block: [each for each in block.predecessors if each in self._rank]
            for block in self.order
        }

    def immediate_dominators(self) -> dict[Block, Block]:
        """Maps each block but the entry to the last one that every path to it passes."""
        entry, rank = self.order[0], self._rank
        found = {entry: entry}

        def common(left: Block, right: Block) -> Block:
            while left is not right:
                if rank[left] > rank[right]:
                    left = found[left]
                else:
                    right = found[right]
            return left

        changed = True
        while changed:
            changed = False
            for block in self.order[1:]:
                dominator, *others = (p for p in self._predecessors[block] if p in found)
                for other in others:
                    dominator = common(dominator, other)
                changed |= found.get(block) is not dominator
                found[block] = dominator
        del found[entry]
        return found

    def loops(self) -> list[Loop]:
        """Outer loops come first. One with several entries has the earliest as its header."""
        found = []
        for header in self.order:
            first = self._rank[header]
            latches = [each for each in self._predecessors[header] if self._rank[each] >= first]
            inside, queue = {header}, list(latches)
            for block in queue:
                if block not in inside and self._rank[block] > first:
                    inside.add(block)
                    queue += self._predecessors[block]
            if latches:
                found.append(Loop(header, latches, sorted(inside, key=self._rank.__getitem__)))
        return found

    def running_order(self) -> list[Block]:
        """Puts each block after those that lead to it, and a whole loop before what follows it."""
        forward = {
            block: [each for each in block.successors if self._rank[each] > self._rank[block]]
            for block in self.order
        }
        edges = {block: list(targets) for block, targets in forward.items()}
        for loop in self.loops():
            inside = set(loop.blocks)
            exits = [each for block in loop.blocks for each in forward[block] if each not in inside]
            for latch in loop.latches:
                edges[latch] += exits
        return postorder(self.order[:1], edges.__getitem__)[::-1]


def postorder(roots: Iterable[Node], successors: Callable[[Node], Sequence[Node]]) -> list[Node]:
    """Puts each node of any graph after those that it leads to, except along a cycle."""
    finished, seen = [], set[Node]()
    path: list[tuple[Node | None, Iterator[Node]]] = [(None, iter(roots))]
    while path:
        following = next((each for each in path[-1][1] if each not in seen), None)
        if following is not None:
            seen.add(following)
            path.append((following, reversed(successors(following))))
        elif (done := path.pop()[0]) is not None:
            finished.append(done)
    return finished
