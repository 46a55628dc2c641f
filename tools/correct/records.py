"""What the long checks found. It is committed, so that a test can tell when code is newer."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from tools.correct import layer


@dataclass
class Swept:
    """A function of one argument was right on every float."""

    digest: str
    decided: int  # how many inputs MPFR decided
    hardest: list[str]  # the inputs whose values are nearest to a midpoint, the nearest first


@dataclass
class Compared:
    """A function of one argument was run beside LLVM libc's on every float."""

    digest: str
    differs: list[str]  # the inputs; MPFR found ours right


@dataclass
class Sampled:
    """A function of two arguments was right on `count` pairs."""

    digest: str
    count: int = 0
    decided: int = 0
    ties: int = 0
    libc_differs: int | None = None


Record = TypeVar("Record", Swept, Compared, Sampled)


class File(Generic[Record]):
    def __init__(self, kind: type[Record]) -> None:
        self._kind: type[Record] = kind
        self._path = Path(__file__).with_name(f"{kind.__name__.lower()}.json")

    def read(self) -> dict[str, Record]:
        fields = json.loads(self._path.read_text("utf-8"))
        return {name: self._kind(**each) for name, each in fields.items()}

    def current(self) -> dict[str, Record]:
        """Returns the records whose functions have not changed since."""
        return {n: each for n, each in self.read().items() if each.digest == layer.digest(n)}

    def put(self, name: str, record: Record) -> None:
        records = sorted((self.read() | {name: record}).items())
        lines = (f' "{key}": {json.dumps(dataclasses.asdict(each))}' for key, each in records)
        self._path.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


SWEPT, COMPARED, SAMPLED = File(Swept), File(Compared), File(Sampled)
