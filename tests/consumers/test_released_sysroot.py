"""A sysroot that a release installed, by that release's own build, links with today's driver."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

import clcforge
from support import checkouts, pocl
from support.tools import ROOT, clcforge_command, missing, need, run
from tools import simulator

RELEASE, WITH_MODES = "4a925cf", "9316d6c"
SHRINK = """
import pathlib, sys
from support import checkouts
checkouts.small_copy(pathlib.Path(sys.argv[1]))
"""
WHOLE_KERNEL = """
float __imf_fadd_rd(float, float);
kernel void k(global float *p) { p[get_global_id(0)] = __imf_fadd_rd(sin(p[0]), sign(p[1])); }
"""


def unpacked(commit, folder):
    archive = folder / "a.tar"
    if subprocess.run([need("git"), "archive", "-o", archive, commit], cwd=ROOT).returncode:
        missing(f"this copy of the project lacks the history back to {commit}")
    shutil.unpack_archive(archive, folder / "release")
    return folder / "release"


@pytest.mark.slow
def test_its_math_modes_still_divide_correctly_in_spirv(tmp_path):
    sysroot = tmp_path / "sysroot"
    checkouts.scons(
        unpacked(WITH_MODES, tmp_path), "install", "target=spirv64", f"prefix={sysroot}"
    )
    source = """kernel void k(global float4 *x, global float4 *y) {
      x[get_global_id(0)] /= sqrt(y[get_global_id(0)]);
    }"""
    x, y = np.random.default_rng(0).uniform(0.1, 9, (2, 4096)).astype(np.float32)
    for mode in ("portable", "correct"):
        code = clcforge.compile(
            source, "spirv64", options=[f"--math={mode}", f"--sysroot={sysroot}"]
        )
        got = x.copy()
        pocl.launch(code, "k", (1024,), None, got, y)
        assert "OpFDiv" not in pocl.disassembled(code)
        np.testing.assert_array_equal(got, x / np.sqrt(y))


@pytest.mark.parametrize("is_whole", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_it_links_whatever_needs_no_newer_library(tmp_path, is_whole):
    release, sysroot = unpacked(RELEASE, tmp_path), tmp_path / "sysroot"
    if not is_whole:
        environment = checkouts.clean_environment(PYTHONPATH="toolchain:tests")
        run(sys.executable, "-c", SHRINK, tmp_path / "small", cwd=release, env=environment)
        release = tmp_path / "small"
    checkouts.scons(release, "install", "target=amdgcn", f"prefix={sysroot}")
    assert not (sysroot / "lib/amdgcn/libdevice-ocml.bc").exists()

    def compiled(source, *options):
        kernel = checkouts.write(tmp_path / "k.cl", source)
        command = ("cc", kernel, "--target=amdgcn", "--sysroot", sysroot, *options)
        return clcforge_command(*command, "-o", tmp_path / "k.hsaco")

    for options in ([], ["-cl-fast-relaxed-math", "--cpu=gfx950"], ["--device-lib=all"]):
        done = compiled(WHOLE_KERNEL if is_whole else checkouts.SMALL_KERNEL, *options)
        assert done.returncode == 0 and not done.stderr, done.stderr
        p = np.float32([-2, 5])
        simulator.load((tmp_path / "k.hsaco").read_bytes())["k"](1, 1, p)
        assert p[0] == pytest.approx(np.sin(-2) + 1 if is_whole else -1, abs=2**-20)
    done = compiled(
        "float __ocml_sin_f32(float); kernel void k(global float *p) { *p = __ocml_sin_f32(*p); }"
    )
    assert done.returncode == 1 and "undefined symbol '__ocml_sin_f32'" in done.stderr
