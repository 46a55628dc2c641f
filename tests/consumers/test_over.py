"""Our math over a vendor's installation."""

import os
import shutil

import numpy as np
import pytest

import clcforge
from support import checkouts, comgr
from support.checkouts import contents, scons, write
from support.consumers import BITCODE, LIBDEVICE, installed
from support.tools import need, run
from tools import peers, simulator

pytestmark = pytest.mark.usefixtures("built")

TOOLKIT = {LIBDEVICE: b"theirs", "nvvm/bin/cicc": b"cicc", "bin/nvcc": b"nvcc", "lib/a": b"a"}


@pytest.fixture(autouse=True)
def _nothing_is_named(monkeypatch):
    for name in ("HIP_DEVICE_LIB_PATH", "DEVICE_LIB_PATH", "ROCM_PATH", "HIP_PATH", "CUDA_PATH"):
        monkeypatch.delenv(name, raising=False)


def laid_out(folder, files):
    for name, data in files.items():
        write(folder / name, data.decode()).chmod(0o755)
    return folder


@pytest.fixture
def toolkit(tmp_path):
    return laid_out(tmp_path / "cuda ü", TOOLKIT)


def assert_is_over(folder, toolkit):
    ours = (clcforge.path("cuda", over="none") / LIBDEVICE).read_bytes()
    assert {name: (folder / name).read_bytes() for name in TOOLKIT} == {**TOOLKIT, LIBDEVICE: ours}
    assert contents(toolkit) == TOOLKIT


def test_a_toolkit_keeps_all_but_its_math(toolkit):
    folder = clcforge.path("cuda", over=toolkit)
    assert_is_over(folder, toolkit)
    assert clcforge.path("cuda", over=folder) == folder
    assert not (clcforge.path("cuda", over="none") / "bin").exists()


def test_mending_a_folder_never_writes_through_a_link(toolkit):
    folder = clcforge.path("cuda", over=toolkit)
    (folder / "bin").unlink()
    (folder / LIBDEVICE).unlink()
    (folder / LIBDEVICE).symlink_to(toolkit / LIBDEVICE)
    assert_is_over(clcforge.path("cuda", over=toolkit), toolkit)


@pytest.mark.parametrize("by", ["CUDA_HOME", "CUDA_PATH", "PATH"])
def test_the_toolkit_is_found_as_its_tools_find_it(by, toolkit, monkeypatch):
    monkeypatch.delenv("CUDA_HOME", raising=False)
    monkeypatch.setenv(by, f"{toolkit}/bin:{os.environ['PATH']}" if by == "PATH" else str(toolkit))
    assert_is_over(clcforge.path("cuda"), toolkit)


@pytest.mark.parametrize(
    "place", ["", BITCODE, "lib/amdgcn/bitcode", "lib/llvm/lib/clang/19/lib/amdgcn/bitcode"]
)
def test_rocm_keeps_all_but_its_math_and_the_path_follows_its_contents(
    place, tmp_path, monkeypatch
):
    rocm = laid_out(tmp_path / "rocm", {f"./{place}/{n}.bc": b"theirs" for n in ("ocml", "ockl")})
    laid_out(rocm, {"include/hip/hip_runtime.h": b"header"})
    monkeypatch.setenv("ROCM_PATH", str(rocm))
    folder, ours = clcforge.path("rocm"), clcforge.path("rocm", over="none") / "ocml.bc"
    for each in (folder, folder / BITCODE):
        found = {path.name: path.read_bytes() for path in each.glob("*.bc")}
        assert found == {"ocml.bc": ours.read_bytes(), "ockl.bc": b"theirs"}
    assert (folder / "include/hip/hip_runtime.h").exists() == bool(place)
    monkeypatch.setenv("HIP_DEVICE_LIB_PATH", str(folder))  # as after an earlier `export`
    assert clcforge.path("rocm") == folder
    write(rocm / place / "ockl.bc", "newer")
    assert (clcforge.path("rocm") / "ockl.bc").read_text() == "newer"
    assert (folder / "ockl.bc").read_text() == "theirs"


def test_a_rocm_that_needs_what_we_lack_is_refused(tmp_path):
    laid_out(tmp_path, {"ocml.bc": b"", "opencl.bc": b"__ocml_sin_f32__ocml_novel_2f16_Z3sinf"})
    with pytest.raises(clcforge.Error, match=r"opencl\.bc calls __ocml_novel_2f16, which"):
        clcforge.path("rocm", over=tmp_path)


def test_a_rocm_that_cannot_read_our_files_is_refused_or_passed_over(tmp_path, monkeypatch):
    run(need("clang-14"), "-c", "-emit-llvm", "-xc", "-", "-o", tmp_path / "ocml.bc", input=b"")
    with pytest.raises(clcforge.Error, match="has LLVM 14; our files need 16"):
        clcforge.path("rocm", over=tmp_path)
    monkeypatch.setenv("HIP_DEVICE_LIB_PATH", str(tmp_path))
    assert clcforge.path("rocm") == clcforge.path("rocm", over="none")


def test_rocms_runtime_builds_its_kernels_over_rocm_but_not_from_our_files_alone(tmp_path):
    def builds(over):
        variable = f"HIP_DEVICE_LIB_PATH={clcforge.path('rocm', over=over)}"
        return comgr.builds_the_runtimes_kernel(tmp_path, ["env", variable])

    assert not builds("none")
    assert builds(installed(peers.rocm, "ocml").parents[3])
    code, x = (tmp_path / "out").read_bytes(), np.float32([1e9])
    simulator.load(code)["k"](1, 1, x)
    assert b"turns_float" in code and abs(x[0] - np.sin(1e9)) < 2**-23


def test_install_over_a_toolkit_links_to_it_and_never_writes_there(toolkit, tmp_path):
    checkout, prefix = checkouts.small_copy(tmp_path / "checkout"), tmp_path / "prefix"
    for _ in range(2):
        scons(checkout, "install", "layout=cuda", f"over={toolkit}", f"prefix={prefix}")
    assert (prefix / "bin/nvcc").read_bytes() == b"nvcc"
    assert (prefix / LIBDEVICE).read_bytes().startswith(b"BC")
    said = scons(checkout, "install", "target=nvptx64", f"prefix={prefix}", succeeds=False)
    assert "lib leads into a vendor's installation" in said
    options = ("install", "layout=cuda", f"over={toolkit}", f"prefix={toolkit}")
    assert "is not ours" in scons(checkout, *options, succeeds=False)
    assert contents(toolkit) == TOOLKIT
    shutil.rmtree(prefix)
    scons(checkout, "install", "layout=cuda", f"prefix={prefix}", CUDA_HOME=str(toolkit))
    assert not (prefix / "bin").exists()
