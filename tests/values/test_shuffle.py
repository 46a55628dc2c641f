"""shuffle and shuffle2 against NumPy's indexing."""

import numpy as np
import pytest

import clcforge
from values.checks import Interfaces, bits, require_same
from values.devices import over_chapter
from values.operands import generator, random_bits

pytestmark = pytest.mark.usefixtures("built")

COUNT = 512


@pytest.mark.parametrize(**over_chapter("shuffle"))
def test_shuffle(builtin, device):
    """The masks have random high bits, which must be ignored."""
    interfaces = Interfaces(builtin, device)
    for function in interfaces.functions:
        rng = generator(str(function.signature))
        inputs = [random_bits(rng, p, (COUNT, p.width)) for p in function.signature.parameters]
        *sources, mask = inputs
        assert len(sources) == (2 if function.name.endswith("2") else 1)
        joined = np.concatenate(sources, axis=1)
        expected = np.take_along_axis(bits(joined), (mask % joined.shape[1]).astype(int), axis=1)
        got = interfaces.run(function, [each.ravel() for each in inputs])
        require_same(function, bits(got), expected.ravel(), [mask.ravel()])


def test_nvptx64_needs_no_local_memory_for_a_variable_mask():
    source = """kernel void k(global float4 *p, global uint4 *m, global uchar16 *q) {
                  p[0] = shuffle2(p[1], p[2], *m);
                  q[0] = shuffle(q[1], q[2]);
                }"""
    assert b".local" not in clcforge.compile(source, "nvptx64")


def test_a_constant_mask_leaves_no_indexing_by_a_variable():
    source = (
        "kernel void k(global float4 *p) { p[0] = shuffle2(p[1], p[2], (uint4)(7, 0, 13, 2)); }"
    )
    text = clcforge.compile(source, target="host", emit="ll").decode()
    indices = [line.split(", ")[-1] for line in text.splitlines() if "extractelement" in line]
    assert "shufflevector" in text and not [index for index in indices if "%" in index]
