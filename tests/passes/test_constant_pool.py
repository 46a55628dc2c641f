"""Coefficients come from a table on the GPUs, with the same results."""

import re

import pytest

import clcforge
from support.consumers import BITCODE, LIBDEVICE
from support.tools import need
from tools import harness
from tools.accuracy import functions, inputs, loops
from tools.accuracy.formats import same_bits
from tools.consumers import clang
from tools.gpus import Gpu

TABLE = "__clc_coefficients"
CPUS = {"amdgcn": "gfx90a", "nvptx64": "sm_90"}

pytestmark = pytest.mark.usefixtures("built")


def listing(source, target, cpu=None):
    return clcforge.compile(source, target, cpu or CPUS[target], emit="asm").decode()


@pytest.mark.parametrize("gpu", ["gfx90a", "sm_90"])
@pytest.mark.parametrize("name", ["erfc", "atan"])
def test_results_are_those_of_the_host_which_has_no_table(name, gpu):
    forms, portable = functions.select([name], ["float", "double"]), ["--math=portable"]
    chosen = {loops.loop(each, width): each for each in forms for width in (1, 3)}
    source = "".join(each.kernel() for each in chosen)
    assert TABLE.encode() in Gpu(gpu).compile(source, [harness.LANGUAGE, *portable])
    plain, pooled = (harness.Calls(chosen, portable, target) for target in ("host", gpu))
    for loop, function in chosen.items():
        given = inputs.samples(function, 3000)
        assert same_bits(pooled.run(loop, *given)[0], plain.run(loop, *given)[0]).all()


@pytest.mark.parametrize(("cpu", "has_table"), [("gfx90a", 1), ("gfx942", 0), ("gfx1100", 0)])
def test_floats_stay_in_instructions_that_have_room(cpu, has_table):
    text = listing("kernel void k(global float *p) { *p = atan(*p); }", "amdgcn", cpu)
    assert (TABLE in text) == has_table


def test_kernels_share_an_equal_table():
    source = "".join(
        f"kernel void k{n}(global double *p) {{ p[{n}] = exp(*p); }}" for n in range(3)
    )
    assert len(re.findall(rf"\.const .*{TABLE}\S* = ", listing(source, "nvptx64"))) == 1


@pytest.mark.parametrize(("count", "has_table"), [(8000, True), (8192, False)])
def test_a_full_constant_bank_is_left_to_its_owner(count, has_table):
    source = f"""
        constant double own[{count}] = {{1, 2}};
        kernel void k(global double *p, int i) {{ *p = exp(own[i]); }}"""
    assert (TABLE in listing(source, "nvptx64")) == has_table


@pytest.mark.parametrize(("argument", "has_table"), [("*p", True), ("0.75", False)])
def test_another_compiler_loads_the_table_or_folds_the_call(argument, has_table):
    def source(name):
        return f"""
            extern "C" __device__ double {name}(double);
            __global__ void k(double *p) {{ *p = {name}({argument}); }}"""

    need("clang-22")
    cuda = clcforge.path("cuda", llvm=22)  # LLVM 7 cannot ask whether a value is constant
    for text in (
        clang.hip(
            "clang-22",
            source("__ocml_exp_f64"),
            clcforge.path("rocm", over="none") / BITCODE,
            "gfx942",
        ),
        clang.cuda("clang-22", source("__nv_exp"), cuda / LIBDEVICE, "sm_90"),
    ):
        assert (TABLE in text) == has_table
