"""AMD's media operations and Intel's bfloat16 conversions, against the extensions' texts."""

import ml_dtypes
import numpy as np
import pytest

import clcforge
from clcforge import catalog
from clcforge.catalog.types import WIDTHS
from clcforge.interfaces import OPENCL
from support import media
from support.devices import every_gpu
from tools.harness import Calls, dtype
from values.checks import require_same
from values.devices import over_chapter
from values.operands import edges, every, generator, operands, random_bits

pytestmark = pytest.mark.usefixtures("built")

COUNT = 480


def lanes(rng, type_, count):
    if type_.is_float:  # a conversion to `uint` is defined for these
        return (rng.uniform(0, 2.0 ** rng.integers(0, 32, count))).astype(np.float32)
    bytes_ = rng.choice(np.array([0, 0, 1, 0x7F, 0x80, 0xFF], np.uint8), count * type_.bits // 8)
    kinds = [random_bits(rng, type_, count), rng.choice(edges(type_.scalar), count)]
    return np.choose(rng.integers(0, 3, count), [*kinds, bytes_.view(dtype(type_))])


@pytest.mark.parametrize(**over_chapter("media"))
def test_media_operations(builtin, device):
    exact = media.EXACT[builtin.name.removeprefix("amd_")]
    for function in device.functions(builtin):
        result, parameters = function.signature.result, function.signature.parameters
        rng, count = generator(str(function)), COUNT // result.width
        inputs = [lanes(rng, each, count * each.width) for each in parameters]
        if result.is_float and parameters[0].is_float:
            inputs = [each * rng.choice(np.float32([1, -1]), len(each)) for each in inputs]
        columns = [a.reshape(COUNT, -1) if len(a) > COUNT else a for a in inputs]
        expected = [exact(result, *row) for row in zip(*(a.tolist() for a in columns), strict=True)]
        if not result.is_float:
            expected = [media.fields(n, result.bits, 1, result.is_signed)[0] for n in expected]
        (got,) = device.calls(builtin).run(function, *inputs)
        require_same(function, got, np.array(expected, dtype(result)), inputs)


@pytest.mark.parametrize("target", ["host", *every_gpu()])
def test_packing_what_no_uint_holds(target):
    (pack,) = OPENCL.of(catalog.by_name()["amd_pack"])
    calls = Calls([pack], target=target)
    assert calls.run(pack, np.float32([-3, np.nan, 1e20, 257.9]))[0] == 0x01FF0000


@pytest.mark.parametrize("target", ["host", *every_gpu()])
def test_bfloat16_conversions(target):
    narrowing, widening = (
        OPENCL.of(catalog.by_name()[name]) for name in ("bf16_from_float_rte", "bf16_to_float")
    )
    calls = Calls([*narrowing, *widening], target=target)
    halves = np.resize(every("ushort"), 48 * 1366)
    ties = (halves.astype(np.uint32) << 16 | 0x8000).view(np.float32)
    floats = np.concatenate([*operands("float"), ties])
    for width, narrow, widen in zip(WIDTHS, narrowing, widening, strict=True):
        n = width if width > 1 else ""
        assert narrow.name == f"intel_convert_bfloat16{n}_as_ushort{n}"
        assert widen.name == f"intel_convert_as_bfloat16{n}_float{n}"
        with np.errstate(invalid="ignore"):
            nearest = floats.astype(ml_dtypes.bfloat16).astype(np.float32)
        got = calls.run(narrow, floats)[0].view(ml_dtypes.bfloat16).astype(np.float32)
        require_same(narrow, got, nearest, [floats])
        exact = halves.view(ml_dtypes.bfloat16).astype(np.float32)
        require_same(widen, *calls.run(widen, halves), exact, [halves])


@pytest.mark.parametrize("standard", ["CL1.2", "CL3.0"])
@pytest.mark.parametrize("target", ["amdgcn", "nvptx64", "spirv64"])
def test_they_need_no_header_and_amds_pragmas_are_known(target, standard):
    names = ("cl_amd_media_ops", "cl_amd_media_ops2")
    source = "".join(f"#pragma OPENCL EXTENSION {name} : enable\n" for name in names)
    source += """kernel void k(global uint3 *p, global ushort3 *q) {
      *q = intel_convert_bfloat163_as_ushort3(
          amd_unpack1(amd_bfm(p[0], p[1])) * intel_convert_as_bfloat163_float3(*q)); }"""
    code = clcforge.compile(source, target, options=[f"-cl-std={standard}"])
    assert list(code.kernels) == ["k"] and code.warnings == ()
