"""How both of AMD's units count bits. A count is -1 where there is no bit to stop at."""

import numpy as np

from tools.accuracy.formats import Array
from tools.simulator import integers


def trailing_zeros(x: Array) -> Array:
    return np.where(x == 0, -1, integers.trailing_zeros(x).astype(np.int32))


def leading_zeros(x: Array) -> Array:
    return np.where(x == 0, -1, integers.leading_zeros(x).astype(np.int32))


def leading_sign_bits(x: Array) -> Array:
    return leading_zeros(np.where(x < 0, ~x, x))


def within(x: Array, n: Array) -> Array:
    """A shift or the number of a bit wraps around at the width of x."""
    return (n % integers.width(x)).astype(x.dtype)
