"""Running the SCons build: for `clcforge build` and `install`, and on first use."""

import contextlib
import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from clcforge import paths
from clcforge.driver import roots
from clcforge.errors import Error, UsageError
from clcforge.files import write_atomically

_PATH_OPTIONS = ("cache", "build", "overrides", "prefix", "DESTDIR", "clang_resource_dir")
_CHANGES_LIBRARIES = ("overrides", "only")


def scons(arguments: Sequence[str]) -> int:
    """`scons` with these arguments, wherever the user is."""
    words, given = [], set()
    for word in arguments:
        name, _, value = word.partition("=")
        given.add(name)
        is_path = (name in _PATH_OPTIONS and value) or (name == "llvm" and os.sep in value)
        is_path = is_path or (name == "over" and value != "none")
        words.append(f"{name}={os.path.abspath(os.path.expanduser(value))}" if is_path else word)
    if os.environ.get("DESTDIR") and "DESTDIR" not in given:
        words.append(f"DESTDIR={os.path.abspath(os.environ['DESTDIR'])}")
    if not paths.INSTALLED:
        return _run(paths.SOURCES, words)
    if "build" in given:
        return _run(Path.cwd(), words)
    # An install rewrites its own copies for an older LLVM, and a build the libraries themselves.
    if changing := given & {*_CHANGES_LIBRARIES, *["llvm"] * ("install" not in arguments)}:
        raise UsageError(f"{min(changing)}= needs build=DIR, since the cache holds stock libraries")
    if paths.SHIPPED.is_dir():
        return _from_the_wheel(words)
    return _run(_writable(Path(roots.choose(None).path).parent), words)


def _from_the_wheel(words: Sequence[str]) -> int:
    """Nothing needs building, so SCons's own flags, such as `-j 4`, have nothing to act on."""
    from clcforge.build import install, options

    named = dict(word.split("=", 1) for word in words if "=" in word and word[0] != "-")
    others = [word for word in words if word.split("=")[0] not in named and word != "install"]
    if refused := [word for word in others if not re.fullmatch(r"-Q|-j\d*|\d+", word)]:
        raise UsageError(f"{refused[0]} needs build=DIR, since the libraries came with the package")
    chosen = options.parse({**named, "build": str(paths.SHIPPED)})
    options.check_goal(chosen, is_install="install" in words)
    if chosen.install and "install" in words:
        folders = (paths.SHIPPED / "lib" / each.name for each in chosen.targets)
        install.install(chosen, [file for each in folders for file in sorted(each.rglob("*.bc*"))])
    else:
        print(f"clcforge: the libraries came with the package, in {paths.SHIPPED}", file=sys.stderr)
    return 0


def _run(top: Path, words: Sequence[str], *, quiet_stdout: bool = False) -> int:
    import subprocess

    command = [sys.executable, "-P", "-m", "SCons", "-Q", "-f", str(paths.SOURCES / "SConstruct")]
    return subprocess.run(
        [*command, "--no-site-dir", *words],
        cwd=top,
        env=paths.python_environment(),
        stdin=subprocess.DEVNULL,
        stdout=2 if quiet_stdout else None,  # standard output may be carrying the user's code
    ).returncode


def _writable(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as failure:
        raise _unwritable(folder, failure) from None
    return folder


def _unwritable(folder: Path, failure: OSError) -> Error:
    return Error(
        f"cannot make the cache folder {folder}: {failure.strerror}\n"
        "  set CLCFORGE_CACHE to a writable folder, or use --sysroot"
    )


def ensure_built(root: str, target: str, libraries: Sequence[Path] = ()) -> None:
    """Build these libraries of a target, or all, into the cache, unless they are there, intact."""
    build = Path(root)
    record = _Record(build, target)
    if record.has(libraries):
        return
    from filelock import FileLock

    lock = FileLock(_writable(build.parent) / "lock")
    try:
        lock.acquire()
    except OSError as failure:
        raise _unwritable(build.parent, failure) from None
    try:
        if not record.has(libraries):
            _build_in_cache(build, target, libraries, record)
    finally:
        lock.release()


def _build_in_cache(build: Path, target: str, libraries: Sequence[Path], record: "_Record") -> None:
    print(f"clcforge: building the {target} libraries in {build}, once", file=sys.stderr)
    if record.path.exists() and not record.is_intact():
        _discard(build, target)
    # SCons saves its state only at exit, so a killed build resumes from this cache.
    words = [f"target={target}", "progress=1", f"cache={build.parent / 'objects'}"]
    words += [str(each.relative_to(build.parent)) for each in libraries]
    has_leftovers = build.exists()
    status = _run(build.parent, words, quiet_stdout=True)
    if status != 0 and has_leftovers:
        _discard(build, target)
        status = _run(build.parent, words, quiet_stdout=True)
    if status != 0:
        raise Error(f"building the {target} libraries failed; the messages are above")
    record.write(is_whole=not libraries)
    shutil.rmtree(build.parent / "objects", ignore_errors=True)


def build_in_checkout(target: str, libraries: Sequence[Path]) -> None:
    print(f"clcforge: building the {target} libraries in {paths.SOURCES}", file=sys.stderr)
    goals = [str(each.relative_to(paths.SOURCES)) for each in libraries]
    if _run(paths.SOURCES, [f"target={target}", "progress=1", *goals], quiet_stdout=True) != 0:
        raise Error(f"building the {target} libraries failed; the messages are above")


def _discard(build: Path, target: str) -> None:
    """Remove all that may be damaged. Other targets' libraries have records of their own."""
    inside = [path for path in build.glob("*") if path.name != "lib"]
    for path in (*inside, build / "lib" / target, build.parent / "objects"):
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)


class _Record:
    """The size, time and hash of each library that has been built, and whether that is all."""

    def __init__(self, build: Path, target: str) -> None:
        self._folder = build / "lib" / target
        self.path = build.parent / f"{target}.json"

    def _read(self) -> tuple[dict[str, list[object]], bool]:
        try:
            entries, is_whole = json.loads(self.path.read_bytes())
            return {name: [stamp, digest] for name, (stamp, digest) in entries.items()}, is_whole
        except (OSError, ValueError, TypeError, AttributeError):
            return {}, False

    def _stamp(self, name: str) -> list[int] | None:
        with contextlib.suppress(OSError):
            status = os.stat(self._folder / name)
            return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        return None

    def has(self, libraries: Sequence[Path]) -> bool:
        """Tells whether these libraries are built. An empty list stands for all of them."""
        entries, is_whole = self._read()
        names = {str(each.relative_to(self._folder)) for each in libraries}
        return (names <= entries.keys() if names else is_whole) and self.is_intact()

    def is_intact(self) -> bool:
        """A cache that was copied has new times. Those are recorded, unless it is read-only."""
        entries, is_whole = self._read()
        changed = {n: digest for n, (stamp, digest) in entries.items() if self._stamp(n) != stamp}
        intact = bool(entries) and all(
            self._stamp(name) and paths.digest([self._folder / name]) == digest
            for name, digest in changed.items()
        )
        if intact and changed:
            with contextlib.suppress(OSError):
                self.write(is_whole=is_whole)
        return intact

    def write(self, *, is_whole: bool) -> None:
        names = [str(path.relative_to(self._folder)) for path in self._folder.rglob("*.bc")]
        entries = {n: [self._stamp(n), paths.digest([self._folder / n])] for n in sorted(names)}
        write_atomically(self.path, [json.dumps([entries, is_whole]).encode()])
