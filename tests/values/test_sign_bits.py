"""What changes only a sign keeps the other bits, even those of a NaN."""

import numpy as np
import pytest

from clcforge.catalog.types import FLOATS, Type
from support.devices import every_gpu
from tools.harness import Calls, Loop, Operand
from values.checks import bits, require_same
from values.operands import edges, in_lanes

pytestmark = pytest.mark.usefixtures("built")

# Of x and y of the type T, whose bits are a U. Each reference takes the bits, and a sign's.
FORMULAS = {
    "-x": lambda x, y, sign: x ^ sign,
    "fabs(x)": lambda x, y, sign: x & ~sign,
    "-fabs(x)": lambda x, y, sign: x | sign,
    "copysign(x, y)": lambda x, y, sign: x & ~sign | y & sign,
    "copysign(x, -y)": lambda x, y, sign: x & ~sign | ~y & sign,
    "signbit(y) ? -x : x": lambda x, y, sign: x ^ y & sign,
    "as_T((U)(as_U(x) ^ as_U((T)-0.0)))": lambda x, y, sign: x ^ sign,
    "bitselect(x, (T)0, (T)-0.0)": lambda x, y, sign: x & ~sign,
}


@pytest.mark.parametrize("target", ["host", *every_gpu()])
def test_a_nan_keeps_its_payload_and_takes_the_sign(target):
    loops = {}
    for type_ in (Type(scalar, width) for scalar in FLOATS for width in (1, 2, 3)):
        operands = (*[Operand.of(type_)] * 2, Operand.of(type_, is_output=True))
        for formula, reference in FORMULAS.items():
            spelled = formula.replace("T", str(type_)).replace("U", str(type_.uint))
            statement = f"{type_} x = {{0}}, y = {{1}}; {{2}} = {spelled};"
            loops[Loop(f"loop{len(loops)}", operands, statement)] = type_, reference
    calls = Calls(loops, target=target)
    for loop, (type_, reference) in loops.items():
        x, y = in_lanes(*(grid.ravel() for grid in np.meshgrid(*[edges(type_.scalar)] * 2)))
        expected = reference(bits(x), bits(y), bits(np.array([-0.0], x.dtype)))
        require_same(loop.statement, bits(*calls.run(loop, x, y)), expected, [bits(x), bits(y)])
