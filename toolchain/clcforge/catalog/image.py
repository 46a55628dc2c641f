"""Images and samplers.

The core sees each as a 64-bit handle, whose meaning is the target's. A position is (x, y, z), and
an array's layer is its z. A colour travels as the bits of four floats or integers.
"""

from collections.abc import Iterator
from typing import NamedTuple

from clcforge.catalog.model import Builtin, signature
from clcforge.catalog.types import BOOL, INT, VOID, Named, Parameter, Type


class Kind(NamedTuple):
    name: str  # without `_t`
    dimensions: int
    is_array: bool = False
    is_depth: bool = False
    is_buffer: bool = False

    @property
    def number(self) -> int:
        """Encodes the kind as `templates/image/kinds.j2` reads it."""
        return self.dimensions | self.is_array << 2 | self.is_buffer << 3

    @property
    def coordinate_width(self) -> int:
        return (1, 2, 4)[self.dimensions + self.is_array - 1]

    def type(self, access: str) -> Named:
        return Named(f"{access} {self.name}_t")


KINDS = (
    Kind("image1d", 1),
    Kind("image1d_buffer", 1, is_buffer=True),
    Kind("image1d_array", 1, is_array=True),
    Kind("image2d", 2),
    Kind("image2d_array", 2, is_array=True),
    Kind("image2d_depth", 2, is_depth=True),
    Kind("image2d_array_depth", 2, is_array=True, is_depth=True),
    Kind("image3d", 3),
)
# With what each adds to a mangled name.
ACCESSES = {"read_only": "ro", "write_only": "wo", "read_write": "rw"}
SAMPLER = Named("sampler_t")

# The channel orders and types that OpenCL numbers from these values.
FIRST_ORDER, FIRST_TYPE = 0x10B0, 0x10D0
ORDERS = (
    *("R", "A", "RG", "RA", "RGB", "RGBA", "BGRA", "ARGB", "INTENSITY", "LUMINANCE", "Rx", "RGx"),
    *("RGBx", "DEPTH", "DEPTH_STENCIL", "sRGB", "sRGBx", "sRGBA", "sBGRA", "ABGR"),
)
CHANNEL_TYPES = (
    *("SNORM_INT8", "SNORM_INT16", "UNORM_INT8", "UNORM_INT16", "UNORM_SHORT_565"),
    *("UNORM_SHORT_555", "UNORM_INT_101010", "SIGNED_INT8", "SIGNED_INT16", "SIGNED_INT32"),
    *("UNSIGNED_INT8", "UNSIGNED_INT16", "UNSIGNED_INT32", "HALF_FLOAT", "FLOAT", "UNORM_INT24"),
)
# The formats of `templates/image/`. For each order: the colours that each channel gives.
CHANNELS = {
    **{
        name: tuple(name.lower()) for name in ("R", "A", "RG", "RA", "RGBA", "BGRA", "ARGB", "ABGR")
    },
    **{"INTENSITY": ("rgba",), "LUMINANCE": ("rgb",), "DEPTH": ("r",)},
    **{"sRGBA": tuple("rgba"), "sBGRA": tuple("bgra")},
}
STORED_AS = {
    **{
        "SNORM_INT8": "char",
        "SNORM_INT16": "short",
        "UNORM_INT8": "uchar",
        "UNORM_INT16": "ushort",
    },
    **{"SIGNED_INT8": "char", "SIGNED_INT16": "short", "SIGNED_INT32": "int"},
    **{"UNSIGNED_INT8": "uchar", "UNSIGNED_INT16": "ushort", "UNSIGNED_INT32": "uint"},
    **{"HALF_FLOAT": "half", "FLOAT": "float"},
}

_HANDLE, _POSITION, _COLOUR = Type("ulong"), Type("int", 4), Type("uint", 4)


def builtins() -> Iterator[Builtin]:
    image = (_HANDLE, INT)  # and its kind; the last `bool` says that the colour is of floats
    by_name: dict[str, list[tuple[Parameter, ...]]] = {
        "image_load": [(_COLOUR, *image, _POSITION, BOOL)],
        "image_store": [(VOID, *image, _POSITION, _COLOUR, BOOL)],
        "image_sample": [
            (_COLOUR, *image, _HANDLE, t, BOOL) for t in (_POSITION, Type("float", 4))
        ],
        "image_size": [(_POSITION, *image)],
        "image_order": [(INT, _HANDLE)],
        "image_channel_type": [(INT, _HANDLE)],
        "image_misused": [(VOID, _HANDLE)],
        "sampler": [(_HANDLE, INT)],  # from OpenCL C's `CLK_` flags
    }
    for name, shapes in by_name.items():
        yield Builtin(name, tuple(signature(*each) for each in shapes), pure=False)
