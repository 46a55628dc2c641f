"""Keeping all the bytes of a union that a function takes or returns, on a GPU.

clang gives a union the type of one member, and passes it as a value of that type. Such a value has
no padding, though another member may keep data there. Nor does a signature always show the union.
So in a program that has such a union, every struct that is passed gets members for its padding.
"""

import functools
from collections.abc import Collection, Iterable, Iterator

from clcforge.ir import llvm, types, values
from clcforge.ir.attributes import NO_ATTRIBUTES, Attributes
from clcforge.ir.builder import Builder
from clcforge.ir.function import Function
from clcforge.ir.instructions import Call, Instruction, without_casts
from clcforge.ir.module import Module
from clcforge.ir.symbols import Symbol
from clcforge.ir.types import Type
from clcforge.ir.values import Argument, Constant, Global, Local, Value

_WIDEST_FILLING = 8


def padded_members(module: Module) -> set[Type]:
    """Gives the types that stand for its unions, where those have padding."""
    filled = _Filled(module, unions := module.unions())
    return {e.members[0] for e in unions if e.members and filled(e.members[0]) != e.members[0]}


def keep(
    module: Module,
    bare: Collection[Type],
    library: Collection[str],
    private_space: int,
    *,
    is_final: bool,
) -> list[str]:
    """Unless the module `is_final`, other modules may call it, and its symbols keep their types.

    Then it gives the functions that pass a value without its padding. A later link can mend them
    only if they stay unoptimised, so all but variadic ones do nothing else.
    """
    functions = (e for e in module.symbols() if e.is_function and e.name not in library)
    own = {e.name: _passed(e) for e in functions if not (e.is_kernel or e.is_intrinsic)}
    filled = _Filled(module, [e for passed in own.values() for e in passed if e.is_aggregate])
    passing = _Passing(filled, bare, private_space)
    changed = [name for name, passed in own.items() if any(map(passing.changes, passed))]
    left = []
    if not is_final:
        defined = list(filter(module.defines, changed))
        fixed = [name for name in defined if not module[name].signature.is_variadic]
        changed = _behind_wrappers(module, fixed)
        left = list(filter(module.defines, defined))
    # A variable argument has its place whichever type it has.
    variadic = (n for n in own if module.defines(n) and module[n].signature.is_variadic)
    callees = {*changed, *(n for n in variadic if not any(map(passing.changes, own[n])))}

    def is_indirect(call: Call) -> bool:
        callee = module.get(call.callee_name) if call.callee_name else None
        is_assembly = isinstance(call.callee, values.Opaque)
        return not (is_assembly or (callee and callee.is_function))

    users = (each for each in module.functions() if each.name not in library)
    chosen = {each.name for each in (*users, *module.users_of(callees))} | callees
    for function in module.edit(e for e in module.symbols() if e.name in chosen):
        if function.name in callees:
            passing.receive_parameters(function)
        for call in function.calls():
            if call.callee_name in callees or (is_final and is_indirect(call)):
                passing.rewrite_call(function, call)
            elif (call.callee_name in own or is_indirect(call)) and passing.would_rewrite(call):
                left.append(_through_stub(module, function, call, passing))
        if function.name in callees:
            passing.send_result(function)
    return left


def _passed(function: Symbol) -> list[Type]:
    header = function.parse_function(with_body=False)
    return [header.result, *(e.attributes.types.get("byval", e.type) for e in header.arguments)]


def _behind_wrappers(module: Module, names: Iterable[str]) -> list[str]:
    """Moves each body to a new function for the module's own calls, and gives the new names."""
    moved = {name: module.fresh_name(f"{name}.whole") for name in names}
    settled = {name for name in moved if module[name].linkage not in ("weak", "linkonce")}
    for function in module.edit(module.users_of(settled)):
        for call in (each for each in function.calls() if each.callee_name in settled):
            call.set_operand(0, Global(moved[call.callee_name]))
    for name, new in moved.items():
        inner, wrapper = module.function(name), module[name].parse_function(with_body=False)
        inner.name, inner.linkage = new, "internal"
        inner.words_before_type = inner.words_after_attributes = ()
        module.add(inner)
        wrapper.metadata = []
        builder, attributes = Builder.at_start(wrapper), [e.attributes for e in wrapper.arguments]
        builder.return_(
            builder.call(inner.result, new, wrapper.arguments, inner.convention, attributes)
        )
        module.add(wrapper)
    used = {name for each in module.symbols() for name in each.references}
    used.update(module.symbols_in_metadata())
    for name in (each for each in moved if module[each].is_discardable and each not in used):
        module.remove(name)
    return list(moved.values())


def _through_stub(module: Module, caller: Function, call: Call, passing: "_Passing") -> str:
    """Leaves the call to a new function that takes filled types, and gives that one's name."""
    given, attributes = call.arguments, call.argument_attributes
    if not call.callee_name:
        given, attributes = (*given, call.callee), (*attributes, NO_ATTRIBUTES)
    stub = Function(
        module.fresh_name(f"{caller.name}.call"),
        call.type,
        (each.type for each in given),
        linkage="internal",
        attributes=caller.attributes.for_a_helper(),
    )
    for argument, own in zip(stub.arguments, attributes, strict=True):
        argument.attributes = own
    callee = call.callee if call.callee_name else stub.arguments[-1]
    arguments = stub.arguments[: len(call.arguments)]
    inner = Call(callee, call.signature, arguments, call.convention, call.argument_attributes)
    inner.result_attributes = stub.result_attributes = call.result_attributes
    builder = Builder.at_start(stub)
    builder.return_(builder.add(inner))
    call.set_operand(0, Global(stub.name))
    call.set_arguments(given, attributes)
    call.signature, call.convention = stub.signature, ""
    passing.rewrite_call(caller, call)
    passing.receive_parameters(stub)
    passing.send_result(stub)
    module.add(stub)
    return stub.name


class _Filled:
    """Gives the type of the same size and alignment that has no padding.

    Each member of a struct keeps its position, joined with the padding that follows it.
    """

    def __init__(self, module: Module, known: Collection[Type]) -> None:
        self._module, self._layouts = module, llvm.layouts(module, known)
        self._cached = functools.cache(self._filled)

    def __call__(self, type_: Type) -> Type:
        return self._cached(type_)

    def _filled(self, type_: Type) -> Type:
        if type_ not in self._layouts:
            self._layouts |= llvm.layouts(self._module, [type_])
        size, _, offsets = self._layouts[type_]
        if isinstance(type_, types.Array):
            return types.Array(self(type_.element), type_.count)
        if isinstance(type_, types.Struct):
            groups = list(map(self._group, type_.members, offsets, [*offsets[1:], size]))
            if groups == list(type_.members):
                return type_
            return types.Struct([*groups, types.Array(type_, 0)], is_packed=type_.is_packed)
        if type_.integer_bits % 8:
            return type_
        if type_.lanes:
            return types.Vector(type_.scalar, size // self._layouts[type_.scalar].size)
        return types.Integer(8 * size) if type_.integer_bits else type_

    def _group(self, member: Type, start: int, end: int) -> Type:
        padding = list(_words(start + self._layouts[member].size, end))
        return types.Struct([self(member), *padding], is_packed=True) if padding else self(member)


def _words(start: int, end: int) -> Iterator[Type]:
    while start < end:
        size = min(start & -start, _WIDEST_FILLING, 1 << (end - start).bit_length() - 1)
        yield types.Integer(8 * size)
        start += size


class _Passing:
    """Passes values as their filled types, straight from and to the memory that holds them."""

    def __init__(self, filled: _Filled, bare: Collection[Type], private_space: int) -> None:
        self._filled, self._private_space = filled, private_space
        # For amdgcn a union's member is passed bare. A vector of 3 then lacks the last lane.
        self._bare = bare

    def _type(self, old: Type) -> Type:
        return self._filled(old) if old.is_aggregate or old in self._bare else old

    def changes(self, type_: Type) -> bool:
        return self._type(type_) != type_

    def would_rewrite(self, call: Call) -> bool:
        given = zip(call.argument_attributes, call.arguments, strict=True)
        passed = (attributes.types.get("byval", each.type) for attributes, each in given)
        return any(map(self.changes, (call.type, *passed)))

    def _attributes(self, old: Attributes, type_: Type) -> Attributes:
        if copied := old.types.get("byval"):
            return old.with_type("byval", self._type(copied))
        return NO_ATTRIBUTES if self.changes(type_) else old

    def receive_parameters(self, function: Function) -> None:
        for position, old in enumerate(function.arguments):
            old.attributes = self._attributes(old.attributes, old.type)
            if self.changes(old.type):
                new = function.arguments[position] = Argument(self._type(old.type), old.name)
                self._receive(function, old, new)

    def send_result(self, function: Function) -> None:
        function.result_attributes = self._attributes(function.result_attributes, function.result)
        function.result = self._type(function.result)
        for leaving in (each for each in function.instructions() if each.opcode == "ret"):
            leaving.operands = [self._sent(function, each, leaving) for each in leaving.operands]

    def rewrite_call(self, function: Function, call: Call) -> None:
        given = zip(call.argument_attributes, call.arguments, strict=True)
        attributes = [self._attributes(each, argument.type) for each, argument in given]
        call.set_arguments(
            [self._sent(function, each, call) for each in call.arguments], attributes
        )
        result, *parameters = map(self._type, call.signature.parts)
        call.signature = types.Signature(result, parameters, is_variadic=call.signature.is_variadic)
        if result != call.type:
            call.replace_uses(old := Local(call.type))
            call.type, call.result_attributes, call.tail = result, NO_ATTRIBUTES, ""
            self._receive(function, old, call)

    def _sent(self, function: Function, value: Value, user: Instruction) -> Value:
        if not self.changes(value.type):
            return value
        new = self._type(value.type)
        # A load that the source asks for has a tag, and may be of three lanes that nothing follows.
        if isinstance(value, Instruction) and value.opcode == "load" and not _has_tag(value):
            return Builder(function, value).load(new, value.operands[0], value.alignment)
        return self._converted(Builder(function, user), value, new)

    def _receive(self, function: Function, old: Local, new: Local) -> None:
        """Stores the padding too wherever `old` is stored, whole or by members."""
        for store, position in _stores_of_members(old):
            store.set_operand(0, Builder(function, store).member(new, position))
        for user in list(old.users):
            if user.opcode == "store" and (old.type.is_aggregate or _starts_struct(user)):
                user.set_operand(0, new)
            elif user.opcode == "extractvalue" and not user.users:
                user.erase()
        if old.users:
            later = new.next if isinstance(new, Instruction) else None
            builder = Builder(function, later) if later else Builder.at_start(function)
            old.replace_uses(self._converted(builder, new, old.type))

    def _converted(self, builder: Builder, value: Value, type_: Type) -> Value:
        """Goes through a variable, which a later link takes for a union."""
        union = types.Struct([value.type])
        variable = Builder.at_start(builder.function).variable(union, self._private_space)
        builder.store(value, variable)
        return builder.load(type_, variable)


def _has_tag(access: Instruction) -> bool:
    return "tbaa" in access.metadata


def _starts_struct(store: Instruction) -> bool:
    stored, place = store.operands[0], without_casts(store.operands[1])
    if not (isinstance(place, Instruction) and isinstance(place.element_type, types.Struct)):
        return False
    is_first = all(values.uniform_integer(each) == 0 for each in place.operands[1:])
    return is_first and place.element_type.members[:1] == (stored.type,)


def _stores_of_members(struct: Local) -> list[tuple[Instruction, int]]:
    """Finds where a member goes to its place in a struct of the same type, and its position."""
    members = (e for e in struct.users if e.opcode == "extractvalue" and len(e.indices) == 1)
    uses = ((use, each.indices[0]) for each in members for use in each.users)
    found, folded = [], []
    for use, position in uses:
        if use.opcode != "store" or _has_tag(use):
            continue
        place = use.operands[1]
        if isinstance(place, Instruction | values.Expression) and place.element_type == struct.type:
            if list(map(values.uniform_integer, place.operands[1:])) == [0, position]:
                found.append((use, position))
        elif position == 0 and isinstance(place, Constant):
            folded.append((use, 0))
    # A constant has no step to the first member, so only the others show that it is such a struct.
    return found + folded if found or len(struct.type.parts) == 1 else found
