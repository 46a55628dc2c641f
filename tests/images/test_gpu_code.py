"""What running cannot show of the GPUs' image code. AMD's image instructions are not simulated."""

import re

import pytest

import clcforge
from images.cases import SAMPLERS, flags
from support.tools import disassemble, ptxas

pytestmark = pytest.mark.usefixtures("built")

# The lanes of a coordinate, and the instructions' dimension from gfx10 on.
KINDS = {"1d": "x", "1d_array": "xy", "2d": "xy", "2d_array": "xyzw", "3d": "xyzw"}
COPY = """
constant sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
kernel void k(read_only image{0}_t a, write_only image{0}_t b, sampler_t s, int4 i, float4 f) {{
  write_imagef(b, i.{1}, read_imagef(a, i.{1}) + read_imagef(a, {2}, f.{1}));
}}"""
BUFFER = """kernel void k(read_only image1d_buffer_t a, write_only image1d_buffer_t b, int i) {
  write_imageui(b, i, read_imageui(a, i + 1)); }"""


def instructions(source, cpu, folder):
    text = disassemble(clcforge.compile(source, "amdgcn", cpu), folder)
    return re.findall(r"\t((?:image|buffer)_\w+) ([^/]*)", text)


@pytest.mark.parametrize("cpu", ["gfx90a", "gfx1100", "gfx1200"])
@pytest.mark.parametrize("kind", KINDS)
def test_amdgcn_uses_the_image_instructions(kind, cpu, tmp_path):
    found = instructions(COPY.format(kind, KINDS[kind], "edge"), cpu, tmp_path)
    assert sorted(name for name, _ in found) == ["image_load", "image_sample", "image_store"]
    for _, operands in found:
        assert "dmask:0xf" in operands
        if cpu == "gfx90a":
            assert ("da" in operands.split()) == ("array" in kind)
        else:
            assert f"dim:SQ_RSRC_IMG_{kind.upper()}" in operands.split()


@pytest.mark.parametrize("cpu", ["gfx90a", "gfx1100", "gfx1200"])
@pytest.mark.parametrize("kind", ["2d", "2d_array"])
def test_amdgcn_reads_one_channel_of_a_depth_image_and_asks_for_one_size(kind, cpu, tmp_path):
    source = f"""kernel void k(image{kind}_depth_t a, sampler_t s, int4 i, global float *out) {{
      *out = read_imagef(a, i.{KINDS[kind]}) + read_imagef(a, s, i.{KINDS[kind]});
      out[1] = get_image_height(a); }}"""
    found = dict(instructions(source, cpu, tmp_path))
    masks = {name: re.search(r"dmask:(\w+)", operands)[1] for name, operands in found.items()}
    assert masks == {"image_load": "0x1", "image_sample": "0x1", "image_get_resinfo": "0x2"}
    shape = "da" if cpu == "gfx90a" else "dim:SQ_RSRC_IMG_2D_ARRAY"
    assert all((shape in each.split()) == ("array" in kind) for each in found.values())


def test_amdgcns_constant_samplers_have_the_manuals_fields():
    clamps = {"none": 0, "repeat": 0, "mirrored_repeat": 1, "clamp_to_edge": 2, "clamp": 6}
    source = "".join(
        f"""float4 f{n}(image3d_t a, int4 at) {{ const sampler_t s = {flags(sampler)};
          return read_imagef(a, s, at); }}"""
        for n, sampler in enumerate(SAMPLERS)
    )
    text = clcforge.compile(source, "amdgcn", emit="ll").decode()
    operands = re.findall(r"call .*image\.sample.*<4 x i32> noundef (.*?), i1 ", text)
    for sampler, operand in zip(SAMPLERS, operands, strict=True):
        words = [int(n) for n in re.findall(r"i32 (\d+)", operand)] or [0] * 4
        clamp, bilinear = clamps[sampler.addressing], sampler.filter == "linear"
        first = clamp | clamp << 3 | clamp << 6 | (not sampler.normalized) << 15
        assert words == [first, 0, bilinear << 20 | bilinear << 22, 0], sampler


@pytest.mark.parametrize("cpu", ["gfx90a", "gfx1100", "gfx1200"])
def test_amdgcn_indexes_a_buffer_image(cpu, tmp_path):
    found = instructions(BUFFER, cpu, tmp_path)
    assert [name for name, _ in found] == ["buffer_load_format_xyzw", "buffer_store_format_xyzw"]
    assert all("idxen" in operands for _, operands in found)


@pytest.mark.parametrize("opt", [0, 3])
@pytest.mark.parametrize("cpu", ["gfx942", "gfx950", "gfx1250"])
def test_a_cpu_without_images_is_named_only_if_a_kernel_needs_them(cpu, opt):
    source = """float4 unused(image2d_t a) { return read_imagef(a, (int2)0); }
    #ifdef __IMAGE_SUPPORT__
    #error
    #endif
    kernel void plain(global int *p) { *p = 1; }"""
    assert list(clcforge.compile(source, "amdgcn", cpu, opt=opt).kernels) == ["plain"]
    with pytest.raises(clcforge.Error, match=f"'k' uses images, but {cpu} has no image"):
        clcforge.compile(source + BUFFER, "amdgcn", cpu, opt=opt)


def test_nvptx64_folds_a_constant_sampler(tmp_path):
    nearest = COPY.replace("LINEAR", "NEAREST")
    constant, variable = (
        clcforge.compile(nearest.format("2d", "xy", s), "nvptx64") for s in ("edge", "s")
    )
    assert b"k_param_2]" in variable and b"k_param_2]" not in constant
    for ptx in (constant, variable):
        ptxas(ptx, tmp_path)
    kernel = variable.kernels["k"]
    assert [(p.type, p.space, p.size) for p in kernel.parameters[1:3]] == [
        ("image2d_t", "private", 8),
        ("sampler_t", "private", 8),
    ]


@pytest.mark.parametrize("cpu", ["gfx900", "gfx90a", "gfx1100", "gfx1200"])
@pytest.mark.parametrize("kind", ["2d", "1d_buffer"])
def test_amdgcn_moves_halves_with_the_16_bit_instructions(kind, cpu, tmp_path):
    def uses_them(statement):
        source = f"""#pragma OPENCL EXTENSION cl_khr_fp16 : enable
            kernel void k(read_only image{kind}_t a, write_only image{kind}_t b, int2 i) {{
              {statement.replace("AT", "i." + KINDS.get(kind, "x"))}; }}"""
        return ["d16" in "".join(each) for each in instructions(source, cpu, tmp_path)]

    assert uses_them("write_imageh(b, AT, 2 * read_imageh(a, AT))") == [True, True]
    halves = "2 * convert_half4(as_float4(read_imageui(a, AT)))"
    assert uses_them(f"write_imageui(b, AT, as_uint4(convert_float4({halves})))") == [False, False]
