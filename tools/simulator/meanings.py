"""What an instruction that works on each lane alone computes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tools.accuracy.formats import Array
from tools.simulator import floats
from tools.simulator.approximations import Approximation, Errors
from tools.simulator.floats import Rounded, Rounding
from tools.simulator.integers import Dtype

# The plain function is exact, and takes the operands in their own types.
Meaning = Rounded | Approximation | Callable[..., Any]

CONVERSION = Rounded(np.positive)  # to the instruction's type


def evaluate(
    meaning: Meaning, operands: Sequence[Array], dtype: Dtype, rounding: Rounding, errors: Errors
) -> Any:
    if meaning is CONVERSION:
        return floats.converted(operands[0], dtype, rounding)
    if isinstance(meaning, Rounded):
        return meaning(operands, dtype, rounding)
    if isinstance(meaning, Approximation):
        return meaning(operands, errors)
    return meaning(*operands)
