"""What stops a launch, and the order in which threads run."""

import numpy as np
import pytest

import clcforge
from support.devices import SimulatedGpu
from tools import simulator
from tools.simulator import Stop, engine

pytestmark = pytest.mark.usefixtures("built")


@pytest.fixture(params=["sm_90", "gfx90a", "gfx1201"])
def gpu(request):
    return SimulatedGpu(request.param)


def launch(gpu, body, items=64, size=None, declarations="", **options):
    source = f"{declarations} kernel void k(global int *p) {{ int i = get_global_id(0); {body} }}"
    values = np.arange(size or items, dtype=np.int32)
    gpu.program(source)["k"](items, min(items, 128), values, **options)
    return values


def ptx(body):
    header = ".visible .entry k(.param .u64 p) { .reg .b32 %r<9>; .reg .b64 a; .reg .pred q;"
    start = "ld.param.u64 a, [p]; mov.u32 %r0, %laneid; mad.wide.u32 a, %r0, 4, a;"
    values = np.zeros(32, np.uint32)
    simulator.load(f"{header} {start} {body} st.u32 [a], %r1; }}".encode())["k"](32, 32, values)
    return values


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("fns.b32 %r1, 1, 1, 1;", r"unknown instruction\n  at `fns.b32 %r1, 1, 1, 1` in k"),
        ("add.rna.f32 %r1, %r0, %r0;", "unknown modifier 'rna'"),
        ("mov.u32 %r1, %pm0;", "unknown name '%pm0'"),
        ("bar.sync 1, 32;", "unknown barrier"),
        ("call missing, ();", "undefined function 'missing'"),
        ("ld.u32 %r1, [a+2];", "not a multiple of 4"),
        ("ld.shared.u32 %r1, [a];", "out of bounds: .* of shared memory"),
        ("vote.sync.ballot.b32 %r1, 1, 0xff;", "not in its own mask"),
        ("setp.eq.u32 q, %r0, 0; @q bar.warp.sync -1; bar.sync 0;", "deadlock"),
        (
            "setp.gt.u32 q, %r0, 7; @q ret; shfl.sync.idx.b32 %r1, %r0, 9, 31, 0xff;",
            "takes no part",
        ),
    ],
)
def test_ptx_is_stopped_by_name(body, message):
    with pytest.raises(Stop, match=message):
        ptx(body)


@pytest.mark.parametrize(
    ("assembly", "message"),
    [
        ("v_cubeid_f32 %0, %0, %0, %0", r"unknown instruction\n  at `v_cubeid_f32 v"),
        ("v_mul_f32 %0, %0, %0 mul:2", "unknown modifier 'mul'"),
        ("v_mad_u32_u24 %0, %0, %0, %0 clamp", "unknown modifier 'clamp'"),
        ("s_getreg_b32 s0, hwreg(HW_REG_TRAPSTS)", "unknown hardware register"),
    ],
)
def test_amd_code_is_stopped_by_name(assembly, message):
    with pytest.raises(Stop, match=message):
        launch(SimulatedGpu("gfx90a"), f'__asm volatile("{assembly}" : "+v"(i) :: "s0");')


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("p[i + 1] = 0;", "offset 256 of '.*' .256 bytes"),
        ("p[i] = p[i - 1];", "offset -4 of"),
        ("local int own[63]; own[i] = i; barrier(1); p[i] = own[p[0]];", "of shared memory"),
        ("volatile int own[9]; own[i] = 1;", "of private memory"),
    ],
)
def test_an_access_out_of_bounds_stops_it(gpu, body, message):
    with pytest.raises(Stop, match=f"out of bounds: 4 bytes .*{message}"):
        launch(gpu, body)


def test_constant_memory_is_read_only():
    body = "*(volatile global int *)(ulong)&table[p[i] & 1] = 3;"
    with pytest.raises(Stop, match="read-only"):
        launch(SimulatedGpu("gfx942"), body, declarations="constant int table[] = {1, 2};")


HALF_WRITTEN = "volatile local int own[64]; if (i < 32) own[i] = 7; barrier(1); int read = own[i];"


@pytest.mark.parametrize("use", ["read", "min(read, 5)", "max(read, 5)", "read != 0", "read >> 31"])
def test_a_result_from_unwritten_memory_stops_it(gpu, use):
    with pytest.raises(Stop, match=r"depends on what is undefined.*no one wrote\n  read by `"):
        launch(gpu, f"{HALF_WRITTEN} p[i] = {use};")


def test_unwritten_memory_may_be_read_and_discarded(gpu):
    got = launch(gpu, f"{HALF_WRITTEN} p[i] = read & -(p[i] < 32);")
    assert got.tolist() == [7] * 32 + [0] * 32


def test_waves_that_take_turns_show_a_missing_barrier(gpu):
    body = "volatile local int own[128]; own[i] = i; {} p[i] = own[127 - i];"
    for seed in (None, 0, 1):
        assert launch(gpu, body.format("barrier(1);"), 128, seed=seed).tolist()[::-1] == [
            *range(128)
        ]
    with pytest.raises(Stop, match="no one wrote"):
        launch(gpu, body.format(""), 128, seed=0)


def test_a_barrier_does_not_wait_for_waves_that_have_ended(gpu):
    got = launch(gpu, "if (i >= 64) return; barrier(1); p[i] = -1;", 128, seed=0)
    assert got.tolist() == [-1] * 64 + [*range(64, 128)]


def test_threads_meet_again_after_a_branch_and_after_a_loop():
    """Although the side of the branch comes last in the text."""
    parted = "mov.u32 %r2, 0; and.b32 %r3, %r0, 1; setp.eq.u32 q, %r3, 0;"
    loop = "again: add.u32 %r2, %r2, 1; setp.lt.u32 q, %r2, %r0; @q bra again;"
    aside = "bra out; aside: activemask.b32 %r4; bra joined; out:"
    body = f"{parted} @q bra aside; activemask.b32 %r4; joined: {loop} activemask.b32 %r1; {aside}"
    assert set(ptx(body)) == {0xFFFFFFFF}
    assert ptx(f"{body} mov.b32 %r1, %r4;").tolist() == [0x55555555, 0xAAAAAAAA] * 16


def test_one_that_waits_lets_the_others_run(gpu):
    body = """
        volatile global atomic_int *flag = (global atomic_int *)p;
        if (get_group_id(0) == 0) { while (!atomic_load(flag)); p[i + 1] = -1; }
        else {
          for (int n = 0; n < p[9]; n++) atomic_fetch_add(flag + 300, 1);
          atomic_store(flag, 1);
        }
    """
    assert launch(gpu, body, 256, size=301)[1:129].tolist() == [-1] * 128


def test_a_kernel_that_never_ends_is_stopped(gpu, monkeypatch):
    monkeypatch.setattr(engine, "MOST_STEPS", 2000)
    with pytest.raises(Stop, match="has not ended after 2,000 instructions"):
        launch(gpu, "while (!*(volatile global int *)p);")


def test_groups_beyond_one_batch_and_on_three_axes(gpu):
    source = """kernel void k(global uint *p) {
      p[get_global_linear_id()] = get_global_id(0) | get_global_id(1) << 8 | get_global_id(2) << 16;
    }"""
    got = np.zeros((18, 33, 40), np.uint32)
    gpu.program(source)["k"]((40, 33, 18), (5, 3, 2), got)
    z, y, x = np.indices(got.shape)
    assert (got == x | y << 8 | z << 16).all()


def test_variables_keep_their_values_and_arguments_of_each_kind_arrive(gpu):
    program = gpu.program("""
        global int total = 100;
        kernel void k(global int *out, char c, float3 v, local int *own, global int *same,
                      double d) {
          *own = c, *same = 5;
          *out += total += *(volatile local int *)own + v.z + d;
        }""")
    out, given = np.zeros(1, np.int32), (np.int8(-3), np.float32([1, 2, 30]), clcforge.Local(4))
    for expected in (5 + 134, 5 + 168):
        program["k"](1, 1, out, *given, out, np.float64(7))
        assert out == expected


def test_a_launch_that_the_runtime_would_refuse(gpu):
    kernel = gpu.program("__attribute__((reqd_work_group_size(8, 1, 1))) kernel void k(int n) {}")[
        "k"
    ]
    for arguments, message in [
        ((16, 16, np.int32(0)), "does not allow"),
        ((8, 8), "takes 1 arguments, and got 0"),
        ((8, 8, np.int64(0)), "has 4 bytes, and got 8"),
        ((8, 8, 0), "needs a NumPy value"),
    ]:
        with pytest.raises(Stop, match=message):
            kernel(*arguments)
