"""The C runtime, from C on the host and on the GPUs."""

import ctypes
import functools
import itertools
import re
import signal
import subprocess

import numpy as np
import pytest

import clcforge
from support.c_calls import check_code, linked_for_host, plain_clang
from support.libdevice import CRT_HEADER, CRT_SOURCE
from support.tools import need, run
from tools import gpus, simulator

pytestmark = pytest.mark.usefixtures("built")

LIBC = ctypes.CDLL(None)
TEXTS = [
    b"",
    b"a",
    b"ab",
    b"abc",
    b"abd",
    b"ab\xff",
    b"ab\0z",
    b"a longer text, of over 32 bytes....",
]
FUNCTIONS = "memcpy memmove memset memcmp strlen strcpy strncpy strcmp strncmp divide draw"


@functools.cache
def linked(opt):
    bitcode = plain_clang(CRT_SOURCE, flags=["-O1", "-fno-builtin"])
    return linked_for_host([bitcode], [f"call_{name}" for name in FUNCTIONS.split()], opt=opt)


@pytest.fixture(params=[0, 3], ids=["O0", "O3"])
def crt(request):
    return linked(request.param)


def buffer(text):
    return np.frombuffer((text + b"\0").ljust(64, b"#"), np.uint8).copy()


def in_libc(name, *arguments):
    words = [each.ctypes.data if isinstance(each, np.ndarray) else each for each in arguments]
    return getattr(LIBC, name)(*map(ctypes.c_void_p, words))


@pytest.mark.parametrize("name", ["memcpy", "strcpy", "strncpy", "memset"])
def test_writing_agrees_with_the_c_library(crt, name):
    for text in TEXTS:
        for size in (0, 1, 3, 4, 40):
            source = 0x100 + len(text) if name == "memset" else buffer(text)
            got, want, result = buffer(b"old text"), buffer(b"old text"), np.zeros(1, np.int64)
            crt.call(f"call_{name}", result, got[1:], source, size)
            in_libc(name, want[1:], source, size)
            assert got.tobytes() == want.tobytes()
            assert result[0] == got[1:].ctypes.data


@pytest.mark.parametrize(("to", "start"), [(0, 3), (3, 0), (5, 5)])
def test_memmove_allows_overlap(crt, to, start):
    got, want = np.arange(64, dtype=np.uint8), list(range(64))
    crt.call("call_memmove", np.zeros(1, np.int64), got[to:], got[start:], 50)
    want[to : to + 50] = want[start : start + 50]
    assert got.tolist() == want


@pytest.mark.parametrize("name", ["memcmp", "strcmp", "strncmp", "strlen"])
def test_reading_agrees_with_the_c_library(crt, name):
    result, seen = np.zeros(1, np.int64), int if name == "strlen" else np.sign
    for a in map(buffer, TEXTS):
        for b in map(buffer, TEXTS):
            for size in (0, 2, 3, 40):
                crt.call(f"call_{name}", result, a, b, size)
                assert seen(result[0]) == seen(in_libc(name, a, b, size))


@pytest.mark.parametrize(
    ("x", "y", "quotient", "remainder"), [(7, 2, 3, 1), (-7, 2, -3, -1), (7, -2, -3, 1)]
)
def test_division_truncates(crt, x, y, quotient, remainder):
    out = np.zeros(9, np.int64)
    crt.call("call_divide", out, x, y)
    wide = [quotient, remainder << 32, abs(x) << 32]
    assert out.tolist() == [quotient, remainder, abs(x), *wide, *wide]


def on_gpu(name, kernel, c_source, folder, *options):
    gpu = gpus.Gpu(name)
    flags = ["-O1", "-fno-builtin"]
    (folder / "c.bc").write_bytes(plain_clang(c_source, gpu.target.name, flags=flags, cpu=gpu.cpu))
    return simulator.load(gpu.compile(kernel, ["-cl-std=CL3.0", *options, str(folder / "c.bc")]))[
        "k"
    ]


@pytest.mark.slow
@pytest.mark.parametrize("name", gpus.MAIN)
@pytest.mark.parametrize("function", FUNCTIONS.split()[:9])
def test_a_gpu_agrees_with_the_c_library(name, function, tmp_path):
    source = f"""void call_{function}(long *, char *, char *, size_t);
    kernel void k(global long *out, global char *a, global char *b, global ulong *sizes) {{
      size_t i = get_global_id(0);
      a += 64 * i, b += 64 * i;
      call_{function}(out + i, a, {"(char *)(long)*b" if function == "memset" else "b"}, sizes[i]);
      if (out[i] == (long)a) out[i] = 0; }}"""
    a, b, sizes = map(
        np.array, zip(*itertools.product(*[[*map(buffer, TEXTS)]] * 2, (0, 3, 40)), strict=True)
    )
    got, results = a.copy(), np.zeros(len(a), np.int64)
    on_gpu(name, source, CRT_SOURCE, tmp_path)(len(a), 64, results, got, b, sizes)
    seen = int if function == "strlen" else np.sign if "cmp" in function else lambda _: 0
    for result, first, second, size in zip(results, a, b, sizes.tolist(), strict=True):
        wanted = in_libc(function, first, int(second[0]) if function == "memset" else second, size)
        assert (np.sign(result) if "cmp" in function else result) == seen(wanted)
    assert (got == a).all()


def test_rand_repeats_after_srand_and_starts_as_seed_1():
    def draw(seed):
        out = np.zeros(1 << 16, np.int32)
        native.call("call_draw", out, len(out), seed)
        return out

    native = linked.__wrapped__(3)
    unseeded, first, second = draw(0), draw(1), draw(2)
    assert (unseeded == first).all() and (draw(2) == second).all()
    assert len(np.intersect1d(first, second)) < 20 and first.min() >= 0
    # Each of the 31 bits is fair, and tells nothing of the same bit in the next number.
    for words in (first, first[1:] ^ first[:-1]):
        shares = (words[:, None] >> np.arange(31) & 1).mean(axis=0)
        assert abs(shares - 0.5).max() < 0.01


def test_work_items_share_one_sequence_without_races():
    program = clcforge.Program(
        """int rand(void); void srand(uint);
        kernel void seed(void) { srand(5); }
        kernel void draw(global int *out, int count) {
          for (int i = 0; i < count; i++) out[get_global_id(0) * count + i] = rand(); }"""
    )
    alone, together = np.zeros((2, 1 << 16), np.int32)
    for out, items in ((alone, 1), (together, 1024)):
        program["seed"]((1,), None)
        program["draw"]((items,), (1,), out, np.int32(len(out) // items))
    assert sorted(alone) == sorted(together) and len(set(alone)) > 65000


ASSERTING = """
    _Noreturn void __assert_fail(const char *, const char *, unsigned, const char *);
    #define assert(e) ((e) ? (void)0 : __assert_fail(#e, __FILE__, __LINE__, __func__))
    #line 41 "my folder/100%s.c"
    [[gnu::noinline]] void check(int x) { assert(x % 8 != 5); }"""
KERNEL = """
    void check(int);
    kernel void k(global int *data) {
      size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
      check(data[i]);
      WAIT;
      data[i] = -1; }"""


def asserting_program(tmp_path, source=ASSERTING, wait=""):
    (tmp_path / "check.bc").write_bytes(plain_clang(source))
    return clcforge.Program(KERNEL, [f"-DWAIT={wait}", str(tmp_path / "check.bc")])["k"]


@pytest.mark.parametrize("wait", ["", "barrier(CLK_LOCAL_MEM_FENCE)"])
def test_failed_assert_is_an_error_on_the_host(tmp_path, wait):
    kernel, data = asserting_program(tmp_path, wait=wait), np.zeros((3, 8), np.int32)
    data[2, 6] = 5
    with pytest.raises(clcforge.Error) as failure:
        kernel((8, 3), (4, 1), data)
    assert str(failure.value) == (
        "kernel 'k' stopped: work-item (6, 2, 0) at my folder/100%s.c:41 in check:"
        " assertion failed: x % 8 != 5"
    )
    assert data[2, 6] == 5
    data[:] = 0
    kernel((8, 3), (4, 1), data)
    assert (data == -1).all()


def test_many_failures_give_one_message_of_bounded_length(tmp_path):
    kernel = asserting_program(tmp_path, ASSERTING.replace("!= 5", "!= 5" + " + 0" * 2000))
    with pytest.raises(clcforge.Error) as failure:
        kernel((4096,), (4,), np.full(4096, 5, np.int32))
    assert str(failure.value).count("work-item") == 1 and 4000 < len(str(failure.value)) < 4200


def test_sycl_form_of_assert_names_the_callers_work_item(tmp_path):
    source = """typedef unsigned long u64;
        void __devicelib_assert_fail(const char *, const char *, int, const char *,
                                     u64, u64, u64, u64, u64, u64);
        void check(int x) { __devicelib_assert_fail("e", "f.cpp", 7, 0, 10, 20, 30, 1, 2, 3); }"""
    with pytest.raises(clcforge.Error, match=r"\(10, 20, 30\) at f.cpp:7: assertion failed: e$"):
        asserting_program(tmp_path, source)((1,), None, np.zeros(1, np.int32))


def test_failed_assert_outside_a_kernel_prints_and_traps(tmp_path):
    (tmp_path / "check.o").write_bytes(clcforge.link([plain_clang(ASSERTING)], "host"))
    (tmp_path / "main.c").write_text("void check(int); int main(void) { check(4); check(5); }")
    run(need("clang-22"), tmp_path / "main.c", tmp_path / "check.o", "-o", tmp_path / "main")
    done = subprocess.run(tmp_path / "main", capture_output=True, text=True, cwd=tmp_path)
    assert -done.returncode in (signal.SIGILL, signal.SIGTRAP)
    assert done.stderr.endswith("100%s.c:41 in check: assertion failed: x % 8 != 5\n")


@pytest.mark.parametrize("name", gpus.MAIN)
def test_failed_assert_stops_a_gpu(name, tmp_path):
    options = ["-DWAIT=", *["--printf=hip"] * name.startswith("gfx")]
    kernel = on_gpu(name, KERNEL, ASSERTING, tmp_path, *options)
    data = np.zeros((3, 8), np.int32)
    assert kernel((8, 3), (4, 1), data, runtime="hip") == [] and (data == -1).all()
    data[2, 6] = 5
    with pytest.raises(simulator.Trapped) as trap:
        kernel((8, 3), (4, 1), data, runtime="hip")
    ((stream, text),) = trap.value.printed
    assert stream == 1 and re.search(rb"my folder/100%s.c:41\b.* check: .*x % 8 != 5", text)


def test_failed_assert_prints_on_spirv64(tmp_path):
    (tmp_path / "check.bc").write_bytes(plain_clang(ASSERTING, "spirv64"))
    options = ["-DWAIT=", str(tmp_path / "check.bc")]
    assert b"printf" in clcforge.compile(KERNEL, "spirv64", options=options, emit="asm")
    check_code(clcforge.compile(KERNEL, "spirv64", options=options), "spirv64", tmp_path)


@pytest.mark.parametrize("opt", [0, 3])
def test_users_definition_wins_and_can_call_ours(opt):
    source = f"""{CRT_HEADER}
        size_t __devicelib_strlen(const char *);
        void *__devicelib_memcpy(void *, const void *, size_t);
        size_t strlen(const char *text) {{ return 100 + __devicelib_strlen(text); }}
        void *memcpy(void *a, const void *b, size_t n) {{ return __devicelib_memcpy(a, b, n - 1); }}
        float sinf(float x) {{ return 42; }}"""
    caller = f"""{CRT_HEADER} float sinf(float), cosf(float);
        void use(long *out, char *text, long n) {{
          out[0] = strlen(text); out[1] = sinf(out[1]); out[2] = cosf(out[2]);
          memcpy(out + 3, text, n); }}"""
    inputs = [plain_clang(each, flags=["-O1", "-fno-builtin"]) for each in (caller, source)]
    out = np.zeros(4, np.int64)
    linked_for_host(inputs, ["use"], opt=opt).call("use", out, buffer(b"abc"), 2)
    assert out.tolist() == [103, 42, 1, ord("a")]


@pytest.mark.parametrize("target", ["amdgcn", "nvptx64", "spirv64"])
def test_users_definition_wins_on_devices(target):
    source = """float sinf(float), cosf(float);
        void use(float *x) { x[0] = sinf(x[0]); x[1] = cosf(x[1]); }"""
    inputs = [source, "float sinf(float x) { return 42; }"]
    inputs = [plain_clang(each, target, flags=["-O1", "-fno-builtin"]) for each in inputs]
    text = clcforge.link(inputs, target, emit="ll", opt=0).decode()
    assert re.search(r"define (?!internal).* @sinf\(.*\n  ret float 4.2", text)
    assert re.search(r"define internal .* @cosf\(", text)
