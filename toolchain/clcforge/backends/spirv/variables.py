"""The variables of IR that SPIR-V has no form for: LLVM's own lists, and aliases."""

from clcforge.errors import Error
from clcforge.ir import values
from clcforge.ir.function import Variable
from clcforge.ir.module import Module
from clcforge.mangling import shown

RUN_AROUND_KERNELS = {"llvm.global_ctors": "constructor", "llvm.global_dtors": "destructor"}


def remove_lists_and_aliases(module: Module) -> None:
    for each in module.variables():
        if each.name in RUN_AROUND_KERNELS and each.references:
            used = [name for name in module.reachable(each.name) if not module[name].is_function]
            raise Error(
                f"the {RUN_AROUND_KERNELS[each.name]} {shown(each.references[0])} must run outside"
                " any kernel, which an OpenCL runtime does not do"
                + "".join(f"\n  it uses {shown(name)}" for name in used[1:])
            )
        if each.name.startswith("llvm."):
            module.remove(each.name)
        elif each.is_alias and (found := module[each.name].parse_variable()).kind == "alias":
            _resolve(module, found)


def _resolve(module: Module, alias: Variable) -> None:
    """What SPIR-V exports has one name, so an exported alias of a function becomes a copy."""
    target = (
        module[alias.initialiser.name] if isinstance(alias.initialiser, values.Global) else None
    )
    if target and module[alias.name].is_discardable:
        module.remove(alias.name)
        module.rename({alias.name: target.name})
    elif target and target.is_function:
        copy = target.parse_function()
        copy.name, copy.linkage = alias.name, alias.linkage
        module.add(copy)
    else:
        raise Error(f"{shown(alias.name)} is an alias of a variable, which SPIR-V does not have")
