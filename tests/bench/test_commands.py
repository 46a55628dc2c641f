"""Runs each benchmark that the manual names, on a small input."""

import re
import shutil
import sys

import pytest

from clcforge import paths
from support import checkouts
from support.tools import ROOT, need, need_peer, run
from tools import pages, peers
from tools.correct import libc
from tools.simulator.sass import cubin

_NAMED = set(re.findall(r"python -m bench\.(\w+)", pages.PERFORMANCE.read_text()))
_SMALL = {
    "builtins": ["get_global_id", "--cpu=gfx90a"],
    "consumers": ["--only=HIP.*doubles"],
    "correct": ["exp"],
    "kernels": ["n_body", "--no-times"],
    "math": ["exp", "--type=float", "--measure=gfx942", "--measure=host"],
    "modes": ["exp"],
    "real_files": ["--small", f"--darktable={ROOT / 'examples/kernels'}"],
    "simulator": ["exp2"],
}
_ROCM, _CUDA = ((need_peer, peers.vendors_for, each) for each in ("gfx942", "sm_90"))
_LIBCLC = (need_peer, peers.libclc, "amdgcn-amd-amdhsa")
_AMD_CODE = [(need, "llvm-objdump-22"), (need, "ld.lld-22"), _ROCM]
_BOTH_VENDORS = [*_AMD_CODE, _CUDA, (need, "ptxas"), (cubin.disassembler,)]
_NEEDS = {
    "builtins": _AMD_CODE,
    "consumers": _AMD_CODE,
    "correct": [*_BOTH_VENDORS, (need_peer, libc.address, "exp")],
    "kernels": _AMD_CODE,
    "link": [_LIBCLC, (need, "llvm-link-22"), (need, "ld.lld-22"), (need, "/usr/bin/time")],
    "math": [*_AMD_CODE, _LIBCLC, (need_peer, peers.sleef)],
    "modes": _BOTH_VENDORS,
    "real_files": _AMD_CODE,
    "simulator": [(need, "llvm-objdump-22")],
    "spirv": [(need, "clang-22")],
}


def test_the_manual_names_every_benchmark():
    commands = [path for path in (ROOT / "bench").rglob("*.py") if '"__main__"' in path.read_text()]
    names = {path.relative_to(ROOT / "bench").parts[0].removesuffix(".py") for path in commands}
    assert names == _NAMED


@pytest.mark.parametrize("name", sorted(_NAMED - {"build"}))
def test_a_benchmark_prints_figures_and_leaves_the_manual(built, name):
    for need_it, *arguments in _NEEDS.get(name, ()):
        need_it(*arguments)
    before = checkouts.contents(pages.DOCS)
    command = [sys.executable, "-m", f"bench.{name}", *_SMALL.get(name, ["--small"])]
    printed = run(*command, cwd=ROOT, env=paths.python_environment())
    assert re.search(r"\| [^|\n]*\d[^|\n]* \|", printed.partition("---")[2])
    assert checkouts.contents(pages.DOCS) == before


def test_the_build_benchmark_writes_its_section(tmp_path):
    checkout = checkouts.small_copy_with_tools(tmp_path)
    shutil.copytree(ROOT / "bench", checkout / "bench")
    environment = checkouts.clean_environment(PYTHONPATH=str(checkout / "toolchain"))
    run(sys.executable, "-m", "bench.build", cwd=checkout, env=environment)
    assert "all four, in turn" in (checkout / "docs/performance.md").read_text()
