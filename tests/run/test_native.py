"""nvcc and clang under `clcforge run`, on programs with a launch."""

import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support import comgr
from support.checkouts import write
from support.consumers import (
    ANGLES,
    assert_close,
    holds_our_sine,
    installed,
    loaded,
    need_package,
    under_run,
)
from support.tools import need, run
from tools import peers

pytestmark = pytest.mark.usefixtures("built")

PROGRAM = """
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif
extern "C" __global__ void k(float *x, float *cosines) {
  sincosf(x[threadIdx.x], x + threadIdx.x, cosines + threadIdx.x);
}
int main() { k<<<1, 128>>>(nullptr, nullptr); }
"""


def assert_is_ours_and_right(listing, cpu):
    assert holds_our_sine(listing)
    sines, cosines = ANGLES.copy(), np.zeros_like(ANGLES)
    loaded(listing, cpu)["k"](128, 128, sines, cosines)
    assert_close(sines, "sin", ANGLES, ulp=2)
    assert_close(cosines, "cos", ANGLES, ulp=2)


def quietly(*command, **settings):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **settings)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("cpu", ["sm_90", "sm_100"])
def test_nvcc(cpu, tmp_path, monkeypatch):
    monkeypatch.setenv("NVCC_APPEND_FLAGS", "-DTHEIRS")
    source = write(tmp_path / "k.cu", f"#ifndef THEIRS\n#error\n#endif\n{PROGRAM}")
    command = [need("nvcc"), f"-arch={cpu}", "--keep", "-c", source]
    run(*command, cwd=tmp_path)
    assert not holds_our_sine((tmp_path / "k.ptx").read_text())
    quietly(*under_run(), *command, cwd=tmp_path)
    assert_is_ours_and_right((tmp_path / "k.ptx").read_text(), cpu)


def as_a_child(*command):
    return ["sh", "-c", shlex.join(map(str, command))]


@pytest.mark.parametrize("names_toolkit", [False, True])
@pytest.mark.parametrize("tool", ["clang-19", "clang-22"])
def test_clang_for_cuda(tool, names_toolkit, tmp_path):
    toolkit = installed(peers.cuda, "bin").parent
    command = [need(tool), "--offload-arch=sm_90", "-O3", "-Wno-unknown-cuda-version", "-c"]
    command += [write(tmp_path / "k.cu", PROGRAM), "-save-temps"]
    # clang includes these whether or not the toolkit has them.
    for name in ("curand_mtgp32_kernel.h", "texture_fetch_functions.h"):
        command += ["-idirafter", write(tmp_path / "lacking" / name, "").parent]
    command += [f"--cuda-path={toolkit}"] * names_toolkit
    # clang 19 cannot join the two halves with CUDA 13's `fatbinary`.
    for half in ["--offload-device-only", "--offload-host-only"] if tool == "clang-19" else ["-c"]:
        quietly(*under_run(), *as_a_child(*command, half), cwd=tmp_path)
    (ptx,) = tmp_path.glob("*sm_90.s")
    assert_is_ours_and_right(ptx.read_text(), "sm_90")


@pytest.mark.parametrize("how", ["found", "named", "named by a child", "alone"])
@pytest.mark.parametrize("tool", ["clang-19", "clang-22"])
def test_clang_for_hip(tool, how, tmp_path, monkeypatch):
    bitcode = installed(peers.rocm, "ocml").parent
    rocm = bitcode.parents[2]
    if how in ("found", "named by a child"):
        monkeypatch.setenv("ROCM_PATH", str(rocm))
    command = [need(tool), "--offload-arch=gfx942", "-O3", "-c", "-save-temps"]
    command += [write(tmp_path / "k.hip", PROGRAM), "--hip-version=6.3"]
    command += [f"--hip-path={need_package('triton')}/backends/amd"]  # for HIP's headers
    command += [f"-B{Path(need('ld.lld-22')).resolve().parent}"]
    command += [f"--rocm-device-lib-path={bitcode}"] * how.startswith("named")
    # clang 19 cannot join the two halves with the bundler of 22.
    command += ["--offload-device-only", "--no-gpu-bundle-output"] * (tool == "clang-19")
    quietly(*under_run(), *(command if how == "named" else as_a_child(*command)), cwd=tmp_path)
    (listing,) = tmp_path.glob("*gfx942.s")
    assert_is_ours_and_right(listing.read_text(), "gfx942")


@pytest.mark.parametrize("tool", ["clang-14", "clang-22"])
def test_plain_c_is_compiled_with_no_word(tool, tmp_path):
    source = write(tmp_path / "c.c", "int main(void) { return THEIRS; }")
    edits = "CCC_OVERRIDE_OPTIONS=#+-DTHEIRS=7"
    quietly("env", edits, *under_run(), need(tool), "-Werror", source, "-o", tmp_path / "c")
    assert subprocess.run(tmp_path / "c").returncode == 7


def test_a_clang_that_is_too_old_for_hip_is_named():
    command = [*under_run(), need("clang-14"), "-x", "hip", "--version"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and done.stderr.count("HIP keeps ROCm's math, since LLVM 14") == 1


@pytest.mark.parametrize("has_rocm", [False, True])
def test_rocms_runtime_can_still_build_its_own_kernels(has_rocm, tmp_path, monkeypatch):
    if has_rocm:
        monkeypatch.setenv("ROCM_PATH", str(installed(peers.rocm, "ocml").parents[3]))
    assert comgr.builds_the_runtimes_kernel(tmp_path, under_run())
