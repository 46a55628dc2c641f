"""Moving a user's SPIR module to a GPU target, as if clang had compiled it for that."""

from collections.abc import Collection

from clcforge import mangling
from clcforge.ir import types, values
from clcforge.ir.builder import Builder
from clcforge.ir.function import Function
from clcforge.ir.linking import retarget
from clcforge.ir.module import Module
from clcforge.mangling import MangledType
from clcforge.passes import narrow_nulls, sycl_calls
from clcforge.targets import NEUTRAL, Target


def run(module: Module, target: Target, defined: Collection[str]) -> None:
    """`defined` are the symbols of the SPIR inputs, which keep their names."""
    sycl_calls.respell_pointers(module, defined)
    sycl_calls.call_library_for_intrinsics(module)
    spaces = dict(zip(NEUTRAL.spaces, target.spaces, strict=True))
    builtins = (f.name for f in module.declarations() if f.is_function and f.name not in defined)
    module.rename({name: _mangled_for(name, spaces) for name in builtins})
    kernels = [each.name for each in module.symbols() if each.is_kernel]
    handles = {"spirv.Image": target.image_space, "spirv.Sampler": "constant"}
    retarget.move_to_gpu(
        module,
        spaces,
        lambda type_: NEUTRAL.spaces.number(handles.get(type_, "generic")),
        NEUTRAL.function_convention,
    )
    for name in kernels:
        module.set_convention(name, target.kernel_convention)
    # A code object cannot bind an exported name to itself, as SPIR's `dso_local` promises.
    for each in module.symbols():
        if each.is_exported:
            module.make_preemptable(each.name)
    if target.spaces.private != target.spaces.generic:
        by_value = (module[name] for name in kernels if module[name].may_have_attribute("byval"))
        for kernel in module.edit(by_value):
            _copy_struct_arguments(kernel, target)
        narrow_nulls.run(module, target)
    module.triple, module.data_layout = target.triple, target.data_layout


def _mangled_for(symbol: str, spaces: dict[int, int]) -> str:
    """A pointer's mangling spells its address space."""
    parsed = mangling.parse(symbol)
    if parsed is None:
        return symbol
    # Address space 0 is not written. Unlike C++, OpenCL C still counts it as a substitution.
    counts_zero = not parsed.name.startswith("__spirv_")

    def moved(type_: MangledType) -> MangledType:
        if type_.inner is None:
            return type_
        if (type_.kind, type_.text) != ("wrapped", "P"):
            return type_._replace(inner=moved(type_.inner))
        pointee, qualifiers, space = type_.inner, "", 0
        if pointee.kind == "qualified" and pointee.inner:
            pointee, qualifiers = pointee.inner, pointee.text
        if qualifiers.startswith("U3AS") and qualifiers[4].isdigit():
            space, qualifiers = int(qualifiers[4]), qualifiers[5:]
        space, pointee = spaces.get(space, space), moved(pointee)
        qualifiers = f"U3AS{space}{qualifiers}" if space else qualifiers
        if qualifiers or counts_zero:
            pointee = MangledType("qualified", qualifiers, pointee)
        return type_._replace(inner=pointee)

    parameters = tuple(map(moved, parsed.parameters))
    is_same = parameters == parsed.parameters
    return symbol if is_same else mangling.mangle(parsed._replace(parameters=parameters))


def _copy_struct_arguments(kernel: Function, target: Target) -> None:
    """A kernel's arguments lie in constant memory, and it may write to its own copy."""
    for argument in kernel.arguments:
        if (struct := argument.attributes.types.get("byval")) is None:
            continue
        alignment = argument.attributes.alignment
        argument.attributes = argument.attributes.only("align", "noundef").with_type(
            "byref", struct
        )
        argument.type = types.Pointer(target.spaces.constant)
        if not kernel.blocks:
            continue
        builder = Builder.at_start(kernel)
        copy = builder.variable(struct, target.spaces.private, alignment)
        argument.replace_uses(copy)
        # Not a load and a store, which would lose what a union keeps in its padding.
        end = values.Expression(
            "getelementptr",
            types.POINTER,
            [values.zero(types.POINTER), values.integer(types.I64, 1)],
            element_type=struct,
        )
        size = values.Expression("ptrtoint", types.I64, [end])
        name = f"llvm.memcpy.p{target.spaces.private}.p{target.spaces.constant}.i64"
        builder.call(types.VOID, name, [copy, argument, size, values.integer(types.I1, 0)])
