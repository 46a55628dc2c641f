"""amdgcn's own float root, with each error of `v_sqrt_f32`, against NumPy's IEEE root."""

import numpy as np
import pytest

from clcforge import catalog
from clcforge.catalog.types import Type
from clcforge.interfaces import OPENCL
from support.devices import every_gpu
from tools.harness import Calls, Loop, Operand
from tools.simulator import Errors
from values.checks import require_same
from values.operands import generator, operands, random_bits

pytestmark = pytest.mark.usefixtures("built")

FLOAT = Type("float")
ROOTS = [
    each for each in OPENCL.of(catalog.by_name()["sqrt"]) if each.signature.result.scalar == "float"
]


def check(calls, function, x):
    with np.errstate(invalid="ignore"):
        expected = np.sqrt(x)
    for errors in (Errors.HIGH, Errors.LOW, Errors.NONE):
        require_same(function, *calls.run(function, x, errors=errors), expected, [x])


@pytest.mark.slow
def test_every_significand_and_every_subnormal():
    """Scaling by a power of 4 is exact, so two binades stand for all."""
    calls = Calls(ROOTS[:1], target="gfx942")
    for first in (0, 0x3F800000, 0x40000000):
        check(calls, ROOTS[0], np.arange(first, first + 2**23, dtype=np.uint32).view(np.float32))


@pytest.mark.parametrize("gpu", every_gpu())
def test_every_exponent_and_special_value_at_every_width(gpu):
    powers = (np.arange(512, dtype=np.uint32)[:, None] << 23) + np.array([0, 1, 2**23 - 1], "u4")
    x = [powers.ravel().view(np.float32), random_bits(generator("roots"), FLOAT, 9600)]
    calls = Calls(ROOTS, target=gpu)
    for function in ROOTS:
        check(calls, function, np.concatenate([*x, *operands("float")]))


@pytest.mark.parametrize("gpu", every_gpu())
def test_the_optimiser_folds_an_override_to_the_right_value(gpu):
    cases = {
        "sqrt(2.0f)": 0x3FB504F3,
        "sqrt(0x1p-148f)": 0x1A800000,
        "clamp(7.0f, 1.0f, 3.0f)": 0x40400000,
        "sign(-0x1p-149f)": 0xBF800000,
    }
    lanes = Operand.of(Type("float")), Operand.of(Type("float", 4), is_output=True)
    loop = Loop("constants", lanes, f"{{1}} = (float4)({', '.join(cases)});")
    (got,) = Calls([loop], target=gpu).run(loop, np.float32([0]))
    assert got.view(np.uint32).tolist() == list(cases.values())
