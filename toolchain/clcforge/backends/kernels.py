"""What a host program must know of a module's kernels in order to launch them."""

import functools
import re

from clcforge.backends.request import KernelInfo, KernelParameter
from clcforge.ir import llvm, types, values
from clcforge.ir.module import Module
from clcforge.ir.symbols import Symbol
from clcforge.targets import SUB_GROUP_SIZE, Target

_HANDLE = re.compile(r"image[123]d\w*_t|sampler_t")
_VECTOR = re.compile(r" __attribute__\(\(ext_vector_type\((\d+)\)\)\)")


def describe(module: Module, target: Target) -> tuple[KernelInfo, ...]:
    """`module` is linked and not yet lowered, so its pointers still have their address spaces."""
    kernels = (each for each in module.functions() if each.is_kernel and each.is_exported)
    return tuple(_describe(module, each, target) for each in kernels)


def _describe(module: Module, kernel: Symbol, target: Target) -> KernelInfo:
    function = kernel.parse_function(with_body=False)
    nodes = {kind: module.metadata(node) for kind, node in function.metadata}
    names, spellings, base_types, qualifiers, accesses = (
        dict(enumerate(_strings(nodes.get(f"kernel_arg_{kind}", []))))
        for kind in ("name", "type", "base_type", "type_qual", "access_qual")
    )
    spaces = {target.spaces.number(name): name for name in ("constant", "local")}
    parameters = []
    for position, argument in enumerate(function.arguments):
        in_memory = argument.attributes.types
        by_value = in_memory.get("byval") or in_memory.get("byref")
        type_, space = by_value or argument.type, "private"
        base_type = _VECTOR.sub(r"\1", base_types.get(position) or str(type_))
        is_handle = _HANDLE.fullmatch(base_type)
        if isinstance(type_, types.Pointer) and not (by_value or is_handle):
            space = spaces.get(type_.space, "global")
        parameters.append(
            KernelParameter(
                name=names.get(position) or f"#{position + 1}",
                type=spellings.get(position) or base_type,
                space=space,
                is_const="const" in qualifiers.get(position, "")
                or accesses.get(position) == "read_only",
                size=_size(module.data_layout, types.literal(type_)),
                base_type=base_type,
            )
        )
    required = [values.uniform_integer(each) or 0 for each in nodes.get("reqd_work_group_size", ())]
    return KernelInfo(kernel.name, tuple(parameters), tuple(required) or None)


def required_sub_group_size(module: Module, kernel: Symbol) -> int | None:
    if not kernel.has_metadata(SUB_GROUP_SIZE):
        return None
    node = dict(kernel.parse_function(with_body=False).metadata)[SUB_GROUP_SIZE]
    return next(map(values.uniform_integer, module.metadata(node)), None)


def _strings(operands: list[values.Constant]) -> list[str]:
    return [each.string or "" for each in operands if isinstance(each, values.Metadata)]


@functools.lru_cache(maxsize=256)
def _size(data_layout: str, type_: types.Type) -> int:
    if isinstance(type_, types.Extension):  # a handle, such as an image's
        type_ = types.POINTER
    return llvm.sizes(Module("", data_layout), [type_])[0]
