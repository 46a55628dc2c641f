"""Every math builtin as the machine code that our driver makes, with the hardware at its worst.

Every builtin is run, with an override or without: the host may override what a GPU does not.
"""

import numpy as np
import pytest

import clcforge
from clcforge.ir import rewriting
from clcforge.ir.instructions import Instruction
from clcforge.ir.module import Module
from tools import gpus, harness
from tools.accuracy import functions, inputs, loops, simulated
from tools.accuracy.formats import same_bits
from tools.simulator import Errors

SAMPLES = 24_000
VECTOR = 2
EXTENDED_SAMPLE = ("erfinv", "rcbrt", "rnorm3d", "y1")
# Between them they reach the tables, the packed instructions and each layer for a CPU.
FURTHER_SAMPLE = ("sin", "exp", "cosh", "fma")
# Each has a rounded product, whose error it then computes.
FUSED_SAMPLE = ("pow", "tan", "lgamma", "j1")

pytestmark = pytest.mark.usefixtures("built")


def slow_unless(is_chosen, *values):
    return pytest.param(*values, marks=() if is_chosen else pytest.mark.slow)


def assert_bound_holds(on_gpu):
    verdict = on_gpu.measure(SAMPLES)
    assert verdict.holds(on_gpu.function.bound), f"{on_gpu.function}: {verdict}"


@pytest.mark.parametrize(
    ("name", "gpu"),
    [
        slow_unless(
            name in FURTHER_SAMPLE
            or (gpu in gpus.MAIN and (builtin.standard or name in EXTENDED_SAMPLE)),
            name,
            gpu,
        )
        for name, builtin in functions.builtins().items()
        for gpu in (*gpus.MAIN, *gpus.FURTHER)
    ],
)
def test_error_is_within_the_bound(name, gpu):
    forms = functions.select([name])
    code = simulated.compiled(forms, gpu, widths=(1, VECTOR))
    for function in forms:
        on_gpu = simulated.Simulated(function, gpu, code)
        assert_bound_holds(on_gpu)

        given = inputs.samples(function, 2000)
        in_vectors = harness.Runner(code, loops.loop(function, VECTOR), Errors.MIXED)
        for scalar, vector in zip(on_gpu.runner()(*given), in_vectors(*given), strict=True):
            both_zero = (scalar == vector) & (name in functions.SIGN_OF_ZERO_IS_FREE)
            assert np.all(same_bits(scalar, vector) | both_zero), f"{function}: widths differ"


def fuse(module):
    """As Triton and CUDA do by default: a sum takes in a product, though others use it too."""

    def expand(add, builder):
        for at, product in enumerate(add.operands):
            if isinstance(product, Instruction) and product.opcode == "fmul":
                terms = [*product.operands, add.operands[1 - at]]
                if add.opcode == "fsub":
                    negated = 0 if at else 2
                    terms[negated] = builder.pure("fneg", add.type, [terms[negated]])
                suffix = f"v{add.type.lanes}" * bool(add.type.lanes) + f"f{add.type.float_bits}"
                return builder.call(add.type, f"llvm.fma.{suffix}", terms)
        return None

    rewriting.replace_opcodes(module, ("fadd", "fsub"), "fused", expand)


@pytest.mark.parametrize(
    "name",
    [
        slow_unless(name in FUSED_SAMPLE, name)
        for name in functions.builtins()
        if functions.select([name], ["float"])[0].bound > 0.5
    ],
)
@pytest.mark.parametrize("gpu", ["sm_90", "gfx942"])
def test_fusing_every_product_keeps_the_bound(name, gpu):
    forms, target = functions.select([name], ["float", "double"]), gpus.Gpu(gpu).target.name
    source = "".join(loops.loop(each, 1).kernel() for each in forms)
    text = clcforge.compile(source, target, gpu, options=[harness.LANGUAGE], emit="ll")
    fuse(module := Module.parse(text.decode()))
    code = harness.GpuCode(clcforge.link([str(module).encode()], target, gpu))
    for function in forms:
        assert_bound_holds(simulated.Simulated(function, gpu, code))
