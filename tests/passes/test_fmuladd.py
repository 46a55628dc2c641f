import numpy as np
import pytest

import clcforge
from support.devices import SimulatedGpu
from support.ir import bodies, legalised, suffix
from tools import gpus

MANDELBROT = """
kernel void mandelbrot(global const float *cr, global const float *ci, global float *out) {
  size_t i = get_global_id(0);
  float x = 0, y = 0;
  for (int n = 0; n < 40 && x * x + y * y <= 4; n++) {
    float next = x * x - y * y + cr[i];
    y = 2 * x * y + ci[i];
    x = next;
  }
  out[i] = x;
}"""


def calling(intrinsic, type_, flags=""):
    operands = f"{type_} %a, {type_} %b, {type_} %c"
    return f"""define {type_} @f({operands}) {{
      %r = tail call {flags} {type_} @llvm.{intrinsic}.{suffix(type_)}({operands})
      ret {type_} %r
    }}"""


@pytest.mark.parametrize("type_", ["half", "bfloat", "float", "<3 x float>", "<16 x double>"])
@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        ("", ""),
        ("contract", ""),
        ("nnan nsz contract", "nnan nsz "),
        ("fast", "reassoc nnan ninf nsz arcp afn "),
    ],
)
def test_flags_are_kept_but_for_contract(type_, flags, kept):
    text = legalised(calling("fmuladd", type_, flags), "fmuladd")
    assert "llvm.fmuladd" not in text
    assert bodies(text)["f"][:2] == [
        f"%fmuladd.0 = fmul {kept}{type_} %a, %b",
        f"%r = fadd {kept}{type_} %fmuladd.0, %c",
    ]


def test_fma_stays_fused():
    text = calling("fma", "float", "contract")
    assert legalised(text, "fmuladd") == legalised(text)


def test_mandelbrot_has_the_bits_of_separate_operations(built):
    cr, ci = (
        each.astype(np.float32).ravel()
        for each in np.meshgrid(np.linspace(-2, 0.6, 64), np.linspace(-1.2, 1.2, 64))
    )
    x, y = np.zeros_like(cr), np.zeros_like(cr)
    for _ in range(40):
        inside = x * x + y * y <= 4
        x, y = np.where(inside, x * x - y * y + cr, x), np.where(inside, 2 * x * y + ci, y)

    def bits(*options):
        out = np.empty_like(cr)
        clcforge.Program(MANDELBROT, options)["mandelbrot"](cr.shape, None, cr, ci, out)
        return out.view(np.uint32)

    assert np.array_equal(bits("--legalize=fmuladd"), x.view(np.uint32))
    assert not np.array_equal(bits(), x.view(np.uint32))


@pytest.mark.parametrize("gpu", gpus.MAIN)
def test_the_back_end_does_not_fuse_them_again(built, gpu):
    def result(*options):
        source = "kernel void k(global float *x) { x[0] = x[1] * x[2] + x[3]; }"
        x = np.float32([7, 1 + 2**-13, 1 - 2**-13, -1])
        SimulatedGpu(gpu, options).program(source)["k"](1, 1, x)
        return x[0]

    assert (result(), result("--legalize=fmuladd")) == (-(2**-26), 0)
