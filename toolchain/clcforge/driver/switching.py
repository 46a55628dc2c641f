"""`clcforge run` and `clcforge.enable`: our math in every GPU compiler that a program uses."""

import argparse
import functools
import importlib
import os
import signal
import sys
from collections.abc import Sequence

from clcforge import layouts, run, targets
from clcforge.driver import layout_folder, usage
from clcforge.errors import Error
from clcforge.run import python

_CANNOT_RUN, _NOT_FOUND = 126, 127  # as a shell has them


def enable(math: str | None = None) -> None:
    """Put our math into the GPU compilers of this process, and of the children that it starts.

    `math` is as for `--math`. A later call takes the place of an earlier one.
    """
    _switch(math, [], is_verbose=False)
    if str(python.SITE) not in sys.path:
        sys.path.insert(0, str(python.SITE))  # PyTorch's workers get theirs from this
    importlib.import_module(python.HOOKS).install()


def _switch(math: str | None, command: Sequence[str], *, is_verbose: bool) -> None:
    layouts.check_math(math)
    path = functools.partial(layout_folder.path, math=math)
    run.switch(os.environ, run.Request(math, command, is_verbose, path))


def from_command_line(arguments: Sequence[str]) -> int:
    """This process becomes the command, so signals and the exit status need no passing on."""
    parser = usage.Parser("run")
    parser.add_argument("--math", metavar="|".join(targets.MATH_CHOICES))
    parser.add_argument("-v", action="store_true")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args(arguments)
    command = options.command[options.command[:1] == ["--"] :]
    if not command or not command[0]:
        parser.error("a command is needed")
    _switch(options.math, command, is_verbose=options.v)
    for each in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and that is inherited
        signal.signal(each, signal.SIG_DFL)
    print(end="", flush=True)  # What a user's `sitecustomize` printed would be lost.
    try:
        os.execvp(command[0], command)
    except OSError as failure:
        Error(f"cannot run {command[0]}: {failure.strerror}").report()
        return _NOT_FOUND if isinstance(failure, FileNotFoundError) else _CANNOT_RUN
