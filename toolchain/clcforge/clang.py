"""Running clang, and turning its diagnostics into our errors."""

import contextlib
import os
import re
import signal
import subprocess
from collections.abc import Iterable, Iterator, Sequence

from clcforge import unsupported
from clcforge.errors import Error

# Not in a quoted line of the source, which starts with its number and a bar.
_DIAGNOSTIC = re.compile(
    r"^((?:In file included from .*\n)*)(?! *\d* \|)(?:(.*?): )?(?:fatal )?error: ", re.MULTILINE
)
_WARNING = re.compile(r"^(?:In file included from .*\n)*(?! *\d* \|).*?warning: ", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_SUMMARY = re.compile(r"^\d+ (warning|error).* generated.*\n?", re.MULTILINE)


def run(words: Sequence[str], name: str, text: bytes | None = None) -> tuple[bytes, str]:
    """Gives the output and the warnings for the file `name`, or for `text` under that name."""
    try:
        done = subprocess.run(_command(words, name, text), input=text or b"", capture_output=True)
    except (OSError, ValueError) as failure:
        raise Error(f"cannot run {words[0]}: {failure}") from None
    said = _SUMMARY.sub("", done.stderr.decode(errors="replace"))
    if done.returncode != 0:
        said = _COLOUR.sub("", said)
    if text is not None:
        said = re.sub(r"(?m)(^|(?<=included from ))<stdin>:", lambda _: f"{name}:", said)
    if done.returncode != 0:
        raise Error(*_messages(said) or [_failure(name, done.returncode, said)])
    return done.stdout, said


@contextlib.contextmanager
def printing(words: Sequence[str], name: str, text: bytes | None) -> Iterator[Iterable[bytes]]:
    """Gives the lines of an output that may be too long to keep, for a source that `run` took."""
    command, pipe = _command(words, name, text), subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        assert process.stdin and process.stdout
        try:
            with process.stdin:
                process.stdin.write(text or b"")
            yield process.stdout
            if status := process.wait():
                raise Error(_failure(name, status, ""))
        finally:
            process.kill()


def _failure(name: str, status: int, said: str) -> str:
    ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    hint = "\n  types or expressions that nest too deeply can overflow its stack"
    return f"clang failed on {name}: {said.strip() or ending}" + hint * (-status == signal.SIGSEGV)


def _command(words: Sequence[str], name: str, text: bytes | None) -> list[str]:
    path = os.path.join(".", name) if name.startswith(("-", "@")) else name
    return [*words, path if text is None else "-", "-o", "-"]


def warnings(said: str) -> list[str]:
    """Splits what `run` gave into warnings, each with its quoted lines and its notes."""
    starts = [match.start() for match in _WARNING.finditer(said)][1:]
    parts = (said[start:end] for start, end in zip([0, *starts], [*starts, None], strict=True))
    return [part.rstrip() for part in parts if part.strip()]


def _messages(said: str) -> list[str]:
    """Makes a message of each of clang's errors, with its place first and its notes after."""
    found = list(_DIAGNOSTIC.finditer(said))
    ends = [match.start() for match in found[1:]] + [len(said)]
    return [
        (f"{match[2]}: " if match[2] else "")
        + _with_hint(said[match.end() : end].rstrip())
        + "".join(f"\n  i{line[1:-1]}" for line in match[1].splitlines())
        for match, end in zip(found, ends, strict=False)
    ]


def _with_hint(message: str) -> str:
    """clang's first line names what it does not know, in quotes or as a feature."""
    names = re.findall(
        r"(?<=['\s])\w+(?=['(])|__opencl_c_\w+|blocks support", message.partition("\n")[0]
    )
    return message + next(filter(None, map(unsupported.hint, names)), "")
