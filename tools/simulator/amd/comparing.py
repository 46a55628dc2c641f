"""Comparisons, and selections by their results."""

from collections.abc import Callable

import numpy as np

from tools.accuracy import formats
from tools.accuracy.formats import Array
from tools.simulator import floats
from tools.simulator.amd.operations import define

Relation = Callable[[Array, Array], Array]

ORDERED: dict[str, Relation] = {
    "eq": np.equal,
    "lg": lambda a, b: (a < b) | (a > b),
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}


def _opposite(relation: Relation) -> Relation:
    return lambda a, b: ~relation(a, b)


def _is_in_classes(x: Array, classes: Array) -> Array:
    """Bits 0 and 1 are the NaNs. Bits 2 to 9 go from negative infinity up to positive."""
    distance_from_zero = np.select([x == 0, floats.is_subnormal(x), np.isfinite(x)], [0, 1, 2], 3)
    of_number = np.where(np.signbit(x), 5 - distance_from_zero, 6 + distance_from_zero)
    bit = np.select([formats.is_signalling(x), np.isnan(x)], [0, 1], of_number)
    return classes >> bit & 1 == 1


for name, relation in ORDERED.items():
    define(f"cmp_{name}_{{f,i,u}}{{16,32,64}}", relation, "mask <- s")
    define(f"cmp_n{name}_f{{16,32,64}}", _opposite(relation), "mask <- s")
define("cmp_ne_{i,u}{16,32,64}", np.not_equal, "mask <- s")
define("cmp_u_f{16,32,64}", floats.unordered, "mask <- s")
define("cmp_o_f{16,32,64}", _opposite(floats.unordered), "mask <- s")
define("cmp_class_f{16,32,64}", _is_in_classes, "mask <- s u16", is_bitwise=True)
define("cndmask_b{16,32}", lambda a, b, condition: np.where(condition, b, a), "d <- d d mask")
