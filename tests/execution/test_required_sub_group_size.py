"""`intel_reqd_sub_group_size` is honoured, or refused."""

import numpy as np
import pytest

import clcforge
from tools import simulator

pytestmark = pytest.mark.usefixtures("built")


def kernel(size, name="k"):
    return f"""__attribute__((noinline)) int {name}_lanes(void) {{
        return sub_group_reduce_add(1); }}
      __attribute__((intel_reqd_sub_group_size({size}))) kernel void {name}(global int2 *out) {{
        out[get_global_id(0)] = (int2)({name}_lanes(), get_sub_group_local_id()); }}"""


def check(launch, size):
    out = np.zeros((128, 2), np.int32)
    launch(128, 128, out)
    assert out.tolist() == [[size, item % size] for item in range(128)]


def test_each_kernel_on_the_host_has_its_own():
    sizes = (1, 2, 16, 64)
    program = clcforge.Program("".join(kernel(n, f"k{n}") for n in sizes), sub_group_size=4)
    for size in sizes:
        check(program[f"k{size}"], size)


@pytest.mark.parametrize(
    ("target", "cpu", "size"),
    [
        *(("amdgcn", cpu, size) for cpu in ("gfx1030", "gfx1100") for size in (32, 64)),
        *(("amdgcn", "gfx942", 64), ("nvptx64", "sm_90", 32)),
    ],
)
def test_on_a_gpu(target, cpu, size):
    check(simulator.load(clcforge.compile(kernel(size), target, cpu))["k"], size)


@pytest.mark.parametrize(
    ("target", "cpu", "source", "said"),
    [
        ("host", None, kernel(128), "kernel 'k' requires sub-groups of 128, but .* have 1, 2"),
        ("nvptx64", "sm_90", kernel(16), "of 16, but those of sm_90 have 32"),
        ("amdgcn", "gfx942", kernel(32), "of 32, but those of gfx942 have 64"),
        ("amdgcn", "gfx1100", kernel(16), "have 32, 64"),
        ("amdgcn", "gfx1100", kernel(32) + kernel(64, "other"), "link them apart"),
        ("amdgcn", "gfx1100:wavefrontsize64+", kernel(32), "contradicts"),
    ],
    ids=range(6),
)
def test_a_size_that_cannot_be_had_is_refused(target, cpu, source, said):
    with pytest.raises(clcforge.Error, match=said):
        clcforge.compile(source, target, cpu)
