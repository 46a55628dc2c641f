"""The instructions of values: OpenCL.std, conversions and comparisons."""

import dataclasses
import re
from collections.abc import Iterator

from clcforge.catalog.model import Builtin, Signature, signature
from clcforge.catalog.spirv_names import BY_SIGN, OF_FLOATS, OF_THE_CORE, RELATIONS
from clcforge.catalog.types import BOOL, FLOATS, INT, UINT, VOID, WIDTHS, Type, types
from clcforge.catalog.values.convert import Conversion, conversions
from clcforge.interfaces.model import Export, Passed, calling, forward, forwards, in_spaces, operand
from clcforge.interfaces.opencl.values import selections


def usual(builtin: Builtin) -> Iterator[Export]:
    for core in builtin.signatures if builtin.standard else ():
        yield from forwards(_instruction(builtin.name, core), builtin, [core])
    if builtin.name == "popcount":
        yield from forwards(f"__spirv_{OF_THE_CORE[builtin.name]}", builtin)


def _instruction(name: str, core: Signature) -> str:
    if name in BY_SIGN:
        first = operand(core)
        name = OF_FLOATS[name] if first.is_float else f"{'us'[first.is_signed]}_{name}"
    return f"__spirv_{OF_THE_CORE[name]}" if name == "dot" else f"__spirv_ocl_{name}"


def geometric(builtin: Builtin) -> Iterator[Export]:
    yield from usual(builtin)
    for t in types(FLOATS, widths=WIDTHS[1:]) if builtin.name == "dot" else ():
        yield calling("__spirv_VectorTimesScalar", signature(t, t, t.wide(1)), "scaled")


def relational(builtin: Builtin) -> Iterator[Export]:
    """Callers declare truth as a `bool`, or as all ones in a lane of `char`."""
    name = builtin.name
    if name in RELATIONS:
        same, opposite = RELATIONS[name]
        for core in builtin.signatures:
            bytes_ = operand(core).of("char")
            outer = Signature(BOOL if bytes_.width == 1 else bytes_, core.parameters)
            for instruction in same:
                holds = forward(f"__spirv_{instruction}", builtin, core, outer)
                yield holds._replace(converts_result=bytes_.width > 1)
            yield from (calling(f"__spirv_{each}", outer, f"not_{name}") for each in opposite)
    elif name in ("any", "all"):
        for t in types("char", widths=WIDTHS[1:]):
            yield calling(f"__spirv_{OF_THE_CORE[name]}", signature(BOOL, t), f"{name}_true")
    else:
        yield from selections("__spirv_ocl_select", builtin) if name == "select" else usual(builtin)


def load_store(builtin: Builtin) -> Iterator[Export]:
    if "_rt" in builtin.name:
        return
    name = "__spirv_ocl_" + re.sub(r"\d+$", "n", builtin.name)
    if "load" in name:
        for core in builtin.signatures:
            typed = list(forwards(f"{name}_R{core.result}", builtin, [core]))
            yield from typed
            if not name.endswith("n"):
                yield from forwards(name, builtin, [core])
                continue
            for each in typed:  # the Khronos translator also passes the width, as an operand
                longer = signature(core.result, *each.signature.parameters, INT)
                yield each._replace(signature=longer)
        return
    yield from forwards(name, builtin)
    for core in builtin.signatures if "_half" in name else ():
        for outer in in_spaces(core):
            for mode in (INT, UINT):  # callers declare the rounding with either sign
                rounded = signature(VOID, *outer.parameters, mode)
                arguments = (0, 1, Passed(2, core.parameters[2]), 3)
                yield calling(f"{name}_r", rounded, f"{builtin.name}_rounded", *arguments)


def convert(builtin: Builtin) -> Iterator[Export]:
    for conversion in conversions()[builtin.name]:
        yield from _conversion_instructions(conversion)


def _conversion_instructions(conversion: Conversion) -> Iterator[Export]:
    source, result, outer = conversion.source, conversion.result, conversion.signature
    name = f"_R{result}{conversion.saturation}{conversion.rounding}"
    from_, to = _letter(source), _letter(result)
    if (from_ == "F") != (to == "F"):
        yield calling(f"__spirv_Convert{from_}To{to}{name}", outer, conversion.function)
    elif to == "F":
        if source != result:
            yield calling(f"__spirv_FConvert{name}", outer, conversion.function)
    elif not conversion.rounding:
        if conversion.saturation and from_ != to:
            yield calling(f"__spirv_SatConvert{from_}To{to}_R{result}", outer, conversion.function)
        if source.bits != result.bits:
            # The instruction says whether its operand has a sign, whatever the caller's type.
            read_as = source.int if result.is_signed else source.uint
            callee = dataclasses.replace(conversion, source=read_as).function
            argument = Passed(0, None if read_as == source else read_as)
            yield calling(f"__spirv_{to}Convert{name}", outer, callee, argument)


def _letter(type_: Type) -> str:
    return "F" if type_.is_float else "S" if type_.is_signed else "U"
