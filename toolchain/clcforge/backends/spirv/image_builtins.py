"""OpenCL C's functions of images and samplers, as instructions."""

import re
from functools import partial

from clcforge.backends.spirv.assembly import Unsupported, number
from clcforge.backends.spirv.declarations import SAMPLER, Result, image_shape
from clcforge.backends.spirv.emitter import Body, word
from clcforge.backends.spirv.value_builtins import Rule
from clcforge.ir import types, values
from clcforge.ir.instructions import Call
from clcforge.mangling import base_name, shown

SAMPLER_INITIALISER = "__translate_sampler_initializer"
# The fields of OpenCL C's `CLK_` flags.
_NORMALIZED, _ADDRESSING, _LINEAR = 0x1, 0xE, 0x20


def _sampler(out: Body, call: Call) -> Result:
    flags = values.uniform_integer(call.arguments[0])
    if flags is None:
        raise Unsupported("makes a sampler of flags that are no constant")
    mode = out.assembly.numbered("SamplerAddressingMode", (flags & _ADDRESSING) >> 1)
    filter_ = out.assembly.enumerant(
        "SamplerFilterMode", "Linear" if flags & _LINEAR else "Nearest"
    )
    type_, normalized = out.declarations.type(SAMPLER), number(flags & _NORMALIZED)
    return Result(
        out.declarations.once("ConstantSampler", [mode, normalized, filter_], type_), SAMPLER
    )


def _read(out: Body, call: Call) -> Result:
    image, *others = call.arguments
    if len(others) == 1:
        return out.op("ImageRead", call.type, image, *others)
    if len(others) != 2 or others[0].type != SAMPLER:
        raise _of_mipmaps(call)
    both = out.declarations.once("TypeSampledImage", [out.declarations.type(image.type)])
    sampled = out.assembly.new_id()
    out.lines.append(out.assembly.line("SampledImage", out.ids([image, others[0]]), both, sampled))
    level = out.assembly.enumerant("ImageOperands", "Lod"), values.real(types.FLOAT, 0)
    colour = types.Vector(call.type.scalar, 4)
    found = out.op("ImageSampleExplicitLod", colour, sampled, others[1], *level)
    return found if call.type.lanes else out.member(found, 0)  # a depth


def _write(out: Body, call: Call) -> Result:
    if len(call.arguments) != 3:
        raise _of_mipmaps(call)
    return out.do("ImageWrite", *call.arguments)


def _of_mipmaps(call: Call) -> Unsupported:
    return Unsupported(f"calls {shown(call.callee_name)}, and mipmaps are not supported")


def _size(lane: int | None, out: Body, call: Call) -> Result:
    """Gives all dimensions, or one lane of the size, whose last is an array's layers."""
    image = call.arguments[0]
    dimension, _, is_array, *_ = image_shape(image.type)
    is_buffer = out.assembly.numbered("Dim", dimension).text == "Buffer"
    count = 1 if is_buffer else dimension + 1 + is_array
    type_ = types.Vector(types.I32, count) if count > 1 else types.I32
    if is_buffer:
        size = out.op("ImageQuerySize", type_, image)
    else:
        size = out.op("ImageQuerySizeLod", type_, image, word(0))
    if lane is None:
        lanes = map(number, range(call.type.lanes))  # the fourth is the first of the zeros
        return out.op("VectorShuffle", call.type, size, values.zero(type_), *lanes)
    return out.resize(out.member(size, lane % count) if count > 1 else size, call.type)


def _enumerated(name: str, out: Body, call: Call) -> Result:
    """SPIR-V counts from 0."""
    from clcforge.catalog import image  # which is slow to load, and few links need

    first = image.FIRST_ORDER if name == "ImageQueryOrder" else image.FIRST_TYPE
    return out.binary("IAdd", out.op(name, call.type, call.arguments[0]), first)


_QUERIES: dict[str, Rule] = {
    **{name: partial(_size, lane) for lane, name in enumerate(("width", "height", "depth"))},
    **{"array_size": partial(_size, -1), "dim": partial(_size, None)},
    "channel_order": partial(_enumerated, "ImageQueryOrder"),
    "channel_data_type": partial(_enumerated, "ImageQueryFormat"),
}


def rule(symbol: str) -> Rule | None:
    if symbol == SAMPLER_INITIALISER:
        return _sampler
    name = base_name(symbol) if "ocl_image" in symbol else ""
    if found := re.fullmatch(r"(read|write)_image(f|h|u?i)", name):
        return _read if found[1] == "read" else _write
    return _QUERIES.get(name.removeprefix("get_image_")) if name.startswith("get_image_") else None
