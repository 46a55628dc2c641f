import gc
import itertools
import os
import re
import threading

import numpy as np
import pytest

import clcforge
from clcforge import Local
from clcforge.linker.worker import client
from support.tools import need, run

SOURCE = """
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef struct { char tag; double weight; int3 cell; } Record;

kernel void ids(global ulong *out) {
  size_t at = 0;
  for (int d = 2; d >= 0; --d)
    at = at * get_global_size(d) + get_global_id(d) - get_global_offset(d);
  for (uint d = 0; d < 4; ++d)
    vstore8((ulong8)(get_global_id(d), get_local_id(d), get_group_id(d), get_local_size(d),
                     get_enqueued_local_size(d), get_num_groups(d), get_global_size(d),
                     get_work_dim()), at * 4 + d, out);
}

__attribute__((noinline)) void step_down(local int *restrict sums, size_t stride) {
  size_t i = get_local_id(0);
  if (i < stride && i + stride < get_local_size(0)) sums[i] += sums[i + stride];
  barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void reduce(global const int *in, global int *out, local int *passed) {
  local int declared[3][256];
  size_t i = get_local_id(0);
  int mine[2] = {in[get_global_id(0)], 1};
  declared[1][i] = mine[0];
  passed[i] = mine[i % 2];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (size_t stride = 128; stride; stride /= 2) {
    step_down(declared[1], stride);
    step_down(passed, stride);
  }
  out[get_global_id(0)] = declared[1][0] - passed[0] + mine[i % 2];
}

kernel void calls_a_kernel(global const int *in, global int *out, local int *passed) {
  reduce(in, out, passed);
}

kernel void values(global double *out, Record record, float3 v, long16 wide, char c, half h) {
  record.weight += 1;
  out[get_global_id(0)] = record.tag + record.weight + record.cell.z + v.z + wide.sf + c + h;
}

kernel void scale(global double16 *y, constant double16 *x, double a) {
  y[get_global_id(0)] += a * x[get_global_id(0)];
}

kernel void divide(global int4 *a, global const int4 *b, global uint *c) {
  a[1] = a[0] % *b;
  a[0] /= *b;
  c[0] /= c[1];
}

kernel void optional(global int *out, global const int *maybe) { *out = maybe ? *maybe : -1; }

global int launches = 0;
kernel __attribute__((reqd_work_group_size(2, 1, 1))) void counted(global int *out) {
  if (get_global_id(0) == 0) *out = ++launches * get_local_size(0);
}

kernel void meet(volatile global int *flags) {
  flags[get_group_id(0)] = 1;
  for (ulong spin = 0; spin < 20000000000 && !(flags[0] && flags[1]); ++spin) {}
  flags[2 + get_group_id(0)] = flags[0] && flags[1];
}
"""
RECORD = np.dtype(
    {"names": ["tag", "weight", "cell"], "formats": ["i1", "f8", "4i4"], "offsets": [0, 8, 16]}
)


@pytest.fixture(scope="module")
def program(built):
    return clcforge.Program(SOURCE, ["-cl-std=CL2.0"])


@pytest.mark.parametrize(
    ("size", "group", "offset"),
    [
        ((7,), (3,), (5,)),
        ((5, 4), (2, 4), None),
        ((3, 5, 4), (2, 2, 3), (1, 1 << 40, 3)),
        ((2,), (8,), None),
    ],
)
def test_work_item_functions(program, size, group, offset):
    out = np.zeros((*size[::-1], 4, 8), np.uint64)
    program["ids"](size, group, out, offset=offset)
    for item in itertools.product(*map(range, size)):
        expected = [
            [
                start + i,
                i % n,
                i // n,
                min(n, whole - i // n * n),
                n,
                -(-whole // n),
                whole,
                len(size),
            ]
            for i, n, whole, start in zip(
                item, group, size, offset or (0,) * len(size), strict=True
            )
        ]
        expected += [[0, 0, 0, 1, 1, 1, 1, len(size)]] * (4 - len(size))
        assert out[item[::-1]].tolist() == expected


def test_a_chosen_group_size_divides_the_range_and_an_empty_range_runs_nothing(program):
    out = np.zeros((3, 10007, 4, 8), np.uint64)
    program["ids"]((10007, 0), None, out)
    assert not out.any()
    program["ids"]((10007, 3), None, out)
    assert (out[..., 3] == out[..., 4]).all() and (out[:, :, 0, 0] == np.arange(10007)).all()


@pytest.mark.parametrize("kernel", ["reduce", "calls_a_kernel"])
@pytest.mark.parametrize("group", [1, 7, 64, 256])
def test_barriers_in_loops_and_called_functions(program, kernel, group):
    values = np.random.default_rng(group).integers(-99, 99, 5003, np.int32)
    out = np.zeros_like(values)
    program[kernel]((values.size,), (group,), values, out, Local(4 * group))
    for start in range(0, values.size, group):
        part = values[start : start + group]
        mine = np.where(np.arange(part.size) % 2, 1, part)
        assert (out[start : start + group] == part.sum() - mine.sum() + mine).all()


@pytest.mark.parametrize("options", [["-O0"], ["-g"], ["-cl-opt-disable"]])
def test_barriers_with_other_options(built, options):
    source = """kernel void k(global int *p) {
      local int t[4]; t[get_local_id(0)] = p[get_global_id(0)];
      barrier(CLK_LOCAL_MEM_FENCE); p[get_global_id(0)] = t[3 - get_local_id(0)] + t[1]; }"""
    values = np.arange(8, dtype=np.int32)
    clcforge.Program(source, options)["k"]((8,), (4,), values)
    assert values.tolist() == [4, 3, 2, 1, 12, 11, 10, 9]


def value_arguments():
    record = np.array((1, 20, [0, 0, 300, 0]), RECORD)
    return [record, np.float32([0, 0, 4000]), np.arange(16) * 10000, np.int8(-2), np.float16(0.5)]


def test_each_work_item_gets_its_own_structs_and_vectors(program):
    out = np.zeros(5)
    program["values"]((5,), None, out, *value_arguments())
    assert out.tolist() == [154320.5] * 5


@pytest.mark.parametrize("shift", [1, 4, 8, 40])
def test_arrays_of_any_alignment(program, shift):
    y, x = (np.zeros(8 * 64 + shift, np.uint8)[shift:].view(np.float64) for _ in range(2))
    y[:], x[:] = 1, np.arange(64)
    x.flags.writeable = False
    program["scale"]((4,), None, y, x, np.float64(2))
    assert (y == 1 + 2 * np.arange(64)).all()


def test_dividing_by_zero_does_not_trap(program):
    a = np.int32([7, -(2**31), 9, -9, 0, 0, 0, 0])
    program["divide"]((1,), None, a, np.int32([0, -1, 2, 4]), np.uint32([1, 0]))
    assert a[[2, 3, 6, 7]].tolist() == [4, -2, 1, -1]


def test_none_is_a_null_pointer(program):
    out = np.int32([0])
    program["optional"]((1,), None, out, None)
    assert out[0] == -1


def test_a_kernel_is_compiled_once_and_keeps_its_variables(program, monkeypatch):
    monkeypatch.delattr(client, "call")
    out = np.int32([0])
    for launch in (1, 2, 3):
        program["counted"]((4,), None, out)
        assert out[0] == 2 * launch


def test_groups_run_at_the_same_time_where_there_are_cores(program):
    flags = np.zeros(4, np.int32)
    flags[1] = len(os.sched_getaffinity(0)) == 1
    program["meet"]((2,), (1,), flags)
    assert flags.all()


def test_threads_share_a_kernel_that_outlives_its_program(built):
    kernel = clcforge.Program("kernel void k(global int *p) { p[get_global_id(0)] += 1; }")["k"]
    gc.collect()
    arrays = [np.full(9999, n, np.int32) for n in range(4)]
    threads = [threading.Thread(target=kernel, args=((9999,), (10,), each)) for each in arrays]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert [set(each) for each in arrays] == [{1}, {2}, {3}, {4}]


def read_only(array):
    array.flags.writeable = False
    return array


Y, X, A = np.zeros(16), np.zeros(16), np.float64(1)


@pytest.mark.parametrize(
    ("kernel", "arguments", "said"),
    [
        ("scale", (Y, X), "takes 3 arguments (y, x, a), but 2 were given"),
        (
            "scale",
            (np.zeros(16, np.float32), X, A),
            "'y' (global double16*) of kernel 'scale' needs an array of float64",
        ),
        ("scale", (Y.astype(">f8"), X, A), "'y'"),
        ("scale", (Y, [1.0], A), "'x'"),
        (
            "scale",
            (Y, np.zeros(32)[::2], A),
            "'x' (constant double16*) of kernel 'scale' needs a contiguous",
        ),
        (
            "scale",
            (read_only(np.zeros(16)), X, A),
            "'y' (global double16*) of kernel 'scale' is not const",
        ),
        ("scale", (Y, X, 1), "'a' (double) of kernel 'scale' needs np.float64(...), not int"),
        ("scale", (Y, X, np.float32(1)), "'a'"),
        ("scale", (Y, X, X), "'a' (double) of kernel 'scale' has 8 bytes, but 128"),
        ("scale", (Local(8), X, A), "'y'"),
        (
            "reduce",
            (np.int32([1]),) * 3,
            "'passed' (local int*) of kernel 'reduce' needs clcforge.Local",
        ),
        (
            "values",
            (Y, np.zeros(3, np.int8), *value_arguments()[1:]),
            "'record' (Record) of kernel 'values' has 32 bytes",
        ),
        ("scael", (), "did you mean 'scale'?"),
    ],
)
def test_a_wrong_argument_names_the_parameter(program, kernel, arguments, said):
    with pytest.raises(clcforge.Error, match=re.escape(said)):
        program[kernel]((1,), None, *arguments)


@pytest.mark.parametrize(
    ("size", "group", "said"),
    [
        ((), None, "one to three"),
        ((1, 1, 1, 1), None, "one to three"),
        ((-1,), None, "global_size"),
        ((1.5,), None, "integers"),
        ((4,), (0,), "local_size"),
        ((4,), (2, 2), "local_size has 2 dimensions"),
        ((4,), (4,), "requires local_size (2, 1, 1)"),
        ((1 << 40, 1 << 40), None, "more than 2**62"),
    ],
)
def test_wrong_sizes_are_named(program, size, group, said):
    with pytest.raises(clcforge.Error, match=re.escape(said)):
        program["counted"](size, group, np.int32([0]))


def test_errors_in_the_source_keep_their_line(built):
    with pytest.raises(clcforge.Error, match=r"<source>:2:\d+: use of undeclared identifier 'x'"):
        clcforge.Program("kernel void k(global int *p) {\n *p = x; }")
    with pytest.raises(clcforge.Error, match="undefined symbol 'f', called from kernel 'k'"):
        clcforge.Program("int f(void); kernel void k(global int *p) { *p = f(); }")


def test_a_kernel_without_barriers_is_vectorised(built):
    source = """kernel void saxpy(global float *y, global const float *x, float a) {
      size_t i = get_global_id(0); y[i] = a * x[i] + y[i]; }"""
    assert re.search(rb"fmuladd\.v\d+f32", clcforge.compile(source, "host", emit="ll"))


def test_an_exported_function_is_callable_from_c(built, tmp_path):
    source = """float mean_exp(global const float *p, int n) {
      float sum = 0; for (int i = 0; i < n; ++i) sum += exp(p[i]); return sum / n; }
    kernel void k(global float *p) { *p = mean_exp(p, get_global_size(0)); }"""
    (tmp_path / "k.o").write_bytes(clcforge.compile(source, "host"))
    (tmp_path / "main.c").write_text(
        """int printf(const char *, ...); float mean_exp(const float *, int);
        int main(void) { float p[] = {0, 1}; printf("%.4f", mean_exp(p, 2)); }"""
    )
    run(need("cc"), "-pie", "main.c", "k.o", "-o", "main", cwd=tmp_path)
    assert run(tmp_path / "main") == "1.8591"
    assert "kern_imp" not in run(need("nm"), tmp_path / "k.o")


def test_the_object_reaches_symbols_that_are_far_from_it(built, tmp_path):
    """In a program at a fixed address, such as Debian's Python, `stdout` is 2^47 bytes away."""
    source = """global int count = 6;
    void say(void) { printf("%d", ++count); }"""
    (tmp_path / "k.o").write_bytes(clcforge.compile(source, "host", options=["-cl-std=CL3.0"]))
    (tmp_path / "main.c").write_text("void say(void); int main(void) { say(); }")
    run(need("cc"), "-shared", "k.o", "-o", "libk.so", cwd=tmp_path)
    run("cc", "-no-pie", "main.c", tmp_path / "libk.so", "-o", "main", cwd=tmp_path)
    assert run(tmp_path / "main") == "7"
