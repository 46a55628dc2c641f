"""The work-items of a launch, dealt out to the lanes of waves."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from clcforge.host.ndrange import NDRange
from tools.accuracy.formats import Array

# Each NumPy call then has enough work to hide its own cost, and its arrays fit the CPU's cache.
BATCH_LANES = 1 << 14


@dataclass(frozen=True)
class Batch:
    """The work-groups that run together.

    Here and in a machine, an array has a row for each wave. It has a column for each lane, or one
    column for a value that the wave shares.
    """

    group_count: int
    group: Array  # its number within the batch
    group_id: list[Array]  # by axis
    wave: Array  # its number within the group
    lane: Array
    local_id: list[Array]
    exists: Array  # false for the lanes that a partial wave lacks

    def count_by_group(self, holds: Array) -> Array:
        """Counts, for each wave, how often it holds in the wave's whole group."""
        return holds.reshape(self.group_count, -1).sum(axis=1)[self.group]


def batches(sizes: NDRange, width: int) -> Iterator[Batch]:
    waves_per_group = -(-math.prod(sizes.local_size) // width)
    total, step = math.prod(sizes.groups), max(1, BATCH_LANES // (waves_per_group * width))
    lane = np.arange(width)[None, :]
    for first in range(0, total, step):
        count = min(step, total - first)
        group, wave = np.divmod(np.arange(count * waves_per_group)[:, None], waves_per_group)
        group_id = list(np.unravel_index(first + group, sizes.groups, order="F"))
        # The last group on an axis may be smaller, and its work-items fill waves with no gaps.
        x, y, z = (
            np.minimum(size, whole - size * position)
            for whole, size, position in zip(*sizes[1:3], group_id, strict=True)
        )
        item = wave * width + lane
        local_id = [item % x, item // x % y, item // (x * y)]
        yield Batch(count, group, group_id, wave, lane, local_id, exists=item < x * y * z)


def is_uneven(sizes: NDRange) -> bool:
    return any(
        whole % group for whole, group in zip(sizes.global_size, sizes.local_size, strict=True)
    )
