"""The cases of one module are counted as each would be alone, and a peer's gap is no figure."""

import functools

import pytest

import clcforge
from bench import rocm
from bench.builtins import counting
from bench.builtins.cases import FAMILIES, Case
from bench.math import instructions
from support.tools import missing, need
from tools import peers

GFX90A = rocm.GPUS[0]


def test_a_shared_module_changes_no_count(built):
    with_a_callee = Case("sin", "global float *p", "p[i] = sin(p[i])")
    cases = [FAMILIES["integers"][0], with_a_callee, *FAMILIES["square roots"][:2]]
    compiler = functools.partial(rocm.with_ours, gpu=GFX90A)
    alone = [compiler(each.kernel("k", "__builtin_amdgcn_workitem_id_x")) for each in cases]
    assert counting.on_amdgcn(cases, compiler) == list(map(instructions.count_amdgcn, alone))


def test_a_function_that_rocm_lacks_is_an_error():
    need("clang-22")
    try:
        peers.rocm("opencl")
    except clcforge.Error as failure:
        missing(str(failure))
    with pytest.raises(clcforge.Error, match="ROCm lacks absent"):
        rocm.with_rocm("int absent(void); kernel void k(global int *p) { *p = absent(); }", GFX90A)
