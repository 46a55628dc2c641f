"""The subcommands of `clcforge`."""

import itertools
import os
import sys
from collections.abc import Sequence

from clcforge import targets
from clcforge.driver import languages, outputs, plan, roots, unused, writing
from clcforge.driver import options as options_
from clcforge.driver.diagnostics import Warnings, unexpected
from clcforge.errors import Error, UsageError, unknown
from clcforge.version import __version__


def _link(arguments: Sequence[str]) -> None:
    options = options_.parse(arguments)
    if not any(each.role in ("input", "-l") for each in options.files):
        raise UsageError("there is no input\n  see `clcforge cc --help`")
    if "-v" in options.given:
        print(f"clcforge {__version__}", file=sys.stderr)
    commands = outputs.one_for_each(options)
    for each in commands:
        if "-###" in options.given:
            _print_plan(each)
        else:
            outputs.check(each)
    problems: list[str] = []
    for each in [] if "-###" in options.given else commands:
        try:
            _carry_out(each)
        except UsageError:
            raise
        except Error as failure:
            problems += failure.messages
    if problems:
        raise Error(*problems)


def _carry_out(options: options_.Options) -> None:
    from clcforge.driver import execute

    output, files_read, _ = execute.run(options, warn=sys.stderr.write)
    outputs.write(options, output, files_read)


def _legalize(arguments: Sequence[str]) -> None:
    from clcforge.driver import legalize

    options = options_.parse(arguments)
    if options.output is None:
        raise UsageError("-o OUT is needed")
    writing.refuse_to_overwrite(options.output, options.inputs)
    writing.write(options.output, legalize.run(options))


def _print_plan(options: options_.Options) -> None:
    import shlex

    warnings = Warnings(options.front_end, sys.stderr.write)
    warnings.add_own(unused.in_options(options))
    devices, lines = plan.devices(options), []
    implied = (languages.target_of(languages.of(f.path, f.language)) for f in options.files)
    for named, cpu in devices:
        target = named or next(filter(None, implied), None)
        if target is None:
            raise UsageError("-### opens no input, so it needs --target")
        job = plan.make(options, target, cpu or target.default_cpu, roots.choose(options.sysroot))
        warnings.add_own(plan.warnings(job, options))
        lines += plan.describe(job, options)
    if len(devices) > 1:
        lines.append(["bundle", *options.offload_archs, options.output or "-"])
    writing.print_lines(map(shlex.join, lines))


def _build(arguments: Sequence[str]) -> int:
    from clcforge.driver import building

    return building.scons(arguments)


def _install(arguments: Sequence[str]) -> int:
    return _build(["install", *arguments])


def _info(arguments: Sequence[str]) -> int:
    from clcforge.driver import info

    writing.print_lines(info.report(arguments))
    return 0


def _path(arguments: Sequence[str]) -> None:
    from clcforge.driver import layout_folder

    writing.print_lines([str(layout_folder.from_command_line(arguments))])


def _run(arguments: Sequence[str]) -> int:
    from clcforge.driver import switching

    return switching.from_command_line(arguments)


def _is_option_of_run(word: str) -> bool:
    return (word.startswith("-") and word != "--") or word in targets.MATH_CHOICES


_COMMANDS = {
    "run": _run,
    "cc": _link,
    "link": _link,
    "legalize": _legalize,
    "build": _build,
    "install": _install,
    "path": _path,
    "info": _info,
}


def main(arguments: Sequence[str]) -> int:
    try:
        if not arguments:
            raise UsageError(
                f"a command is needed: {', '.join(_COMMANDS)}\n  see `clcforge --help`"
            )
        # What follows `run`'s own options is another program's.
        own = arguments
        if arguments[0] == "run":
            own = list(itertools.takewhile(_is_option_of_run, arguments[1:]))
        if {"-h", "--help"}.intersection(own):
            from clcforge.driver import usage

            writing.print_lines(usage.of(arguments[0]).splitlines())
        elif "--version" in own:
            writing.print_lines([f"clcforge {__version__}"])
        elif arguments[0] in _COMMANDS:
            return _COMMANDS[arguments[0]](arguments[1:]) or 0
        else:
            raise UsageError(unknown("command", arguments[0], _COMMANDS))
    except Error as failure:
        return failure.report()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # such as `clcforge info sin | head`
        return 1
    except Exception as failure:
        if os.environ.get("CLCFORGE_DEBUG"):
            raise
        return unexpected(failure).report()
    return 0
