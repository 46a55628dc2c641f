"""Puts the built libraries into a wheel, so that its first use need not wait for them."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Each layout. And what `clcforge run` needs, over an installation or alone, in each math mode.
_LAYOUTS = """
from clcforge import layouts, targets
from clcforge.driver import layout_folder

of_run = [layouts.find("cuda"), layouts.find("rocm"), layouts.find("rocm").only_math]
for math in (None, *targets.MATH_CHOICES):
    for each in of_run if math else dict.fromkeys([*of_run, *layouts.LAYOUTS.values()]):
        print(layout_folder.folder(each, math, each.writer(None), None))
"""


class BuiltLibraries(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        root = Path(self.root)
        search = filter(None, [str(root / "toolchain"), os.environ.get("PYTHONPATH")])
        place = {"cwd": root, "env": {**os.environ, "PYTHONPATH": os.pathsep.join(search)}}
        subprocess.run([sys.executable, "-m", "SCons", "-Q", "progress=1"], check=True, **place)
        made = subprocess.check_output([sys.executable, "-c", _LAYOUTS], text=True, **place)
        for folder in (root / "build/lib", *map(Path, made.splitlines())):
            inside = folder.resolve().relative_to((root / "build").resolve())
            build_data["force_include"][str(folder)] = f"clcforge/built/{inside}"
