"""A loaded program, and what a launch does alike for every GPU."""

import abc
import functools
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from clcforge import Local
from clcforge.errors import unknown
from clcforge.host.arguments import address
from clcforge.host.ndrange import NDRange, Sizes
from tools.accuracy.formats import Array
from tools.simulator.engine import Launch, Options
from tools.simulator.errors import Stop
from tools.simulator.memory import GARBAGE, Block, Memory, Space
from tools.simulator.printing import Message

# Read as integers or floats, they are negative, large and zero.
_UNDEFINED_BYTES = (GARBAGE, 0x5A, 0)

Argument = bytes | Local


class Parameter(NamedTuple):
    name: str
    size: int
    space: Space | None  # into which it points, if it can be a pointer


class _Outcome(NamedTuple):
    launch: Launch
    buffers: list[tuple[Array, Block]]
    variables: list[Block]

    @property
    def results(self) -> dict[str, object]:
        variables = [] if self.launch.options.has_padding else self.variables
        blocks = [*(block for _, block in self.buffers), *variables]
        return {"the printed text": self.launch.printed} | {
            b.name: b.data.tobytes() for b in blocks
        }


class Program(abc.ABC):
    """`program["name"]` is called as a kernel of `clcforge.Program` is, and also takes `Options`.

    The program's variables keep their values from one launch to the next.
    """

    def __init__(self) -> None:
        self.memory = Memory()
        self.issued: Counter[str] = Counter()  # in the last launch, if this is machine code
        self._clock = 1

    @property
    @abc.abstractmethod
    def kernels(self) -> Collection[str]: ...

    @abc.abstractmethod
    def parameters(self, kernel: str) -> Sequence[Parameter]: ...

    @abc.abstractmethod
    def dispatch(self, kernel: str, launch: Launch, arguments: Sequence[Argument]) -> None:
        """Runs every work-group."""

    def __getitem__(self, kernel: str) -> Callable[..., list[Message]]:
        if kernel not in self.kernels:
            raise Stop(unknown("kernel", kernel, self.kernels))
        return functools.partial(self._launch, kernel)

    def _launch(
        self,
        kernel: str,
        global_size: Sizes,
        local_size: Sizes,
        *given: object,
        offset: Sizes = 0,
        **options: Any,
    ) -> list[Message]:
        """Gives what the kernel printed."""
        axes = (_by_axis(global_size, 1), _by_axis(local_size, 1), _by_axis(offset, 0))
        sizes = NDRange(np.size(global_size), *axes)
        run = functools.partial(self._run, kernel, sizes, Options(**options), given)
        first = run(_UNDEFINED_BYTES[0])
        # Code may read what is undefined and then discard it. Other values there show if it does.
        if undefined := first.launch.memory.undefined_read:
            for other in map(run, _UNDEFINED_BYTES[1:]):
                for name, result in other.results.items():
                    if result != first.results[name]:
                        raise Stop(f"{name} depends on what is undefined, such as {undefined}")
        for array, block in first.buffers:
            if array.tobytes() != block.data.tobytes():
                array[...] = block.data.view(array.dtype).reshape(array.shape)
        for own, changed in zip(self.memory.blocks(Space.GLOBAL), first.variables, strict=True):
            own.data = changed.data
        self._clock, self.issued = first.launch.clock, first.launch.issued
        return first.launch.printed

    def _run(
        self, kernel: str, sizes: NDRange, options: Options, given: Sequence[object], byte: int
    ) -> _Outcome:
        memory, parameters = self.memory.copy(byte), self.parameters(kernel)
        variables = memory.blocks(Space.GLOBAL)
        if len(given) != len(parameters):
            raise Stop(f"'{kernel}' takes {len(parameters)} arguments, and got {len(given)}")
        buffers: dict[tuple[int, int], tuple[Array, Block]] = {}  # an array may be given twice

        def argument(parameter: Parameter, value: object) -> Argument:
            if isinstance(value, Local):
                return value
            if isinstance(value, np.ndarray) and parameter.space:
                key = (address(value), value.nbytes)
                if key not in buffers:
                    block = memory.hold(parameter.space, f"'{parameter.name}'", value.tobytes())
                    buffers[key] = (value, block)
                value = np.uint64(buffers[key][1].address)
            return _bytes_of(parameter, np.uint64(0) if value is None else value)

        launch = Launch(sizes, options, memory, self._clock)
        with np.errstate(all="ignore"):
            self.dispatch(kernel, launch, list(map(argument, parameters, given)))
        return _Outcome(launch, list(buffers.values()), variables)


class Usage(NamedTuple):
    registers: int  # of each lane
    stack_bytes: int


class MachineCode(Program):
    @abc.abstractmethod
    def usage(self, kernel: str) -> Usage: ...


def _by_axis(sizes: Sizes, default: int) -> tuple[int, ...]:
    return (*np.atleast_1d(sizes).tolist(), default, default)[:3]


def _bytes_of(parameter: Parameter, value: object) -> bytes:
    if not isinstance(value, np.ndarray | np.generic):
        raise Stop(f"'{parameter.name}' needs a NumPy value, not {type(value).__name__}")
    padding = bytes(value.itemsize * (value.size == 3 and value.nbytes < parameter.size))
    if len(data := value.tobytes() + padding) != parameter.size:
        raise Stop(f"'{parameter.name}' has {parameter.size} bytes, and got {value.nbytes}")
    return data
