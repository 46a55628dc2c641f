"""Honouring the sub-group size that a kernel requires, or refusing it."""

import re
from collections.abc import Sequence

from clcforge.backends.base import Backend
from clcforge.backends.kernels import required_sub_group_size
from clcforge.errors import Error
from clcforge.linker.inputs.loader import InputModule
from clcforge.mangling import shown


def settle(inputs: Sequence[InputModule], backend: Backend) -> None:
    """Where the size is a feature of the code, all the inputs' functions get it."""
    target, cpu = backend.target, backend.machine.cpu
    offered = [size for size, cpus in target.sub_group_sizes.items() if re.fullmatch(cpus, cpu)]
    asking = {}
    for each in inputs:
        for kernel in each.module.functions():
            if kernel.is_kernel and (size := required_sub_group_size(each.module, kernel)):
                asking[size] = f"kernel {shown(kernel.name)} requires sub-groups of {size}"
    if problems := [text for size, text in asking.items() if offered and size not in offered]:
        listed = ", ".join(map(str, offered))
        raise Error(*(f"{each}, but those of {cpu} have {listed}" for each in problems))
    if not (asking and target.sub_group_feature and len(offered) > 1):
        return
    if len(asking) > 1:
        raise Error(f"{' and '.join(asking.values())}\n  one output has one size: link them apart")
    ((size, reason),) = asking.items()
    prefix, wanted = target.sub_group_feature, f"{target.sub_group_feature}{size}"
    if {e for e in backend.machine.features.split(",") if e.startswith(prefix)} - {wanted}:
        raise Error(f"{reason}, which the CPU '{backend.request.cpu}' contradicts")
    for each in inputs:
        for function in each.module.functions():
            listed = function.attributes.value("target-features") or ""
            others = [e for e in listed.split(",") if e and not e[1:].startswith(prefix[1:])]
            features = {"target-features": ",".join([*others, wanted])}
            each.module.set_attributes(function.name, function.attributes.with_values(features))
