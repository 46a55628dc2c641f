"""The work-item functions' values."""

import itertools

import numpy as np
import pytest

from support.devices import NVIDIA, SimulatedGpu, hosts
from support.groups import GPUS
from support.rocm_clang import through_clang

pytestmark = pytest.mark.usefixtures("built")

BY_DIMENSION = (
    *("get_global_id", "get_global_size", "get_global_offset", "get_num_groups"),
    *("get_local_size", "get_enqueued_local_size", "get_group_id", "get_local_id"),
)
OTHERS = (
    *("get_work_dim", "get_local_linear_id", "get_sub_group_size", "get_max_sub_group_size"),
    *("get_num_sub_groups", "get_enqueued_num_sub_groups", "get_sub_group_id"),
    "get_sub_group_local_id",
)
CALLS = [f"{name}({d})" for d in range(4) for name in BY_DIMENSION] + [f"{n}()" for n in OTHERS]
SOURCE = f"""kernel void k(global ulong *out) {{
  out += {len(CALLS)} * get_global_linear_id();
  {" ".join(f"*out++ = {call};" for call in CALLS)}
}}"""


def expected(whole, group, offset, width):
    dimensions = len(whole)
    whole, group, offset = (*whole, 1, 1, 1)[:4], (*group, 1, 1, 1)[:4], (*offset, 0, 0, 0)[:4]
    for backwards in itertools.product(*map(range, reversed(whole))):
        row, sizes, ids = [], [], []
        for at, total, full, start in zip(backwards[::-1], whole, group, offset, strict=True):
            sizes.append(min(full, total - at // full * full))
            ids.append(at % full)
            row += [
                start + at,
                total,
                start,
                -(-total // full),
                sizes[-1],
                full,
                at // full,
                ids[-1],
            ]
        linear = np.ravel_multi_index(ids, sizes, order="F")
        items, most = np.prod(sizes), np.prod(group)
        in_sub_group = sum(other // width == linear // width for other in range(items))
        row += [dimensions, linear, in_sub_group, min(width, most), -(-items // width)]
        yield [*row, -(-most // width), linear // width, linear % width]


def check(device, whole, group, offset=None):
    out = np.zeros((np.prod(whole), len(CALLS)), np.uint64)
    device.program(SOURCE)["k"](whole, group, out, **({"offset": offset} if offset else {}))
    assert out.tolist() == list(expected(whole, group, offset or (0,), device.width))


@pytest.mark.parametrize("device", [*hosts(8, 32, 64), *GPUS, NVIDIA])
def test_values_in_even_groups(device):
    for whole, group in [((14,), (7,)), ((20, 10), (10, 5)), ((10, 6, 14), (5, 3, 7))]:
        check(device, whole, group)


VERSION_5 = SimulatedGpu("gfx942", ("-Xclang", "-mcode-object-version=5"))


@pytest.mark.parametrize(
    "device",
    [
        *hosts(8, 64),
        *(each for each in GPUS if each.id.startswith("gfx")),
        pytest.param(VERSION_5, id="gfx942-version-5"),
        *through_clang("gfx90a"),
    ],
)
def test_values_in_uneven_groups_with_an_offset(device):
    check(device, (150,), (64,), (2**40,))
    check(device, (7, 5, 9), (4, 4, 8), (1, 20, 300))
