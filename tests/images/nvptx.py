"""Kernels that take an image, as PTX in the simulator. They are called as the host's are."""

import functools

import numpy as np

from clcforge import Sampler
from clcforge.host import images
from support.devices import SimulatedGpu

_DESCRIPTOR_BYTES = 48
_ADDRESS = (
    "kernel void address(global ulong *descriptor) { *descriptor = (ulong)(descriptor + 6); }"
)


class Program:
    def __init__(self, source, kind):
        self._program, self._kind = SimulatedGpu("sm_90").program(source + _ADDRESS), kind

    def __getitem__(self, name):
        return functools.partial(self._launch, name)

    def _launch(self, name, count, _group, image, *others):
        """The texels follow the descriptor. Each launch's first array has the same address."""
        descriptor = images.descriptor(image, f"image{self._kind}_t", is_written=False)
        memory = np.frombuffer(bytearray(descriptor + image.array.tobytes()), np.uint8)
        self._program["address"](1, 1, memory)
        given = (np.uint64(images.flags(x)) if isinstance(x, Sampler) else x for x in others)
        group = max(n for n in range(1, 257) if count % n == 0)
        self._program[name](count, group, memory, *given)
        texels = memory[_DESCRIPTOR_BYTES:].view(image.array.dtype)
        image.array[...] = texels.reshape(image.array.shape)
