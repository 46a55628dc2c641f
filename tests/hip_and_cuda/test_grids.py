"""HIP's cooperative groups, with every wave on a schedule of its own."""

import numpy as np
import pytest

from support import offloading
from tools import gpus, simulator
from tools.simulator.engine import Grids

pytestmark = pytest.mark.usefixtures("built")

SOURCE = """
extern "C" __global__ void rotate(unsigned *values, int rounds, int sync) {
  unsigned size = gridDim.x * gridDim.y * blockDim.x;
  unsigned i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
  for (int n = 0; n < 2 * rounds; n++) {
    unsigned *from = values + n % 2 * size, *to = values + (1 - n % 2) * size;
    to[i] = 3 * from[(i + 2 * blockDim.x + 1) % size] + n;
    if (sync == 1) __ockl_grid_sync();
    if (sync == 2) __ockl_multi_grid_sync();
  }
}
extern "C" __global__ void ask(unsigned *out) {
  unsigned group = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  out += 6 * ((group * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x);
  out[0] = __ockl_grid_is_valid(), out[1] = __ockl_multi_grid_is_valid();
  if (out[1]) {
    out[2] = __ockl_multi_grid_grid_rank(), out[3] = __ockl_multi_grid_num_grids();
    out[4] = __ockl_multi_grid_size(), out[5] = __ockl_multi_grid_thread_rank();
  }
}
"""
GROUP, ROUNDS = 96, 2


def rotates_rightly(program, sync, seed, cooperation):
    size = 6 * GROUP
    values = np.resize(np.arange(size, dtype=np.uint32), 2 * size)
    want = values[:size]
    for n in range(2 * ROUNDS):
        want = 3 * np.roll(want, -2 * GROUP - 1) + np.uint32(n)
    schedule = {"seed": seed, "turn_length": 5 + 40 * (seed % 3), "cooperation": cooperation}
    program["rotate"](
        (3 * GROUP, 2), (GROUP, 1), values, np.int32(ROUNDS), np.int32(sync), **schedule
    )
    return np.array_equal(values[:size], want)


@pytest.mark.parametrize("gpu", [g for g in (*gpus.MAIN, *gpus.FURTHER) if not gpus.is_nvidia(g)])
def test_no_group_passes_before_all_have_come(gpu):
    program = offloading.loaded(SOURCE, gpu)
    for seed in range(3 if gpu in gpus.MAIN else 1):
        assert rotates_rightly(program, 1, seed, Grids())
    assert rotates_rightly(program, 2, 1, Grids(0, 1))
    assert not rotates_rightly(program, 0, 1, Grids())


def test_it_is_the_same_from_clang(tmp_path):
    program = simulator.load(offloading.by_clang(SOURCE, "gfx1100", tmp_path))
    assert rotates_rightly(program, 1, 0, Grids())


def test_a_grid_waits_for_another_device(monkeypatch):
    monkeypatch.setattr(simulator.engine, "MOST_STEPS", 30_000)
    program = offloading.loaded(SOURCE, "gfx942")
    assert rotates_rightly(program, 1, 1, Grids(0, 2))
    with pytest.raises(simulator.Stop, match="has not ended"):
        rotates_rightly(program, 2, 1, Grids(0, 2))


@pytest.mark.parametrize(("sync", "cooperation"), [(1, None), (2, None), (2, Grids())])
def test_a_launch_of_the_wrong_kind_stops(sync, cooperation):
    with pytest.raises(simulator.Trapped):
        rotates_rightly(offloading.loaded(SOURCE, "gfx942"), sync, 0, cooperation)


@pytest.mark.parametrize(
    ("cooperation", "row"),
    [(None, [0] * 5), (Grids(), [1, 0, 0, 0, 0]), (Grids(1, 3, 1000, 2500), [1, 1, 1, 3, 2500])],
)
def test_the_ranks_and_sizes_are_the_runtimes(cooperation, row):
    out = np.zeros((8 * 6 * 2, 6), np.uint32)
    offloading.loaded(SOURCE, "gfx1100")["ask"]((8, 6, 2), (4, 2, 1), out, cooperation=cooperation)
    assert (out[:, :5] == row).all()
    assert out[:, 5].tolist() == [row[1] * (1000 + n) for n in range(len(out))]
