"""Python runs this at its start. It loads our hooks, and then the file whose place it took."""

import importlib.machinery
import importlib.util
import os
import sys


def _run_the_next() -> None:
    others = (each for each in sys.path if not os.path.isdir(os.path.join(each, "_clcforge_hooks")))
    spec = importlib.machinery.PathFinder.find_spec(__name__, list(others))
    if spec and spec.loader:
        sys.modules[__name__] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


try:
    if os.environ.get("CLCFORGE_RUN"):
        importlib.import_module("_clcforge_hooks").install()
finally:
    _run_the_next()
