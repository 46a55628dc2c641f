"""The `name=value` options of the build."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from clcforge import catalog, layouts, targets
from clcforge.build import layout
from clcforge.errors import UsageError, unknown
from clcforge.layouts import writer
from clcforge.layouts.installations import Installation
from clcforge.targets import Target

_OPTIONS = {
    "target": f"a comma list of {', '.join(targets.TARGETS)}, or all (default: all)",
    "verbose": "1 prints whole commands (default: 0)",
    "progress": "1 shows one bar in place of a line for each step (default: 0)",
    "cache": "a folder of built objects that several checkouts can share",
    "build": "the output folder (default: build)",
    "overrides": "a folder of your own overrides: DIR/<target>/*.cl, DIR/<target>/<library>/*.cl",
    "only": "a comma list of catalogue chapters, for a quick partial library",
    "llvm": "an older LLVM that must read the libraries: its version, its clang or its llvm-as",
    "prefix": "where `install` puts the sysroot",
    "layout": f"a comma list of {', '.join(layouts.LAYOUTS)}: `install` lays out a vendor's files",
    "math": f"{' or '.join(targets.MATH_CHOICES)}: the math mode of the layouts",
    "over": "a CUDA toolkit or ROCm: `install` gives it with our math, for one layout",
    "DESTDIR": "a staging folder that `install` puts before each path; also from the environment",
    "libclc": "1 also installs libclc.pc and libclc's file names (default: 0)",
    "clang_resource_dir": "also install the names that `clang --libclc-lib=` finds in this folder",
}
_OF_A_SYSROOT = ("target", "libclc", "clang_resource_dir")
_SWITCH = {"1": True, "yes": True, "true": True, "0": False, "no": False, "false": False}


class Install(NamedTuple):
    prefix: Path
    destdir: Path | None
    libclc: bool
    clang_resource_dir: Path | None
    layouts: list[tuple[layouts.Layout, writer.Writer]]
    over: Installation | None
    has_sysroot: bool
    math: str | None  # of the layouts

    def staged(self, path: Path) -> Path:
        return self.destdir / path.relative_to(path.anchor) if self.destdir else path


class Options(NamedTuple):
    targets: list[Target]
    verbose: bool
    progress: bool
    cache: Path | None
    build: Path
    overrides: Path | None
    chapters: list[str]
    writer: writer.Writer
    install: Install | None  # if there is a prefix


def help_text(usage: str = "scons [-j N] [-c] [install] [option=value ...]") -> str:
    lines = [f"  {f'{name}=':<21}{meaning}" for name, meaning in _OPTIONS.items()]
    return "\n".join([f"usage: {usage}", "", *lines, ""])


def parse(arguments: Mapping[str, str]) -> Options:
    if strangers := [name for name in arguments if name not in _OPTIONS]:
        raise UsageError(*(unknown("option", name, _OPTIONS) for name in strangers))
    names = arguments.get("target", "all").split(",")
    chosen = [
        target
        for name in names
        for target in (targets.TARGETS.values() if name == "all" else [targets.find(name)])
    ]
    only = [name for name in arguments.get("only", "").split(",") if name]
    for name in only:
        if not layout.selected_chapters([name]):
            raise UsageError(unknown("chapter", name, catalog.chapter_names()))
    install, llvm = _install(arguments), arguments.get("llvm")
    has_libraries = install is None or install.has_sysroot  # a layout has a writer of its own
    return Options(
        targets=list({target.name: target for target in chosen}.values()),
        verbose=_switch(arguments, "verbose"),
        progress=_switch(arguments, "progress"),
        cache=_folder(arguments, "cache"),
        build=_folder(arguments, "build") or Path("build").absolute(),
        overrides=_checked_overrides(_folder(arguments, "overrides")),
        chapters=layout.selected_chapters(only),
        writer=writer.for_llvm(llvm) if llvm and has_libraries else writer.Writer(),
        install=install,
    )


def check_goal(options: Options, *, is_install: bool) -> None:
    if is_install and options.install is None:
        raise UsageError("install needs prefix=DIR")
    if not is_install and options.install and options.install.layouts:
        raise UsageError("layout= is an option of `install`")


def _install(arguments: Mapping[str, str]) -> Install | None:
    prefix = _folder(arguments, "prefix")
    names = arguments["layout"].split(",") if "layout" in arguments else []
    chosen = [layouts.find(name) for name in dict.fromkeys(names)]
    layouts.check_math(arguments.get("math"))
    if "math" in arguments and not chosen:
        raise UsageError("math= needs layout=: a sysroot has every mode, and --math picks one")
    if "over" in arguments and len(chosen) != 1:
        raise UsageError("over= needs layout=cuda or layout=rocm")
    if prefix is None:
        if chosen:
            raise UsageError("layout= needs `install prefix=DIR`; or use `clcforge path`")
        return None
    over = chosen[0].installation(arguments["over"]) if "over" in arguments else None
    chosen = [each.only_math or each for each in chosen] if over else chosen
    return Install(
        prefix=prefix,
        destdir=_folder(arguments, "DESTDIR") or _folder(os.environ, "DESTDIR"),
        libclc=_switch(arguments, "libclc"),
        clang_resource_dir=_folder(arguments, "clang_resource_dir"),
        layouts=[(each, each.writer(arguments.get("llvm") or None, over)) for each in chosen],
        over=over,
        has_sysroot=not chosen or any(name in arguments for name in _OF_A_SYSROOT),
        math=arguments.get("math"),
    )


def _switch(arguments: Mapping[str, str], name: str) -> bool:
    value = arguments.get(name, "0").lower()
    if value not in _SWITCH:
        raise UsageError(unknown(f"value of {name}", value, _SWITCH))
    return _SWITCH[value]


def _folder(arguments: Mapping[str, str], name: str) -> Path | None:
    return Path(arguments[name]).expanduser().absolute() if arguments.get(name) else None


def _checked_overrides(folder: Path | None) -> Path | None:
    """A misplaced file would be ignored without a word, so the folder's shape is checked."""
    if folder is None:
        return None
    if not folder.is_dir():
        raise UsageError(f"overrides={folder} is not a folder")
    places = [f"{t}/{library}" for t in targets.TARGETS for library in ("", *layout.LIBRARIES)]
    for path in sorted(folder.rglob("*")):
        if layout.language_of(path) and all(path.parent != folder / place for place in places):
            raise UsageError(
                f"{path} is not in {folder}/<target>/ or {folder}/<target>/<library>/\n"
                f"  targets: {', '.join(targets.TARGETS)}\n"
                f"  libraries: {', '.join(layout.LIBRARIES)}"
            )
    return folder
