"""`clcforge.Program`: a reference runner for OpenCL C on the CPU. It is not an OpenCL runtime."""

import ctypes
import math
import sys
from collections.abc import Iterator, Sequence

import numpy as np

from clcforge.backends.host.launch import CONSTRUCTORS, FAILURE_BYTES, Field
from clcforge.backends.request import Kernel
from clcforge.driver import api, execute
from clcforge.errors import Error, unknown
from clcforge.host import ndrange, threads
from clcforge.host.arguments import Arguments, address
from clcforge.ir.llvm.jit import Loaded
from clcforge.targets import HOST

_LAUNCHER = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
_CHUNKS_PER_THREAD = 32


class Program:
    """OpenCL C, compiled once. `program["name"]` is a kernel to call."""

    def __init__(
        self, source: str, options: Sequence[str] = (), *, sub_group_size: int = 8
    ) -> None:
        if sub_group_size not in tuple(HOST.sub_group_sizes):
            raise Error(f"sub_group_size must be a power of two up to 64, not {sub_group_size!r}")
        parsed = api.make_options(options, HOST.name, None, "bin", None)
        parsed.front_end.append("-cl-kernel-arg-info")
        output = execute.run(parsed, sources=[api.source_text(source)], kernels_only=True).output
        self._kernels: dict[str, _Launcher] = {}
        if not output.kernels:
            return
        try:
            code = Loaded(output.data, [kernel.launcher for kernel in output.kernels])
        except RuntimeError as failure:
            raise Error(f"cannot load the program: {failure}") from None
        self._kernels = {k.name: _Launcher(k, code, sub_group_size) for k in output.kernels}
        if constructors := self._kernels.pop(CONSTRUCTORS, None):
            constructors(1, None)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._kernels

    def __iter__(self) -> Iterator[str]:
        return iter(self._kernels)

    def __getitem__(self, name: str) -> "_Launcher":
        if name not in self:
            raise Error(unknown("kernel", str(name), self._kernels))
        return self._kernels[name]


class _Launcher:
    def __init__(self, kernel: Kernel, code: Loaded, sub_group_size: int) -> None:
        self._kernel = kernel
        self.parameters = kernel.parameters
        self._code = code  # keeps the function in memory
        self._function = _LAUNCHER(code.address(kernel.launcher))
        self._sub_group_size = sub_group_size

    def __call__(
        self,
        global_size: ndrange.Sizes,
        local_size: ndrange.Sizes | None,
        *args: object,
        offset: ndrange.Sizes | None = None,
    ) -> None:
        """Run the kernel over the whole range, and return when it is done."""
        sizes = ndrange.make(self._kernel, global_size, local_size, offset)
        arguments = Arguments(self._kernel, args)
        groups = math.prod(sizes.groups)
        if groups == 0:
            return
        thread_count = min(threads.cores(), groups)
        launch = np.zeros(Field.COUNT + FAILURE_BYTES // 8, np.uint64)
        failure = launch[Field.COUNT :].view(np.uint8)
        for field, words in {
            Field.WORK_DIM: [sizes.dimensions],
            Field.GLOBAL_SIZE: sizes.global_size,
            Field.GLOBAL_OFFSET: sizes.offset,
            Field.ENQUEUED_LOCAL_SIZE: sizes.local_size,
            Field.NUM_GROUPS: sizes.groups,
            Field.MAX_SUB_GROUP_SIZE: [self._sub_group_size],
            Field.FAILURE: [address(failure)],
            Field.LOCAL_BYTES: [arguments.local_bytes],
            Field.CHUNK: [max(1, groups // (thread_count * _CHUNKS_PER_THREAD))],
        }.items():
            launch[field : field + len(words)] = words

        def work() -> None:
            table, local_memory, _values = arguments.for_thread()
            self._function(address(launch), address(table), address(local_memory))

        if sys.stdout is not None:
            sys.stdout.flush()  # what a kernel prints comes after what Python has
        if groups == 1:
            work()
        else:
            threads.share(work, thread_count, stop=lambda: failure[:1].fill(1))
        if failure[0]:
            message = failure.tobytes().partition(b"\0")[0].decode(errors="replace")
            raise Error(f"kernel '{self._kernel.name}' stopped: {message}")
        arguments.check_images()
