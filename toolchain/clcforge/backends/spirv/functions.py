"""Writing one function: its parameters, its blocks, and its calls."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clcforge.backends.spirv import arithmetic, assembly, atomics, calls, memory
from clcforge.backends.spirv.assembly import Operand, Unsupported, number
from clcforge.backends.spirv.declarations import GENERIC, Declarations, Result
from clcforge.backends.spirv.emitter import NOTHING, Body, Operations
from clcforge.backends.spirv.traps import TRAPS
from clcforge.ir import debug_info, types, values
from clcforge.ir.control_flow import ControlFlow
from clcforge.ir.function import Function
from clcforge.ir.instructions import Block, Call, Instruction
from clcforge.ir.module import Module
from clcforge.ir.types import Type
from clcforge.ir.values import Argument, Value
from clcforge.mangling import shown

OPERATIONS: Operations = {**arithmetic.OPERATIONS, **memory.OPERATIONS, **atomics.OPERATIONS}
_ATTRIBUTES = {
    **{"zeroext": "Zext", "signext": "Sext", "byval": "ByVal", "sret": "Sret"},
    **{"noalias": "NoAlias", "readonly": "NoWrite"},
}
_CONTROLS = {"alwaysinline": "Inline", "noinline": "DontInline"}
_MAX_PARAMETERS, _MAX_CASES = 255, 16383


class Callee(NamedTuple):
    id: int
    signature: types.Signature
    pointees: Sequence[Type]


class FunctionWriter(Body):
    def __init__(
        self,
        declarations: Declarations,
        module: Module,
        function: Function,
        callees: Mapping[str, Callee],
    ) -> None:
        own = {"call": FunctionWriter._call, "phi": FunctionWriter._phi}
        super().__init__(declarations, {**OPERATIONS, **own})
        self._module, self._function, self._callees = module, function, callees
        self._blocks = ControlFlow(function).order
        self._labels = {block: self.assembly.new_id() for block in self._blocks}
        phis = [phi for block in self._blocks for phi in block.phis]
        self._incoming = {phi: {block: value for value, block in phi.incoming} for phi in phis}
        self._phi_operands: dict[Instruction, list[Operand]] = {phi: [] for phi in phis}
        self._spaces = _known_spaces(self._blocks) if any(p.type == GENERIC for p in phis) else {}
        self._place: tuple[int, values.Metadata | None] = (0, None)
        self._named: set[int] = set()

    def write_as(self, own: Callee) -> None:
        function, out, declared = self._function, self.assembly, self.declarations
        if function.is_variadic:
            raise Unsupported("is variadic, which no function of SPIR-V is")
        assembly.check_count(len(function.arguments), _MAX_PARAMETERS, "parameters")
        result = declared.value_type(function.result)
        parameters = map(declared.value_type, own.signature.parameters, own.pointees)
        signature = declared.once("TypeFunction", [result, *parameters])
        controls = (word for name, word in _CONTROLS.items() if name in function.attributes)
        control = out.enumerant("FunctionControl", *controls)
        self.lines.append(out.line("Function", [control, signature], result, own.id))
        for argument, pointee in zip(function.arguments, own.pointees, strict=True):
            self._parameter(argument, pointee)
        after_label = len(self.lines) + 1
        for block in self._blocks:
            self._block(block)
        self.do("FunctionEnd")
        out.functions += [*self.lines[:after_label], *self.variables, *self.lines[after_label:]]

    def _parameter(self, argument: Argument, pointee: Type) -> None:
        found = self.results[argument] = self.op(
            "FunctionParameter", argument.type, pointee=pointee
        )
        for name, word in _ATTRIBUTES.items():
            if name in argument.attributes and argument.type != types.I1:
                attribute = self.assembly.enumerant("FunctionParameterAttribute", word)
                self.assembly.decorate(found.id, "FuncParamAttr", attribute)
        if alignment := argument.attributes.alignment:
            self.assembly.decorate(found.id, "Alignment", number(alignment))
        self._name(argument, argument.name)

    def _name(self, value: Value, name: str) -> None:
        if name and (found := self.results.get(value)) and found.id not in self._named:
            self._named.add(found.id)
            self.assembly.name(found.id, name)

    def _block(self, block: Block) -> None:
        self.start(self._labels[block])
        for each in block:
            for record in each.records:
                self._name(record.operands[0], debug_info.variable_name(self._module, record))
            if each.metadata and each.opcode != "phi":
                self._locate(each.metadata.get("dbg"))
            if each.next:
                self.results[each] = self.evaluate(each)
            else:
                self._leave(block, each)

    def _locate(self, node: values.Metadata | None) -> None:
        """A line holds until the next, or the end of its block."""
        if node and (self.label, node) != self._place:
            self._place = (self.label, node)
            if found := debug_info.location(self._module, node):
                file = self.declarations.file(found.file)
                self.do("Line", file, number(found.line), number(found.column))

    def _phi(self, phi: Instruction) -> Result:
        """Each block that leads here adds its operands."""
        return self.write("Phi", self._spaces.get(phi, phi.type), self._phi_operands[phi], types.I8)

    def _leave(self, block: Block, last: Instruction) -> None:
        targets = list(dict.fromkeys(block.successors))
        for phi in (phi for target in targets for phi in target.phis):
            value = self._incoming[phi][block]
            if isinstance(phi.type, types.Pointer):
                value = self.pointer(value, types.I8, self._spaces.get(phi, phi.type))
            self._phi_operands[phi] += self.ids([value, self.label])
        if last.opcode == "ret":
            self.do("ReturnValue" if last.operands else "Return", *last.operands)
        elif last.opcode == "unreachable":
            self.do("Unreachable")
        elif last.opcode not in ("br", "switch"):
            self.evaluate(last)
        elif len(targets) == 1:
            self.do("Branch", self._labels[targets[0]])
        elif last.opcode == "br":
            self.do("BranchConditional", last.operands[0], *map(self._labels.__getitem__, targets))
        else:
            self._switch(last, [self._labels[each] for each in block.successors])

    def _switch(self, switch: Instruction, labels: list[int]) -> None:
        assembly.check_count(len(labels) - 1, _MAX_CASES, "cases in a 'switch'")
        chooser = switch.operands[0]
        bits = max(chooser.type.integer_bits, 32)
        cases: list[Operand] = []
        for case, label in zip(switch.operands[2::2], labels[1:], strict=True):
            assert isinstance(case, values.Integer)
            cases += [number(case.unsigned, bits), label]
        self.do("Switch", self.resize(chooser, types.Integer(bits)), labels[0], *cases)

    def _call(self, call: Call) -> Result:
        name = call.callee_name
        if callee := self._callees.get(name):
            if callee.signature != call.signature:
                raise Unsupported(f"calls {shown(name)} as '{call.signature}', which it is not")
            arguments = (
                self.pointer(each, pointee, each.type) if pointee != types.I8 else each
                for each, pointee in zip(call.arguments, callee.pointees, strict=True)
            )
            return self.op("FunctionCall", call.type, callee.id, *arguments)
        if rule := calls.rule(name):
            return rule(self, call)
        if name in TRAPS:
            return self._trap()
        if isinstance(call.callee, values.Opaque):
            self.result(call.callee)
        called = shown(name) if name else "through a pointer"
        raise Unsupported(f"calls {called}, for which SPIR-V has no instruction")

    def _trap(self) -> Result:
        """SPIR-V has no trap. It has been inlined into its kernel, so this ends the work-item."""
        result = self._function.result
        returned = [] if result == types.VOID else [values.zero(result)]
        self.do("ReturnValue" if returned else "Return", *returned)
        self.start(self.assembly.new_id())
        return NOTHING


def _known_spaces(blocks: Sequence[Block]) -> dict[Value, Type]:
    """Maps each generic pointer to the one space from which it can have been cast, or else to
    generic.
    """
    found: dict[Value, Type] = {}

    def spaces(value: Value, *, is_new: bool = False) -> set[Type]:
        """A space that is not known yet is None."""
        if value.type != GENERIC or not isinstance(value, Instruction | values.Expression):
            return {value.type}
        if isinstance(value, Instruction) and not is_new:
            return {found[value]} if value in found else set()
        sources = {"addrspacecast": slice(1), "getelementptr": slice(1), "select": slice(1, 3)}
        chosen = slice(0, None, 2) if value.opcode == "phi" else sources.get(value.opcode)
        return set[Type]().union(*map(spaces, value.operands[chosen])) if chosen else {GENERIC}

    pointers = [each for block in blocks for each in block if each.type == GENERIC]
    changed = True
    while changed:
        changed = False
        for each in pointers:
            first, *others = spaces(each, is_new=True)
            space = GENERIC if others else first
            changed |= found.get(each) != space
            found[each] = space
    return found
