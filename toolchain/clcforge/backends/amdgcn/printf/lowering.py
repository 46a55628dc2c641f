"""Replacing each call of `printf` by a call of a function that is written for its format."""

from collections.abc import Collection, Mapping

from clcforge.backends.amdgcn.printf import constants, hip, opencl, pieces, protocols
from clcforge.backends.amdgcn.printf.protocols import PRINTF
from clcforge.backends.amdgcn.printf.writer import FAILED, Tables, Writer, i32
from clcforge.errors import Error
from clcforge.ir import llvm, rewriting, types, values
from clcforge.ir.builder import Builder
from clcforge.ir.function import Function
from clcforge.ir.instructions import Call, Instruction
from clcforge.ir.module import Module
from clcforge.ir.values import Constant, Value
from clcforge.mangling import shown

_WRITE = {
    protocols.OPENCL: opencl.write,
    protocols.HIP: hip.write_message,
    protocols.HIP_BUFFERED: hip.write_record,
}
_DEEPEST_WRAPPER = 8
_MOST_INLINED = 16  # calls: the time to compile one function grows faster than its length


def run(
    session: llvm.Session,
    machine: llvm.Machine,
    module: Module,
    protocol: str,
    library: Collection[str],
) -> Module:
    is_called = PRINTF in module and not module.defines(PRINTF)
    if is_called:
        module = _with_formats_in_sight(session, machine, module)
    tables = Tables(module)
    count = sum(each.mentions.count(PRINTF) for each in module.users_of([PRINTF]))

    def lowered(call: Instruction, builder: Builder) -> Value:
        assert isinstance(call, Call)
        made = _call_printer(tables, protocol, call, builder)
        if count > _MOST_INLINED:
            attributes = module[made.callee_name].attributes.with_flags("noinline")
            module.set_attributes(made.callee_name, attributes)
        return made

    if is_called and PRINTF in module:  # its only callers may have been unused
        for function in module.edit(module.users_of([PRINTF])):
            rewriting.replace(function, function.calls(PRINTF), "", lowered)
        if user := next((s for s in module.symbols() if PRINTF in s.references), None):
            raise Error(f"{shown(user.name)} takes the address of printf, which amdgcn only calls")
        module.remove(PRINTF)
    if protocol != protocols.HIP:
        for each in module.functions():
            if each.name.startswith(protocols.REPORT):
                _leave_out_report(module, each.parse_function(with_body=False))
    tables.save()
    for name in (name for name in protocols.LIBRARY_FUNCTIONS[protocol] if name in library):
        if module.users_of([name]):
            module.set_linkage(name, "internal")
        else:
            module.remove(name)
    return module


def _with_formats_in_sight(session: llvm.Session, machine: llvm.Machine, module: Module) -> Module:
    """A format may pass through variables, or through a wrapper such as SYCL's."""
    for _ in range(_DEEPEST_WRAPPER):
        hiding = [
            each
            for each in module.users_of([PRINTF])
            if not all(_formats(module, call) for call in each.parse_function().calls(PRINTF))
        ]
        if not hiding:
            return module
        for each in hiding:
            plain = each.attributes.without("optnone")
            module.set_attributes(each.name, plain if each.is_kernel else plain.always_inlined())
        # The first of these lets a caller that must stay unoptimised see the format too.
        module = session.run_passes(module, machine, ["sroa", "always_inliner", "sroa"])
    raise Error(
        *(
            f"printf in {shown(each.name)} has a format that is not a constant string"
            '\n  amdgcn needs it when the kernel is linked: print other text with "%s"'
            for each in hiding
        )
    )


def _formats(module: Module, call: Call) -> Mapping[Constant, bytes]:
    return constants.choices(module, call.arguments[0]) if call.arguments else {}


def _call_printer(tables: Tables, protocol: str, call: Call, at_call: Builder) -> Call:
    module, caller = tables.module, at_call.function
    printer = Function(
        module.fresh_name("printf.call"),
        types.I32,
        (each.type for each in call.arguments),
        linkage="internal",
        attributes=caller.attributes.for_a_helper(),
    )
    format_, *parameters = printer.arguments
    arguments = [
        pieces.Argument(parameter, constants.text_at(module, given), values.uniform_integer(given))
        for parameter, given in zip(parameters, call.arguments[1:], strict=True)
    ]
    formats, rest = _formats(module, call), printer.add_block()
    for count, (address, text) in enumerate(formats.items(), 1):
        block = rest
        if count < len(formats):
            chooser, block, rest = Builder(printer, rest), printer.add_block(), printer.add_block()
            pair = (chooser.cast("addrspacecast", p, types.POINTER) for p in (format_, address))
            chooser.branch(chooser.compare("eq", *pair), block, rest)
        writer = Writer(tables, printer, block)
        found, is_valid = pieces.parse(text, arguments, writer.builder)
        try:
            result = _WRITE[protocol](writer, found) if found else i32(0)
        except Error as failure:
            raise Error(f"cannot compile printf in {shown(caller.name)}: {failure}") from None
        writer.builder.return_(result if is_valid else FAILED)
    module.add(printer)
    return at_call.call(types.I32, printer.name, call.arguments)


def _leave_out_report(module: Module, report: Function) -> None:
    """That of a failed assertion is a hostcall, which a runtime with a buffer may not serve.

    Such a runtime never reads its buffer after a trap. It is the trap that fails the launch.
    """
    report.linkage = "internal"
    Builder.at_start(report).return_()
    module.add(report)
