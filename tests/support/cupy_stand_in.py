"""The part of CuPy that our scripts use, with the simulator behind it."""

import itertools
import os
import time
from pathlib import Path
from types import SimpleNamespace

from tools import simulator

NAME = "the simulator, which is no GPU"


class _Array:
    def __init__(self, array):
        self.memory = array.copy()

    def get(self):
        return self.memory.copy()


class _Event:
    def record(self):
        self.at = time.perf_counter()

    def synchronize(self):
        pass


class _Module:
    def __init__(self, ptx, errors):
        self._program, self._errors = simulator.load(ptx), errors

    def get_function(self, name):
        if name not in self._program.kernels:
            raise RuntimeError(f"CUDA_ERROR_NOT_FOUND: {name}")

        def launch(grid, block, arguments, shared_mem=0):
            given = [a.memory if isinstance(a, _Array) else a for a in arguments]
            sides = list(itertools.zip_longest(grid, block, fillvalue=1))
            sizes = [g * b for g, b in sides], [b for _, b in sides]
            options = {"shared_bytes": shared_mem, "errors": self._errors}
            for message in self._program[name](*sizes, *given, **options):
                os.write(1, message.text)

        return launch


def cupy(errors=simulator.Errors.NONE):
    """`errors` says where the approximate instructions lie within their bounds."""
    cuda = SimpleNamespace(
        Device=lambda: SimpleNamespace(id=0, compute_capability="80", synchronize=lambda: None),
        Event=_Event,
        get_elapsed_time=lambda start, end: (end.at - start.at) * 1e3,
        runtime=SimpleNamespace(
            getDeviceProperties=lambda _: {"name": NAME.encode()}, driverGetVersion=lambda: 0
        ),
    )
    return SimpleNamespace(
        asarray=_Array, RawModule=lambda path: _Module(Path(path).read_bytes(), errors), cuda=cuda
    )
