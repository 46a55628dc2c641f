"""Reading, writing and asking about images."""

from collections.abc import Iterator

from clcforge.catalog.image import ACCESSES, KINDS, SAMPLER, Kind
from clcforge.catalog.model import Builtin, signature
from clcforge.catalog.types import INT, SIZE_T, VOID, Named, Parameter, Type
from clcforge.interfaces.model import Export, Passed, calling

_COLOURS = {"f": "float", "h": "half", "i": "int", "ui": "uint"}


def image(builtin: Builtin) -> Iterator[Export]:
    for kind in KINDS:
        for access in ACCESSES:
            yield from _functions(builtin.name, kind, access)


def colours(kind: Kind) -> dict[str, Type]:
    """Gives the types of colour, by the suffix of the functions that read and write each."""
    return {"f": Type("float")} if kind.is_depth else {s: Type(t, 4) for s, t in _COLOURS.items()}


def of_image(name: str, result: Parameter, helper: str, *parameters: Parameter) -> Export:
    """The helper takes the handles of the image and of any sampler."""
    given = (Passed(n, through="opened" * isinstance(p, Named)) for n, p in enumerate(parameters))
    return calling(name, signature(result, *parameters), helper, *given)


def _functions(core: str, kind: Kind, access: str) -> Iterator[Export]:
    def function(name: str, result: Parameter, helper: str, *others: Parameter) -> Export:
        return of_image(name, result, helper, kind.type(access), *others)

    at = Type("int", kind.coordinate_width)
    for suffix, colour in colours(kind).items():
        if core == "image_load" and access != "write_only":
            yield function(f"read_image{suffix}", colour, f"read_{colour}", at)
        elif core == "image_store" and access != "read_only":
            yield function(f"write_image{suffix}", VOID, "write", at, colour)
        elif core == "image_sample" and access == "read_only" and not kind.is_buffer:
            for each in (at, at.of("float")):
                yield function(f"read_image{suffix}", colour, f"read_{colour}", SAMPLER, each)
    if core == "image_size":
        for name in ("width", "height", "depth")[: kind.dimensions]:
            yield function(f"get_image_{name}", INT, name)
        if kind.dimensions > 1:
            sizes = Type("int", 2 if kind.dimensions == 2 else 4)
            yield function("get_image_dim", sizes, f"sizes_{sizes}")
        if kind.is_array:
            yield function("get_image_array_size", SIZE_T, "depth")
    elif core == "image_order":
        yield function("get_image_channel_order", INT, "order")
    elif core == "image_channel_type":
        yield function("get_image_channel_data_type", INT, "channel_type")
