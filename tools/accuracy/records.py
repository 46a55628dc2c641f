"""The sweep's stored results: a file for each function, type and target."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path

from tools.accuracy.judge import Verdict


@dataclass(frozen=True)
class Record:
    name: str
    type: str
    target: str
    key: str  # of the machine code and of what was asked of it
    bound: float
    is_complete: bool  # every input was tried
    processor: str
    seconds: float  # of CPU time
    verdict: Verdict

    @property
    def holds(self) -> bool:
        return self.verdict.holds(self.bound)

    def __str__(self) -> str:
        label = f"{self.name}-{self.type} on {self.target}"
        return (
            f"{'ok  ' if self.holds else 'FAIL'} {label:28} bound {self.bound:<5g} {self.verdict}"
        )


@dataclass(frozen=True)
class Store:
    folder: Path

    def _path(self, name: str, type_: str, target: str) -> Path:
        return self.folder / f"{target}-{name}-{type_}.json"

    def get(self, name: str, type_: str, target: str) -> Record | None:
        """A file that is cut short also gives None, and the sweep then makes it again."""
        try:
            fields = json.loads(self._path(name, type_, target).read_text())
            return Record(**fields | {"verdict": Verdict(**fields["verdict"])})
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            return None

    def put(self, record: Record) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self._path(record.name, record.type, record.target)
        path.write_text(json.dumps(dataclasses.asdict(record), indent=1))
