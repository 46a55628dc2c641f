"""The benchmark counts what the code holds, and reports it rightly."""

import re

import numpy as np
import pytest

import clcforge
from bench.consumers import __main__ as consumers
from bench.math import gpu, host, instructions, modelled, report
from bench.math.__main__ import MEASURES
from bench.math.cases import CALLED, OPENCL, OURS, Figure
from support.consumers import need_package
from support.tools import disassemble, need_peer
from tools import peers
from tools.accuracy.formats import DOUBLE, FLOAT
from tools.accuracy.functions import Function
from tools.gpus import Gpu

EXP = Function("exp", FLOAT)


def test_amdgcn_count_is_the_disassembly_with_its_callees(built, tmp_path):
    source = "kernel void k(global float *p) { *p = sin(*p); }"
    listing = clcforge.compile(source, "amdgcn", emit="asm").decode()
    lines = re.findall(r"^\t(\w+)", disassemble(clcforge.compile(source, "amdgcn"), tmp_path), re.M)
    padded = " ".join(lines)
    unpadded = re.sub(r"(s_endpgm|s_setpc_b64|s_branch)( s_nop| s_code_end)+", r"\1", padded)
    assert instructions.count_amdgcn(listing).value == len(unpadded.split())


def test_sass_count_follows_each_instruction_and_not_the_padding(built):
    need_peer(peers.cuda, "bin/ptxas")

    def count(steps):
        body = "x = fma(x, x, x);" * steps
        source = f"kernel void measured(global float *p) {{ float x = *p; {body} *p = x; }}"
        return instructions.count_sass(
            clcforge.compile(source, "nvptx64", "sm_90").decode(), "sm_90"
        ).value

    assert [count(steps) - count(1) for steps in (2, 4, 12)] == [1, 3, 11]


@pytest.mark.parametrize("cpu", ["sm_90", "gfx942"])
def test_one_instruction_costs_one_cycle_with_every_library(built, cpu):
    need_peer(peers.vendors_for, cpu)
    need_peer(peers.libclc, "amdgcn-amd-amdhsa")
    fma = Function("fma", DOUBLE)
    row = modelled.beside_peers(cpu, [fma], with_peers=True, opencl=True)[fma]
    assert list(row) == [OURS, OPENCL, modelled.vendor_of(cpu), "libclc"]
    assert {figure.value for figure in row.values()} == {2 if cpu == "sm_90" else 1}


def test_libraries_that_disagree_are_not_compared(built):
    def logarithm(chosen, cpu):
        return Gpu(cpu).compile("#define exp log\n" + modelled.opencl_source(chosen, cpu))

    with pytest.raises(clcforge.Error, match="exp-float gives other results with wrong than with"):
        modelled.measure("gfx942", {OURS: modelled.our_opencl, "wrong": logarithm}, [EXP])


def test_a_row_of_triton_kernels_is_measured(built):
    need_package("triton")
    need_peer(peers.vendors_for, "sm_90")
    row = consumers.Row({"softmax": consumers.OF_MODELS["softmax"]}, "sm_90")
    ours, _ = consumers.measure(row)["softmax"]
    assert np.allclose(ours.results.reshape(-1, 512).sum(axis=1), 1)


def test_host_peers_compute_the_same_function(built):
    need_peer(peers.sleef)
    row = host.measure(Function("atan2", DOUBLE), with_peers=True)
    assert {OURS, CALLED, "SLEEF 1 ulp", "SLEEF 3.5 ulp"} <= row.keys()
    assert all(0.49 < float(figure.note.split()[0]) <= 4 for figure in row.values())


def test_the_timed_gpu_kernel_assembles(built, tmp_path):
    need_peer(peers.cuda, "nvvm/libdevice/libdevice.10.bc")
    need_peer(peers.libclc, "nvptx64--nvidiacl")
    listings = gpu.listings(EXP, "sm_90", with_peers=True)
    assert list(listings) == [OURS, "libdevice", "libclc"]
    for listing in listings.values():
        assert "'measured'" in instructions.assemble(listing, "sm_90", tmp_path / "k.cubin")


def test_means_cover_only_what_a_peer_has(tmp_path):
    rows = {
        EXP: {OURS: Figure(2), "peer": Figure(8)},
        Function("log", FLOAT): {OURS: Figure(8), "peer": Figure(8)},
        Function("sin", FLOAT): {OURS: Figure(1000)},
    }
    assert "|peer|float|2|4.0|8.0|0.50|" in report.means(MEASURES["sm_90"], rows).replace(" ", "")
    report.plot([(MEASURES["sm_90"], rows)], tmp_path / "plot.svg")
    assert "clcforge / peer" in (tmp_path / "plot.svg").read_text()


def test_extremes_name_the_worst_function_of_each_kind():
    rows = {
        EXP: {OURS: Figure(9, registers=4), "peer": Figure(6, registers=8)},
        Function("log", DOUBLE): {OURS: Figure(2, registers=15), "peer": Figure(8, registers=12)},
    }
    assert " ".join(report.extremes(rows).split()) == (
        "The highest ratio to peer is 1.50, for `exp` in float, and 0.25, for `log` in double."
        " Registers are 9.5 against 10.0 in the arithmetic mean, and their highest"
        " ratio is 1.25, for `log` in double."
    )


def test_speed_is_over_the_fastest_peer_of_each_function():
    def row(*times):
        return dict(zip((OURS, CALLED, "one", "other"), map(Figure, times), strict=False))

    rows = {
        EXP: row(1, 2, 8, 9),
        Function("log", FLOAT): row(4, 8, 7, 2),
        Function("rsqrt", FLOAT): row(1, 1),
    }
    table = report.speeds(rows).replace(" ", "")
    assert "|inlined|float|2|2.00|4.25|0.50(`log`)|" in table
    assert "|called|float|2|1.00|2.12|0.25(`log`)|" in table
