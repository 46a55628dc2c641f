"""`clcforge path`, and `layout=` and `llvm=` in the build and the install."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import clcforge
from clcforge.ir import llvm
from clcforge.ir.raw_bitcode import producer_version
from clcforge.layouts import writer
from support import checkouts
from support.checkouts import SMALL_KERNEL, contents, scons, steps, write
from support.consumers import BITCODE, LIBDEVICE
from support.tools import clcforge_command, missing, need
from tools import peers, simulator


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return checkouts.small_copy(tmp_path_factory.mktemp("small") / "a chéckout")


def command_in(package, *arguments, **environment):
    environment = checkouts.clean_environment(PYTHONPATH=str(package), **environment)
    command = [sys.executable, "-P", "-m", "clcforge", *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def versions(folder, pattern="*.bc"):
    return {producer_version(path.read_bytes()) for path in folder.rglob(pattern)}


def links(sysroot, folder):
    kernel, x = write(folder / "k.cl", SMALL_KERNEL), np.float32([-4])
    options = ("--target=amdgcn", "--sysroot", sysroot, "-o", "-")
    done = clcforge_command("cc", kernel, *options, text=False)
    assert not done.stderr
    simulator.load(done.stdout)["k"](1, 1, x)
    return -1 <= x[0] < 0  # a test may have changed the factor in `fabs`


def test_the_command_prints_the_folder_and_nothing_else(built):
    done = clcforge_command("path", "cuda")
    assert (done.stdout, done.stderr) == (f"{clcforge.path('cuda')}\n", "")
    library = (clcforge.path("cuda") / LIBDEVICE).read_bytes()
    assert library == writer.Writer(7).library(built / "lib/nvptx64/libdevice-nv.bc")


def test_rocms_own_folder_has_no_other_file_or_constant(built):
    try:
        theirs = peers.rocm("ocml").parent
    except clcforge.Error as failure:
        missing(str(failure))
    ours = clcforge.path("rocm", over="none") / BITCODE
    assert {p.name for p in theirs.iterdir()} - {p.name for p in ours.iterdir()} == {"asanrtl.bc"}

    def constants(path):
        return set(re.findall(r"(?m)^@.*", llvm.printed(path.read_bytes())))

    for path in theirs.glob("oclc_*.bc"):
        assert constants(path) <= constants(ours / path.name), path.name
    assert any("constant i8 1" in each for each in constants(ours / "oclc_daz_opt_on.bc"))


def test_a_folder_is_built_once_and_again_when_it_is_stale_or_damaged(checkout):
    def library():
        done = command_in(checkout / "toolchain", "path", "rocm", "--over=none")
        assert done.stdout.startswith(f"{checkout}/build/layouts/rocm-"), done.stderr
        return Path(done.stdout.strip()) / BITCODE / "opencl.bc"

    path = library()
    first, time = path.read_bytes(), path.stat().st_mtime_ns
    assert library().stat().st_mtime_ns == time
    for damage in (lambda: path.write_bytes(first[:100]), path.unlink):
        damage()
        assert library().read_bytes() == first
    write(checkout / "templates/factor.j2", "{% set factor = 3 %}\n")
    scons(checkout, "target=amdgcn")
    assert library().read_bytes() != first == path.read_bytes()


def test_an_installed_package_builds_into_the_cache_and_keeps_it_stock(tmp_path):
    package = checkouts.as_installed(checkouts.small_copy(tmp_path / "copy"))
    cache, tool = {"CLCFORGE_CACHE": str(tmp_path / "cache")}, need("clang-19")
    done = command_in(package, "path", "cuda", "--llvm", tool, **cache)
    assert re.fullmatch(f"{tmp_path}/cache/.*/cuda-llvm19-\\w+\n", done.stdout), done.stderr
    assert versions(tmp_path / "cache", "libdevice.10.bc") == {"19.0"}
    assert "llvm= needs build=DIR" in command_in(package, "build", f"llvm={tool}", **cache).stderr
    options = ("layout=cuda", f"llvm={tool}", f"prefix={tmp_path / 'p'}")
    assert command_in(package, "install", *options, **cache).returncode == 0
    assert versions(tmp_path / "p") == {"19.0"}
    assert versions(tmp_path / "cache", "libdevice-nv.bc") == {"22.1"}


def test_install_lays_out_only_what_is_asked_for(checkout, tmp_path):
    scons(checkout, "install", "layout=cuda,rocm", f"prefix={tmp_path}")
    assert {path.name for path in tmp_path.iterdir()} == {"amdgcn", "nvvm", "share"}
    assert {LIBDEVICE, f"{BITCODE}/oclc_isa_version_942.bc"} < set(contents(tmp_path))
    scons(checkout, "install", "layout=rocm", "target=amdgcn", f"prefix={tmp_path}")
    assert links(tmp_path, tmp_path)


def test_a_layout_of_several_targets_builds_each(checkout, tmp_path):
    scons(checkout, "install", "layout=dpcpp", f"prefix={tmp_path}")
    names = ("devicelib-amdgcn-amd-amdhsa", "devicelib-nvptx64-nvidia-cuda", "libsycl-cmath-fp64")
    assert {f"lib/{name}.bc" for name in names} < set(contents(tmp_path))


def test_a_vendors_file_is_never_replaced(checkout, tmp_path):
    write(tmp_path / BITCODE / "ocml.bc", "theirs")
    output = scons(checkout, "install", "layout=rocm", f"prefix={tmp_path}", succeeds=False)
    assert "ocml.bc exists and is not ours" in output
    assert contents(tmp_path) == {f"{BITCODE}/ocml.bc": b"theirs"}


def test_an_install_for_an_older_llvm_leaves_the_build_as_it_is(checkout, tmp_path):
    scons(checkout, "target=amdgcn")
    options = ("target=amdgcn", "layout=rocm", "libclc=1", f"llvm={need('clang-16')}")
    output = scons(checkout, "install", *options, f"prefix={tmp_path}")
    assert steps(output, "compile") == steps(output, "assemble") == []
    assert versions(tmp_path / "amdgcn") == versions(tmp_path / "share") == {"16.0"}
    assert versions(tmp_path / "lib", "lib*.bc") == {"16.0"}
    before = contents(tmp_path / "lib")
    assert links(tmp_path, tmp_path) and contents(tmp_path / "lib") == before


def test_a_build_for_an_older_llvm_compiles_nothing_again(checkout, tmp_path):
    scons(checkout, "target=amdgcn")
    output = scons(checkout, "target=amdgcn", f"llvm={need('llvm-as-19')}")
    assert steps(output, "compile") == [] and links(checkout / "build", tmp_path)
    assert versions(checkout / "build/lib/amdgcn", "lib*.bc") == {"19.0"}
    scons(checkout, "target=amdgcn")
    assert versions(checkout / "build/lib/amdgcn") == {"22.1"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("path", "required: cuda|rocm|mesa|dpcpp"),
        ("path cuda rocm", "unrecognized arguments: rocm"),
        ("path roc", "did you mean 'rocm'?"),
        ("path cuda --math portible", "did you mean 'portable'?"),
        ("path cuda --llvm", "expected one argument"),
        ("path cuda --llvm no-such-clang", "cannot find the program 'no-such-clang'"),
        ("path rocm --llvm clang-14", "LLVM 14, which is too old"),
        ("path cuda --llvm 6", "LLVM 6 is too old"),
        ("path cuda --over /nonexistent", "/nonexistent is not a CUDA toolkit"),
        ("path mesa --over .", "cannot be laid over"),
        ("install layout=cuda,rocm over=. prefix=p", "over= needs layout=cuda or"),
        ("install layout=cuda target=nvptx64 llvm=7 prefix=p", "LLVM 7 is too old"),
        ("install layout=cuda", "prefix=DIR"),
        ("install layout=cude prefix=p", "did you mean 'cuda'?"),
        ("install layout=cuda math=exact prefix=p", "unknown math mode 'exact'"),
        ("install math=correct prefix=p", "math= needs layout="),
        ("build layout=cuda prefix=p", "an option of `install`"),
        ("build llvm=no-such-clang", "cannot find the program"),
    ],
)
def test_bad_arguments_are_named(arguments, message, tmp_path):
    if "clang-14" in arguments:
        need("clang-14")
    done = clcforge_command(*arguments.split(), cwd=tmp_path)
    assert done.returncode != 0 and done.stdout == "" and contents(tmp_path) == {}
    assert message in done.stderr and "Traceback" not in done.stderr
