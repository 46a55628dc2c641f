"""Bit-fields, narrow lane indices and guards on one bit, as users' sources have them."""

import numpy as np
import pytest

from support import everywhere

pytestmark = [pytest.mark.usefixtures("built"), pytest.mark.parametrize("way", everywhere.WAYS)]

HALVES = range(12, 60, 4)  # of bit-fields of 24 to 112 bits


def launch(way, source, folder, items, *arguments, more=()):
    (folder / "k.cl").write_text(source)
    everywhere.launch(way, [folder / "k.cl", *more], items, *arguments)


BIT_FIELDS = """typedef __attribute__((opencl_global)) unsigned char Byte;
template <int N> struct __attribute__((packed)) Pair { unsigned long a : N, b : N; };
template <int N> void step(Byte *bytes) {
  volatile Pair<N> own[2] = {{1, 2}, {3, 4}};
  auto pairs = (volatile __attribute__((opencl_global)) Pair<N> *)bytes;
  own[bytes[31] & 1].b += pairs->a;
  pairs->b = pairs->b + own[1].b + own[0].a;
}"""


def test_bit_fields(way, tmp_path):
    steps = "".join(f"step<{bits}>(p + {32 * n});" for n, bits in enumerate(HALVES))
    (tmp_path / "f.cpp").write_text(f'{BIT_FIELDS} extern "C" void f(Byte *p) {{ {steps} }}')
    data = np.random.default_rng(0).integers(0, 256, (len(HALVES), 32), np.uint8) | 1
    expected = []
    for bits, row in zip(HALVES, data, strict=True):
        whole, size = int.from_bytes(row.tobytes(), "little"), 2**bits
        a, b = whole % size, whole // size % size
        expected.append(whole + ((b + 4 + a + 1) % size - b) * size)
    kernel = "void f(global uchar *); kernel void k(global uchar *p) { f(p); }"
    launch(way, kernel, tmp_path, 1, data, more=["-xc++", tmp_path / "f.cpp"])
    assert [int.from_bytes(row.tobytes(), "little") for row in data] == expected


def test_a_lane_index_has_only_its_own_bits(way, tmp_path):
    source = """kernel void k(global int4 *p) {
      int i = get_global_id(0); int4 v = p[i];
      v[(unsigned _BitInt(2))i] = v[(unsigned _BitInt(1))i] + 10; p[i] = v; }"""
    vectors = np.tile(np.arange(4, dtype=np.int32), (8, 1))
    launch(way, source, tmp_path, 8, vectors)
    expected = [[10 + i % 2 if lane == i % 4 else lane for lane in range(4)] for i in range(8)]
    assert vectors.tolist() == expected


def test_a_leading_branch_on_one_bit_of_an_id(way, tmp_path):
    source = """kernel void k(global int *o) {
      size_t i = get_global_id(0); if ((unsigned _BitInt(1))i) o[i] = 1; }"""
    out = np.zeros(16, np.int32)
    launch(way, source, tmp_path, 16, out)
    assert out.tolist() == [0, 1] * 8
