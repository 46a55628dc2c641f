"""Random IR on integers of every width gives the values that Python computes, on every target."""

import re

import numpy as np
import pytest

from support import everywhere, random_ir
from support.random_ir import ITEMS, LIMIT, STEPS
from support.tools import need, run

pytestmark = pytest.mark.usefixtures("built")

MAIN = f"""
#include <stdio.h>
void k(long *out, long *given, int limit);
long item, out[{ITEMS * STEPS}], given[{ITEMS * random_ir.INPUTS}];
long _Z13get_global_idj(int dimension) {{ return item; }}
int main(void) {{
  fread(given, sizeof given, 1, stdin);
  for (; item < {ITEMS}; item++) k(out, given, {LIMIT});
  for (int n = 0; n < {ITEMS * STEPS}; n++) printf("%lu ", out[n]);
}}
"""


NARROW_INDEX = re.compile(r"(%\w+) = (\w+element .*), (i\d %\w+)$", re.MULTILINE)
VECTOR_TO_VECTOR = re.compile(r"(%\w+) = (bitcast <.*) to (<(\d+) x i(\d+)>)")


def through_an_integer(cast):
    """LLVM folds a constant's lanes wrongly if neither width divides the other."""
    name, source, type_, lanes, bits = cast.groups()
    whole = f"i{int(lanes) * int(bits)}"
    return f"""{name}.whole = {source} to {whole}
        {name}.never = icmp eq i32 %limit, 0
        {name}.unknown = select i1 {name}.never, {whole} 0, {whole} {name}.whole
        {name} = bitcast {whole} {name}.unknown to {type_}"""


def natively(kernel, given, folder):
    text = kernel.text.partition("\n")[2].replace("spir_kernel", "").replace("spir_func", "")
    text = VECTOR_TO_VECTOR.sub(through_an_integer, text)
    # LLVM's code generator misplaces lanes that are no whole bytes, and this pass narrow indices.
    text = NARROW_INDEX.sub(r"\1.at = zext \3 to i32\n\1 = \2, i32 \1.at", text)
    scalarise = [need("opt-22"), "-S", "-passes=scalarizer", "-o", folder / "native.ll"]
    run(*scalarise, input=text.encode())
    (folder / "main.c").write_text(MAIN)
    run(need("clang-22"), "-w", "native.ll", "main.c", "-o", "native", cwd=folder)
    return np.array(list(map(int, run(folder / "native", input=given.tobytes()).split())), "u8")


@pytest.mark.parametrize("way", ["native", *everywhere.WAYS])
@pytest.mark.parametrize("seed", everywhere.seeds(in_ci=3, further=(9, 10, 23, 36, 64, 87)))
def test_the_values_are_right(seed, way, tmp_path):
    kernel = random_ir.Kernel(seed)
    given, out = np.array(kernel.given, np.uint64), np.zeros((ITEMS, STEPS), np.uint64)
    if way == "native":
        out = natively(kernel, given, tmp_path).reshape(out.shape)
    else:
        (tmp_path / "k.ll").write_text(kernel.text)
        everywhere.launch(way, [tmp_path / "k.ll"], ITEMS, out, given, np.int32(LIMIT))
    assert any(kernel.runs)
    for position, expected in enumerate(zip(*kernel.expected, strict=True)):
        assert out[:, position].tolist() == list(expected), "\n".join(kernel.steps[position][0])
