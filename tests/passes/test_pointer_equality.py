"""A pointer of a named address space equals only the generic pointer to the same object."""

import numpy as np
import pytest

import clcforge
from support.devices import SimulatedGpu
from support.linking import unlinked
from tools import gpus, simulator

pytestmark = pytest.mark.usefixtures("built")

# `o` starts with zeros, which the optimiser cannot know. Each object may lie at offset 0.
SOURCE = """kernel void k(global int *o) {
  local int shared[4];
  int own[4], zero = o[0];
  own[zero] = shared[zero] = 1;
  int *all[] = {(int *)o, (int *)shared, (int *)own, NULL};
  local int *none = zero ? shared : NULL;
  for (int n = 0; n < 4; n++) {
    int *p = all[n + zero];
    o[n] = o == p, o[4 + n] = shared + zero == p, o[8 + n] = (private int *)own + zero == p;
    o[12 + n] = none == p, o[16 + n] = shared + zero != p, o[20 + n] = p == shared + zero;
  }
}"""
WANTED = [*np.eye(4).ravel(), 1, 0, 1, 1, 0, 1, 0, 0]


def results(program):
    out = np.zeros(24, np.int32)
    program["k"](1, 1, out)
    return out.tolist()


@pytest.mark.parametrize("level", ["-O0", "-O3"])
@pytest.mark.parametrize("device", ["host", *gpus.MAIN])
def test_from_source(device, level):
    if device == "host":
        assert results(clcforge.Program(SOURCE, ["-cl-std=CL3.0", level])) == WANTED
    else:
        assert results(SimulatedGpu(device, (level,)).program(SOURCE)) == WANTED


@pytest.mark.parametrize("gpu", gpus.MAIN)
def test_from_spir(gpu):
    spir = unlinked(SOURCE, "-cl-std=CL3.0", target="host")
    code = clcforge.link([spir], target=gpus.Gpu(gpu).target.name, cpu=gpu)
    assert results(simulator.load(code)) == WANTED
