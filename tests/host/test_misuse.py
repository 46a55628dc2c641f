"""What a caller of `Program` gets wrong is an error, and a launch can be interrupted."""

import signal
import subprocess
import sys

import numpy as np
import pytest

import clcforge

pytestmark = pytest.mark.usefixtures("built")

SOURCE = """
typedef float3 Point;
typedef struct { ulong low, high; } uint128;
kernel void threes(global float3 *p) { p[get_global_id(0)].x += 1; }
kernel void points(global Point *p) { p[get_global_id(0)].x += 1; }
kernel void fours(global float4 *p) { p[get_global_id(0)].x += 1; }
kernel void wide(global uint128 *p, uint128 value) { *p = value; }
kernel void read_floats(read_only image2d_t picture, global int *o) {
  *o = read_imagef(picture, (int2)0).x; }
kernel void read_integers(read_only image2d_t picture, global int *o) {
  *o = read_imageui(picture, (int2)0).x; }
kernel void write_floats(write_only image2d_t picture, global int *o) {
  write_imagef(picture, (int2)0, (float4)*o); }
kernel void write_integers(write_only image2d_t picture, global int *o) {
  write_imagei(picture, (int2)0, (int4)*o); }"""


@pytest.fixture(scope="module")
def program(built):
    return clcforge.Program(SOURCE)


@pytest.mark.parametrize("name", ["threes", "points", "fours"])
def test_three_columns_are_not_a_vector(program, name):
    whole = np.zeros((16, 3), np.float32)
    with pytest.raises(clcforge.Error, match=r"'p' .* shape \(\.\.\., 4\), not \(8, 3\)"):
        program[name](8, None, whole[:8])
    assert not whole.any()
    padded = np.zeros((8, 4), np.float32)
    program[name](8, None, padded)
    assert padded[:, :3].tolist() == [[1, 0, 0]] * 8


def test_a_flat_array_must_hold_whole_vectors(program):
    with pytest.raises(clcforge.Error, match="a 3-vector has the size of 4"):
        program["threes"](3, None, np.zeros(9, np.float32))


@pytest.mark.parametrize("access", ["read", "write"])
@pytest.mark.parametrize(
    ("use", "dtype", "normalized"),
    [
        *(("floats", np.uint8, False), ("floats", np.int32, False)),
        *(("integers", np.uint8, True), ("integers", np.float32, False)),
    ],
)
def test_an_image_of_the_other_kind_is_an_error(program, access, use, dtype, normalized):
    image = clcforge.Image(np.ones((1, 1, 4), dtype), normalized=normalized)
    with pytest.raises(clcforge.Error, match=f"'picture'.* is used as {use}"):
        program[f"{access}_{use}"](1, None, image, np.zeros(1, np.int32))


def test_a_struct_may_be_named_like_a_vector(program):
    out = np.zeros(2, np.uint64)
    program["wide"](1, None, out, np.array([3, 4], np.uint64))
    assert out.tolist() == [3, 4]


def test_a_program_holds_the_names_of_its_kernels(program):
    assert "wide" in program and "narrow" not in program and 0 not in program
    assert {"threes", "wide"} < set(program)


def test_local_memory_has_a_limit():
    with pytest.raises(clcforge.Error, match=r"at most 2\*\*40"):
        clcforge.Local(2**70)


ENDLESS = """
import clcforge, numpy as np
source = r'''kernel void k(volatile global uint *p) {
  if (!get_global_id(0)) printf("started\\n");
  for (int n = 0; n < 100000; n++) p[0]++; }
kernel void one(global uint *p) { p[get_global_id(0)] = 1; }'''
program, out = clcforge.Program(source), np.zeros(4, np.uint32)
try:
    program["k"](2**31, 1, out)
except KeyboardInterrupt:
    program["one"](4, 1, out)
    print(out.tolist())
"""


def test_an_interrupt_stops_a_launch_that_would_take_days():
    with subprocess.Popen([sys.executable, "-c", ENDLESS], stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline() == b"started\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=120)[0] == b"[1, 1, 1, 1]\n"
        finally:
            child.kill()
