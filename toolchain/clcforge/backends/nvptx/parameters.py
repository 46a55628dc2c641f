"""Kernels' parameters and sizes, as CUDA's driver launches them."""

from clcforge.errors import Error
from clcforge.ir import types, values
from clcforge.ir.builder import Builder
from clcforge.ir.function import Function, Variable
from clcforge.ir.linking.retarget import Retargeter
from clcforge.ir.module import Module
from clcforge.ir.symbols import Symbol
from clcforge.mangling import shown
from clcforge.targets import NVPTX64

_SPACES = NVPTX64.spaces
LARGEST_ALIGNMENT = 128  # of `double16`
_KEPT_BY_AN_OFFSET = ("noundef",)


def require_sizes(module: Module) -> None:
    """LLVM writes `.reqntid` from an attribute, and does not read OpenCL's metadata."""
    for symbol in module.functions():
        if symbol.is_kernel and symbol.has_metadata("reqd_work_group_size"):
            nodes = dict(symbol.parse_function(with_body=False).metadata)
            if node := nodes.get("reqd_work_group_size"):
                sizes = ",".join(str(values.uniform_integer(n)) for n in module.metadata(node))
                attributes = symbol.attributes.without("nvvm.maxntid")  # PTX allows only one
                module.set_attributes(symbol.name, attributes.with_values({"nvvm.reqntid": sizes}))


def lower_for_cuda(module: Module) -> None:
    """A host has no address in shared or constant memory to put in a parameter."""
    spaces = {each.name: _parameter_spaces(each) for each in module.functions() if each.is_kernel}
    known = {_SPACES.generic, _SPACES.global_, _SPACES.constant, _SPACES.local}
    if problems := [
        f"kernel {shown(name)} takes a pointer to address space {space}, which no launch can give"
        for name, used in spaces.items()
        for space in sorted(used - known)
    ]:
        raise Error(*problems)
    if with_local := [module[name] for name, used in spaces.items() if _SPACES.local in used]:
        name, bytes_ = module.fresh_name("__dynamic_shared"), types.Array(types.I8, 0)
        shared = Variable(name, bytes_, space=_SPACES.local, alignment=LARGEST_ALIGNMENT)
        module.add(shared)
        for kernel in module.edit(with_local):
            _take_offsets(kernel, shared)
    if with_constant := [module[name] for name, used in spaces.items() if _SPACES.constant in used]:
        for kernel in module.edit(with_constant):
            _promise_no_writes(kernel)
        move_constants_to_global_memory(module, "a kernel has a constant parameter")


def _parameter_spaces(kernel: Symbol) -> set[int]:
    return {each.space for each in kernel.signature.parameters if isinstance(each, types.Pointer)}


def _take_offsets(kernel: Function, shared: Variable) -> None:
    builder = Builder.at_start(kernel)
    for position, pointer in enumerate(kernel.arguments):
        if pointer.type == shared.address.type:
            attributes = pointer.attributes.only(*_KEPT_BY_AN_OFFSET)
            offset = values.Argument(types.I64, pointer.name, attributes)
            pointer.replace_uses(builder.byte_at(shared.address, offset))
            kernel.arguments[position] = offset
    # What it said of memory that is reached through parameters is no longer true.
    kernel.attributes = kernel.attributes.without("memory")


def _promise_no_writes(kernel: Function) -> None:
    """Marks `constant` parameters read-only, so that LLVM uses the non-coherent cache."""
    for each in kernel.arguments:
        if each.type == types.Pointer(_SPACES.constant):
            plain = each.attributes.without("readnone", "writeonly")
            each.attributes = plain.with_flags("noalias", "readonly")


def move_constants_to_global_memory(module: Module, reason: str) -> None:
    """Moves them all, since one pointer may hold a parameter or the address of a variable."""
    if module.has_assembly and (
        problems := [
            f"{shown(each.name)} has assembly for constant memory, but the module's is global"
            f" memory, because {reason}"
            for each in module.functions()
            if each.may_have_assembly("ld.const", "cvta.const", "cvta.to.const")
        ]
    ):
        raise Error(*problems)
    Retargeter({_SPACES.constant: _SPACES.global_}, ["spir_func"]).retarget(module)
