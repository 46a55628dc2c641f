"""Variables as bytes and addresses, so that LLVM's printer has no layout to get wrong.

That printer leaves out the padding of vectors and odd integers, gives every address eight bytes,
and drops an expression that it does not know. It is trusted only with a row of plain numbers, and
with bytes between whole addresses.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from clcforge.backends.nvptx.contents import Contents, Evaluator, Inexpressible
from clcforge.errors import Error
from clcforge.ir import types, values
from clcforge.ir.function import Variable
from clcforge.ir.llvm import tables
from clcforge.ir.module import Module
from clcforge.ir.symbols import Symbol
from clcforge.ir.values import Constant
from clcforge.mangling import shown

_WHOLE = 64  # the bits of an address
_ASSUMED_ALIGNMENT = 16  # what the optimiser may take for a variable that states none
_MANY_ZEROS = re.compile(rb"((?<!\0)\0{256,})")


def for_any_printer(module: Module, symbols: Sequence[Symbol]) -> None:
    """Lays out the initialisers of IR that another compiler may finish."""
    for variable, contents in _lay_out(module, symbols):
        for each in contents.addresses.values():
            if each.bits != _WHOLE:
                raise Error(
                    f"the initialiser of {shown(variable.name)} holds {each.bits} bits of an"
                    " address, for which LLVM writes wrong PTX\n"
                    "  have clcforge write the PTX, from the inputs or from what -r makes of them"
                )


def for_our_printer(module: Module, symbols: Sequence[Symbol]) -> dict[str, Contents]:
    """Gives the variables that `write_own` must finish.

    LLVM cannot print a part of an address or a negative offset. In the place of such a variable
    it gets a list of the symbols, which it then names and declares in the right order.
    """
    own: dict[str, Contents] = {}
    renamed: dict[str, str] = {}
    for variable, contents in _lay_out(module, symbols):
        addresses = contents.addresses.values()
        if all(each.bits == _WHOLE and each.offset >= 0 for each in addresses):
            continue
        room = values.zero(types.Array(types.I64, len(contents.data) // 8 + 1))
        listed = (values.Expression("ptrtoint", types.I64, [each.base]) for each in addresses)
        _initialise(variable, [*listed, room])
        variable.words_after_space = ("externally_initialized",)  # so that no load is folded
        module.add(variable)
        if module[variable.name].is_local:  # LLVM would change a name that PTX cannot spell
            module.set_linkage(variable.name, "internal")  # and may drop a private variable
            renamed[variable.name] = f"__initialised${len(renamed)}"
        own[renamed.get(variable.name, variable.name)] = contents
    module.rename(renamed)
    return own


def write_own(ptx: bytes, own: Mapping[str, Contents]) -> bytes:
    for name, contents in own.items():
        found = re.search(rb"\.u64 %s\[\d+\] = \{(.*)\};" % re.escape(name).encode(), ptx)
        assert found, name
        listed, symbols = list(map(str, contents.data)), found[1].decode().split(", ")
        for (at, address), symbol in zip(contents.addresses.items(), symbols, strict=False):
            whole = f"{symbol}+{address.offset}" if address.offset else symbol
            for n in range(address.bits // 8):
                listed[at + n] = f"0xFF{'00' * n}({whole})"
        definition = f".u8 {name}[{len(listed)}] = {{{', '.join(listed)}}};"
        ptx = ptx[: found.start()] + definition.encode() + ptx[found.end() :]
    return ptx


def _lay_out(module: Module, symbols: Sequence[Symbol]) -> Iterator[tuple[Variable, Contents]]:
    """Rewrites the variables, and gives those that hold addresses."""
    parsed = (
        tables.with_bytes(module, e) if e.is_large_table else e.parse_variable() for e in symbols
    )
    variables = list(filter(_has_size, parsed))
    evaluator = Evaluator(module, (each.value_type for each in variables))
    for variable in variables:
        size, alignment, _ = evaluator.layout(variable.value_type)
        variable.alignment = variable.alignment or max(alignment, _ASSUMED_ALIGNMENT)
        variable.value_type = types.Array(types.I8, size)
        contents, given = None, variable.initialiser
        if isinstance(given, values.Keyword):
            word = "zeroinitializer" if given.word == "null" else given.word
            variable.initialiser = values.Keyword(variable.value_type, word)
        elif given is not None:
            try:
                contents = evaluator.contents(given)
            except Inexpressible as found:
                what = f"the initialiser of {shown(variable.name)}"
                raise Error(f"PTX cannot express {what}: it holds {found}") from None
            _initialise(variable, list(_parts(contents)))
        module.add(variable)
        if contents and contents.addresses:
            yield variable, contents


def _has_size(variable: Variable) -> bool:
    """A declaration of an incomplete struct has none."""
    named = (each for each in variable.value_type.walk() if isinstance(each, types.NamedStruct))
    return all(each.body for each in named)


def _initialise(variable: Variable, parts: list[Constant]) -> None:
    whole = values.Aggregate(types.Struct((each.type for each in parts), is_packed=True), parts)
    variable.initialiser = parts[0] if len(parts) == 1 else whole
    variable.value_type = variable.initialiser.type


def _parts(contents: Contents) -> Iterator[Constant]:
    end = 0
    for at, address in contents.addresses.items():
        if address.bits == _WHOLE:
            yield from _runs(contents.data[end:at])
            operands = (address.base, values.integer(types.I64, address.offset))
            yield values.Expression("getelementptr", address.base.type, operands, (), types.I8)
            end = at + _WHOLE // 8
    yield from _runs(contents.data[end:])


def _runs(data: bytearray) -> Iterator[Constant]:
    for run in filter(None, _MANY_ZEROS.split(data)):
        is_zero = run.count(0) == len(run)
        yield values.zero(types.Array(types.I8, len(run))) if is_zero else values.Bytes(bytes(run))
