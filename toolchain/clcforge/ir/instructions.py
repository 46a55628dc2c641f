"""Instructions, and the blocks that hold them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from clcforge.ir import types, values
from clcforge.ir.attributes import NO_ATTRIBUTES, Attributes
from clcforge.ir.types import Type
from clcforge.ir.values import Constant, Global, Local, Metadata, Value

BINARY = frozenset({
    "add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor",
    "fadd", "fsub", "fmul", "fdiv", "frem",
})  # fmt: skip
CASTS = frozenset({
    "trunc", "zext", "sext", "fptrunc", "fpext", "uitofp", "sitofp", "fptoui", "fptosi",
    "bitcast", "addrspacecast", "ptrtoint", "ptrtoaddr", "inttoptr",
})  # fmt: skip
TERMINATORS = frozenset({
    "ret", "br", "switch", "indirectbr", "unreachable", "invoke", "callbr", "resume",
})  # fmt: skip
ADDRESS_STEPS = ("getelementptr", "addrspacecast")
FAST_MATH = ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn")

_TYPE_SUFFIXES = re.compile(r"(?:\.(?:(?:nx)?v\d+)?(?:[ifp]\d+|bf16|ppcf128))+$")


def intrinsic_name(symbol: str) -> str:
    """Gives `llvm.sin` for `llvm.sin.v4f32`, and nothing for a symbol that is no intrinsic."""
    return _TYPE_SUFFIXES.sub("", symbol) if symbol.startswith("llvm.") else ""


def base_of(pointer: Value) -> Value:
    """Gives the pointer from which steps and casts lead to this one, such as a variable."""
    while isinstance(pointer, Instruction | values.Expression) and pointer.opcode in ADDRESS_STEPS:
        pointer = pointer.operands[0]
    return pointer


def without_casts(pointer: Value) -> Value:
    """Gives the same address in the space where it began."""
    while (
        isinstance(pointer, Instruction | values.Expression) and pointer.opcode == "addrspacecast"
    ):
        pointer = pointer.operands[0]
    return pointer


def start_and_offset(pointer: Value) -> tuple[Value, int]:
    """Takes off the constant steps in bytes or in words, and gives their sum in bytes."""
    offset = 0
    while (
        isinstance(pointer, Instruction | values.Expression) and pointer.opcode == "getelementptr"
    ):
        step = values.uniform_integer(pointer.operands[-1])
        if step is None or pointer.element_type not in (types.I8, types.I64):
            break
        offset += step * pointer.element_type.integer_bits // 8
        pointer = pointer.operands[0]
    return pointer, offset


class Instruction(Local):
    """Its operands are in the order in which IR writes them, blocks included.

    So a `phi` has each value and then its block, and a `switch` its condition, its default, and
    then each case's value and block.
    """

    __slots__ = (
        "_operands", "alignment", "block", "element_type", "flags", "indices", "metadata", "next",
        "opcode", "orderings", "previous", "records", "scope",
    )  # fmt: skip

    def __init__(
        self,
        opcode: str,
        type_: Type,
        operands: Iterable[Value] = (),
        flags: tuple[str, ...] = (),
        *,
        element_type: Type = types.VOID,
        indices: tuple[int, ...] = (),
        alignment: int | None = None,
    ) -> None:
        super().__init__(type_)
        self.opcode = opcode
        # Such as `nsw` and `volatile`, with `fast` spelled out. A comparison's predicate and the
        # operation of an `atomicrmw` come last. A `landingpad` lists its kinds of clause.
        self.flags = flags
        self.element_type = element_type  # of an `alloca` or a `getelementptr`
        self.indices = indices  # of an `extractvalue` or an `insertvalue`
        self.alignment = alignment
        self.orderings: tuple[str, ...] = ()  # none unless it is atomic; two for a `cmpxchg`
        self.scope = ""  # of an atomic instruction; empty for the whole system
        self.metadata: dict[str, Metadata] = {}
        self.records: tuple[Instruction, ...] = ()  # the debug records that stand before it
        self.block: Block | None = None
        self.previous: Instruction | None = None
        self.next: Instruction | None = None
        self._operands: tuple[Value, ...] = ()
        self.operands = operands

    @property
    def operands(self) -> tuple[Value, ...]:
        return self._operands

    @operands.setter
    def operands(self, new: Iterable[Value]) -> None:
        old, self._operands = self._operands, tuple(new)
        for each in old:
            if isinstance(each, Local):
                each.users.pop(self, None)
        for each in self._operands:
            if isinstance(each, Local):
                each.users[self] = None

    def set_operand(self, position: int, value: Value) -> None:
        operands = list(self._operands)
        operands[position] = value
        self.operands = operands

    def map_constants(self, change: Callable[[Constant], Constant]) -> None:
        """Applies `change` to every constant within its operands."""
        self.operands = [o.mapped(change) if isinstance(o, Constant) else o for o in self._operands]

    @property
    def is_record(self) -> bool:
        return self.opcode.startswith("#")

    @property
    def predicate(self) -> str:
        return self.flags[-1]

    @property
    def callee_name(self) -> str:
        """Gives the function that it calls directly, if it does."""
        return ""

    @property
    def intrinsic(self) -> str:
        return intrinsic_name(self.callee_name)

    @property
    def incoming(self) -> list[tuple[Value, "Block"]]:
        """Gives a `phi`'s values, each with the block from which it comes."""
        blocks = (each for each in self._operands[1::2] if isinstance(each, Block))
        return list(zip(self._operands[::2], blocks, strict=True))

    @incoming.setter
    def incoming(self, pairs: Iterable[tuple[Value, "Block"]]) -> None:
        self.operands = [each for pair in pairs for each in pair]

    def erase(self) -> None:
        """Whatever still uses it gets poison."""
        if self.next and self.records:
            self.next.records = (*self.records, *self.next.records)
        self.replace_uses(values.poison(self.type))
        self.operands = ()
        if self.block:
            self.block.remove(self)


class Call(Instruction):
    """A `call`, an `invoke` or a `callbr`.

    Its operands are the callee, the arguments, those of its bundles, and the blocks that follow.
    """

    __slots__ = (
        "argument_attributes", "attributes", "bundles", "convention", "result_attributes",
        "signature", "tail",
    )  # fmt: skip

    def __init__(
        self,
        callee: Value,
        signature: types.Signature,
        arguments: Sequence[Value],
        convention: str = "",
        argument_attributes: Sequence[Attributes] | None = None,
    ) -> None:
        super().__init__("call", signature.result, [callee, *arguments])
        self.signature = signature
        self.convention = convention
        self.argument_attributes = tuple(argument_attributes or [NO_ATTRIBUTES] * len(arguments))
        self.result_attributes = self.attributes = NO_ATTRIBUTES
        self.tail = ""  # or "tail", "musttail", "notail"
        self.bundles: tuple[tuple[str, int], ...] = ()  # each one's tag and count of operands

    @property
    def callee(self) -> Value:
        return self.operands[0]

    @property
    def callee_name(self) -> str:
        return self.callee.name if isinstance(self.callee, Global) else ""

    @property
    def arguments(self) -> tuple[Value, ...]:
        return self.operands[1 : 1 + len(self.argument_attributes)]

    def set_arguments(self, arguments: Sequence[Value], attributes: Sequence[Attributes]) -> None:
        self.operands = [self.callee, *arguments, *self.operands[1 + len(self.arguments) :]]
        self.argument_attributes = tuple(attributes)


class Block(Local):
    """A linked list, so that inserting is cheap. Iteration sees it as it was at the start."""

    __slots__ = ("first", "last")

    def __init__(self, name: str = "") -> None:
        super().__init__(types.LABEL, name)
        self.first: Instruction | None = None
        self.last: Instruction | None = None

    def __iter__(self) -> Iterator[Instruction]:
        found, each = [], self.first
        while each:
            found.append(each)
            each = each.next
        return iter(found)

    def insert(self, new: Instruction, before: Instruction | None = None) -> None:
        """Inserts at the end, unless `before` is given."""
        new.block, new.next = self, before
        new.previous = before.previous if before else self.last
        self._link(new.previous, new)
        self._link(new, before)

    def remove(self, old: Instruction) -> None:
        """Take an instruction out, to insert it elsewhere."""
        self._link(old.previous, old.next)
        old.block = old.previous = old.next = None

    def _link(self, earlier: Instruction | None, later: Instruction | None) -> None:
        if earlier:
            earlier.next = later
        else:
            self.first = later
        if later:
            later.previous = earlier
        else:
            self.last = earlier

    @property
    def terminator(self) -> Instruction:
        assert self.last is not None and self.last.opcode in TERMINATORS
        return self.last

    @property
    def phis(self) -> list[Instruction]:
        found, each = [], self.first
        while each and each.opcode == "phi":
            found.append(each)
            each = each.next
        return found

    @property
    def successors(self) -> list["Block"]:
        """Gives a block for each edge, so a block may come twice."""
        return [each for each in self.terminator.operands if isinstance(each, Block)]

    @property
    def predecessors(self) -> list["Block"]:
        return [user.block for user in self.users if user.block and user.opcode in TERMINATORS]

    def redirect(self, old: "Block", new: "Block") -> None:
        """Jump to `new` wherever it jumped to `old`. The caller mends the `phi`s."""
        jump = self.terminator
        jump.operands = [new if each is old else each for each in jump.operands]
