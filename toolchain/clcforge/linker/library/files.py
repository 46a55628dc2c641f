"""A library's file, read one symbol at a time through its index."""

import contextlib
import hashlib
import os
import time
from collections.abc import Callable

from clcforge import paths
from clcforge.errors import Error
from clcforge.files import write_atomically
from clcforge.ir.stored import StoredModule
from clcforge.linker.inputs import loader
from clcforge.linker.job import LibraryFile
from clcforge.linker.library import index

# The function attribute that says which layer of the build supplied a definition.
LAYER_ATTRIBUTE = "clcforge-layer"

# A file can change again within the resolution of its timestamps, so a fresh one is not remembered.
_TIMESTAMP_NANOSECONDS = 2_000_000_000
_MAX_REMEMBERED = 4096
_ROUNDED_DIVIDE = ("@_Z20__clc_rounded_divide", "@_Z17__clc_half_divide")


class Library(StoredModule):
    def __init__(self, path: str) -> None:
        super().__init__(self._record)
        self.path = path
        self._records: dict[str, str | None] = {}
        with open(path, "rb") as file:
            self._digest = hashlib.file_digest(file, "sha256").digest()
        self._lookup = self._stored_index() or self._rebuilt_index()

    def _record(self, key: str) -> str | None:
        if key not in self._records:
            if len(self._records) > _MAX_REMEMBERED:
                self._records.clear()
            try:
                self._records[key] = self._migrated(key)
            except index.Damaged:
                self._lookup = self._rebuilt_index()
                self._records[key] = self._migrated(key)
        return self._records[key]

    def _migrated(self, key: str) -> str | None:
        """A released sysroot's `portable` layer has the rounded quotient under another name."""
        found, earlier = self._lookup(key), key.replace(*_ROUNDED_DIVIDE)
        if found is None and earlier != key and self.path.endswith("portable.bc"):
            return (self._lookup(earlier) or "").replace(earlier, key) or None
        return found

    def layer_of(self, name: str) -> str | None:
        symbol = self.get(name)
        return symbol.attributes.value(LAYER_ATTRIBUTE) if symbol else None

    def _index_paths(self) -> list[Callable[[], str]]:
        """An index is beside its library or, if that folder is read-only, in the user's cache."""
        return [
            lambda: index.path_beside(self.path),
            lambda: str(paths.user_cache() / "indexes" / self._digest.hex()),
        ]

    def _stored_index(self) -> Callable[[str], str | None] | None:
        for path in self._index_paths():
            with contextlib.suppress(OSError, index.Damaged):
                return index.Index(path(), self._digest).get
        return None

    def _rebuilt_index(self) -> Callable[[str], str | None]:
        with open(self.path, "rb") as file:
            data = file.read()
        if not data:
            raise Error(
                f"library {self.path} is empty\n"
                "  a placeholder serves only for -###; build the library to link with it"
            )
        self._digest = hashlib.sha256(data).digest()
        records = index.records_in(loader.read_module(f"library {self.path}", data))
        for path in self._index_paths():
            with contextlib.suppress(OSError, index.Damaged):
                os.makedirs(os.path.dirname(path()), exist_ok=True)
                write_atomically(path(), index.serialise(records, self._digest))
                return index.Index(path(), self._digest).get
        return records.get


_opened: dict[str, tuple[tuple[int, ...], Library]] = {}


def open_library(file: LibraryFile) -> Library:
    """Hashes the library once, and again whenever the file system says that it has changed."""
    try:
        status = os.stat(file.path)
        stamp = (
            status.st_dev,
            status.st_ino,
            status.st_size,
            status.st_mtime_ns,
            status.st_ctime_ns,
        )
        known_stamp, library = _opened.get(file.path, ((), None))
        if library is None or known_stamp != stamp:
            is_old = time.time_ns() - status.st_ctime_ns > _TIMESTAMP_NANOSECONDS
            library = Library(file.path)
            _opened[file.path] = (stamp if is_old else (), library)
    except OSError as failure:
        raise Error(f"cannot read library {file.path}: {failure.strerror}") from None
    return library
