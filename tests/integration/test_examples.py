"""The examples, run from a copy outside the checkout."""

import os
import shutil
import sys

import ml_dtypes
import numpy as np
import pytest

from support import checkouts
from support.tools import ROOT, need, ptxas, run
from tools import simulator


@pytest.fixture
def examples(built, tmp_path, monkeypatch):
    for name, value in checkouts.with_command(ROOT, tmp_path / "bin").items():
        monkeypatch.setenv(name, value)
    return shutil.copytree(ROOT / "examples", tmp_path / "my examples")


def assert_shades(code, density):
    colour = np.float32([0, 0, 0, 2])
    simulator.load(code)["shade"](1, 1, colour, np.float32([3, 0, 4, 0]))
    np.testing.assert_allclose(colour, np.array([0.6, 0, 0.8, 0]) * np.exp(-2 * density), 1e-6)


def follows_the_header(examples, build, output):
    """Builds, does nothing the second time, and builds again when the header changes."""
    build()
    first, time = output.read_bytes(), output.stat().st_mtime_ns
    assert b"gfx1100" in first
    assert_shades(first, 0.25)
    build()
    assert output.stat().st_mtime_ns == time
    header = checkouts.write(examples / "kernels/fog.h", "#define FOG_DENSITY 3.0f\n")
    os.utime(header, ns=(time + 10**9,) * 2)
    build()
    assert_shades(output.read_bytes(), 3)


def test_scons(examples):
    folder = examples / "scons"
    follows_the_header(
        examples, lambda: run(sys.executable, "-m", "SCons", cwd=folder), folder / "shade.hsaco"
    )
    ptxas((folder / "shade.ptx").read_bytes(), folder)


def test_make(examples):
    folder = examples / "make"
    follows_the_header(examples, lambda: run(need("make"), cwd=folder), folder / "shade.hsaco")


def test_cmake_with_an_installed_sysroot(examples):
    cmake, folder = need("cmake"), examples / "cmake"
    run("clcforge", "install", "target=amdgcn", "prefix=sysroot", cwd=examples)
    moved = (examples / "sysroot").rename(examples / "moved")
    run(cmake, "-B", "out", f"-DCMAKE_PREFIX_PATH={moved}", cwd=folder)
    follows_the_header(
        examples, lambda: run(cmake, "--build", "out", cwd=folder), folder / "out/shade.hsaco"
    )


def test_jit(examples):
    run(sys.executable, "jit/jit.py", cwd=examples)
    ptxas((examples / "sines.ptx").read_bytes(), examples)
    angles = np.float32([0.5, -3, 100, 200000])
    for name in ("sines.hsaco", "sines.ptx"):
        out = np.zeros(4, np.uint16)
        simulator.load((examples / name).read_bytes())["sines"](4, 4, out, angles)
        assert (out.view(ml_dtypes.bfloat16) == np.sin(angles).astype(ml_dtypes.bfloat16)).all()
