"""Where the libraries are: `--sysroot`, the checkout's `build/`, the wheel, or the cache."""

import functools
import os

from clcforge import paths, tools
from clcforge.driver.plan import Root
from clcforge.version import __version__


def choose(sysroot: str | None) -> Root:
    if sysroot is not None:
        return Root(os.path.abspath(sysroot))
    if not paths.INSTALLED:
        return Root(str(paths.SOURCES / "build"), "build it with `scons target={target}`")
    if paths.SHIPPED.is_dir():
        return Root(str(paths.SHIPPED), "install clcforge again")
    folder = paths.user_cache() / f"{__version__}-{_key(tools.clang().command[0])}"
    return Root(str(folder / "build"), built_on_demand=True)


@functools.cache
def _key(clang: str) -> str:
    """Changes with the sources and the compiler. Asking clang its version would take too long."""
    status = os.stat(tools.located(clang))
    sources = sorted(
        os.path.join(folder, name)
        for folder, _, names in os.walk(paths.PACKAGE)
        for name in names
        if name.endswith((".j2", ".py"))
    )
    return paths.digest(sources, f"{status.st_size} {int(status.st_mtime)}")[:16]
