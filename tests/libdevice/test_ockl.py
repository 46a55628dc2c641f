"""OCKL, against exact integers.

test_hostcall.py has its printf, and tests/execution/test_group_functions.py each function of waves.
"""

import functools
import operator
import random
import re

import numpy as np
import pytest

import clcforge
from clcforge import interfaces
from support import media
from support.devices import hosts, simulated
from support.groups import GPUS
from support.linking import calling, ir, refusal
from support.media import fields
from support.rocm_clang import CLANGS, hip_program, through_clang
from tools import gpus
from tools.harness import HALF, Calls, Loop, dtype, stored_type

pytestmark = pytest.mark.usefixtures("built")

OCKL = interfaces.BY_LIBRARY["libdevice-ockl"]
BY_NAME = {each.name.removeprefix("__ockl_"): each for each in OCKL.exports()}
DECLARED = "".join(
    f"{each.signature.result} {each.name}({', '.join(map(str, each.signature.parameters))});\n"
    for each in OCKL.exports()
).replace("()", "(void)")


def clamp(t, x):
    return min(max(x, t.min), t.max)


def dot(t, a, b, c, saturates):
    if isinstance(a, int):
        a, b = (fields(each, 4, 8, t.is_signed) for each in (a, b))
    exact = sum(map(operator.mul, a, b)) + c
    if t.is_float:
        return min(max(exact, 0), 1) if saturates else exact
    return clamp(t, exact) if saturates else exact


# Each takes the result's type first.
EXACT = {
    "clz": lambda t, x: t.bits - x.bit_length(),
    "ctz": lambda t, x: (x & -x).bit_length() - 1 if x else t.bits,
    "popcount": lambda _, x: x.bit_count(),
    "add_sat": lambda t, x, y: clamp(t, x + y),
    "sub_sat": lambda t, x, y: clamp(t, x - y),
    "mul_hi": lambda t, x, y: x * y >> t.bits,
    "mul24": lambda t, x, y: fields(x, 24, 1, t.is_signed)[0] * fields(y, 24, 1, t.is_signed)[0],
    **media.EXACT,
    **dict.fromkeys(["fdot2", *(f"{s}dot{n}" for s in "su" for n in (2, 4, 8))], dot),
}
OF_VALUES = [*OCKL.chapter("integers"), *OCKL.chapter("dot_products")]


def loop_of(function):
    return Loop.calling(f"loop{function.name}", function.name, function.signature, function.name)


@functools.cache
def value_calls(target):
    return Calls(map(loop_of, OF_VALUES), target=target)


def sample(parameter, draw):
    t = stored_type(parameter)
    if str(parameter) == "bool":
        return draw.randrange(2)
    if t.is_float:  # whose sums of products are exact
        return draw.randrange(-24, 24) / 16
    edges = [0, 1, t.min, t.max, t.min + 1, t.max - 1, 1 << draw.randrange(t.bits - 1)]
    return draw.choice(edges) if draw.random() < 0.4 else draw.randint(t.min, t.max)


@pytest.mark.parametrize("function", OF_VALUES, ids=lambda each: each.name)
@pytest.mark.parametrize("target", ["host", "gfx942", "gfx1100"])
def test_values(function, target):
    draw, result = random.Random(function.name), function.signature.result
    inputs, columns = [], []
    for parameter in function.signature.parameters:
        t = stored_type(parameter)
        lanes = np.array([sample(parameter, draw) for _ in range(600 * t.width)], dtype(t))
        inputs.append(lanes)
        columns.append((lanes.reshape(-1, t.width) if t.width > 1 else lanes).tolist())
    exact = EXACT[re.fullmatch(r"__ockl_(.+?)(_[iuf]\d+)?", function.name)[1]]
    expected = [exact(result, *row) for row in zip(*columns, strict=True)]
    if not result.is_float:
        expected = [fields(each, result.bits, 1, result.is_signed)[0] for each in expected]
    assert value_calls(target).run(loop_of(function), *inputs)[0].tolist() == expected


@pytest.mark.parametrize("device", [*hosts(8), *simulated("gfx1100"), *through_clang("gfx90a")])
def test_work_items(device):
    names = [each.name for each in OCKL.chapter("work_item")]
    calls = (f"{n}({'d' * bool(BY_NAME[n[7:]].signature.parameters)})" for n in names)
    source = f"""kernel void k(global ulong *out) {{
      out += get_global_linear_id() * {4 * len(names)};
      for (uint d = 0; d < 4; d++) {{ {"".join(f"*out++ = {call};" for call in calls)} }} }}"""
    whole, group, offset = (6, 4, 3, 1), (3, 2, 3, 1), (10, 20, 30, 0)
    out = np.zeros((3, 4, 6, 4, len(names)), np.uint64)
    device.program(DECLARED + source)["k"](whole[:3], group[:3], out, offset=offset[:3])
    for z, y, x, d in np.ndindex(out.shape[:4]):
        at, in_group = (x, y, z, 0)[d], (z * 2 + y % 2) * 3 + x % 3
        assert dict(zip((n[7:] for n in names), out[z, y, x, d].tolist(), strict=True)) == {
            "get_global_id": at + offset[d],
            "get_global_size": whole[d],
            "get_global_offset": offset[d],
            "get_local_id": at % group[d],
            "get_local_size": group[d],
            "get_enqueued_local_size": group[d],
            "get_group_id": at // group[d],
            "get_num_groups": whole[d] // group[d],
            "get_global_linear_id": (z * 4 + y) * 6 + x,
            "get_local_linear_id": in_group,
            "get_work_dim": 3,
            "lane_u32": in_group % device.width,
        }


# Those that remain reduce three times each way, so a slot must be cleared and read in its turn.
REDUCING = """
  int i = LOCAL_ID;
  if (!remains[i]) return;
  for (int turn = 0; turn < 3; turn++) {
    int x = in[256 * turn + i];
    out[9 * i + 3 * turn] = __ockl_wgred_add_i32(x);
    out[9 * i + 3 * turn + 1] = __ockl_wgred_and_i32(~x);
    out[9 * i + 3 * turn + 2] = __ockl_wgred_or_i32(x);
  }"""


def check_reductions(kernel, **options):
    ids, draw = np.arange(256), np.random.default_rng(0)
    given = (draw.random((3, 256)) < 0.05) << draw.integers(26, size=(3, 256))
    given[1] = 1  # as in __syncthreads_count(1)
    for remains in (ids < 100, ids >= 130, ids // 64 % 2 == 1, ids % 50 == 49, ids >= 0):
        out = np.zeros((256, 3, 3), np.int32)
        kernel(256, 256, out, given.astype(np.int32), remains.astype(np.int32), **options)
        sums, unions = given[:, remains].sum(axis=1), np.bitwise_or.reduce(given[:, remains], 1)
        assert (out[remains] == np.transpose([sums, ~unions, unions])).all()


@pytest.mark.parametrize("device", [*hosts(8), *GPUS])
def test_work_group_reductions_take_those_that_have_not_ended(device):
    body = REDUCING.replace("LOCAL_ID", "get_local_id(0)")
    source = f"kernel void k(global int *out, global int *in, global int *remains) {{ {body} }}"
    options = {} if device.name == "host" else {"seed": 1}
    check_reductions(device.program(DECLARED + source)["k"], **options)


@pytest.mark.parametrize("cpu", ["gfx90a", pytest.param("gfx1100", marks=pytest.mark.slow)])
@pytest.mark.parametrize("tool", CLANGS)
def test_work_group_reductions_in_hip(tool, cpu):
    source = f"""#define LOCAL_ID __builtin_amdgcn_workitem_id_x()
    extern "C" {{
    __device__ int __ockl_wgred_add_i32(int), __ockl_wgred_and_i32(int), __ockl_wgred_or_i32(int);
    __global__ void k(int *out, int *in, int *remains) {{ {REDUCING} }} }}"""
    check_reductions(hip_program(tool, source, cpu)["k"], seed=2)


@pytest.mark.parametrize("device", [*hosts(8), *simulated(*gpus.MAIN)])
def test_address_spaces_and_the_atomic_sum(device):
    source = """kernel void k(global float *sum, global int *out) {
      local int shared;
      int own;
      generic void *places[] = {out, &shared, &own};
      __ockl_atomic_add_noret_f32(sum, 0.5f);
      for (int n = 0; n < 3 && get_global_id(0) == 0; n++) {
        generic void *p = places[n];
        out[5 * n] = __ockl_is_local_addr(p);
        out[5 * n + 1] = __ockl_is_private_addr(p);
        out[5 * n + 2] = __ockl_to_global(p) == p;
        out[5 * n + 3] = __ockl_to_local(p) == p;
        out[5 * n + 4] = __ockl_to_private(p) == p;
      } }"""
    total, out = np.zeros(1, np.float32), np.zeros((3, 5), np.int32)
    device.program(DECLARED + source)["k"](60, 10, total, out)
    assert total[0] == 30
    assert out.tolist() == [[0, 0, 1, 0, 0], [1, 0, 0, 1, 0], [0, 1, 0, 0, 1]]


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("devmem_request", "host services"),
        ("hsa_signal_add", "signals"),
        ("cyclectr_u64", "this function"),
    ],
)
def test_the_linker_names_what_is_left_out(name, family):
    said = str(refusal(ir(calling(f"__ockl_{name}"))))
    assert re.search(f"'__ockl_{name}'.*\n.*{family}.* not supported", said)


def test_spirv_has_the_consumers_instructions():
    calls = "__ockl_wgred_or_i32(x) + __ockl_activelane_u32() + __ockl_wfbcast_u32(x, 2)"
    source = f"{HALF}{DECLARED} int f(int x) {{ return {calls} + __ockl_wfsame_i32(x); }}"
    listing = clcforge.compile(source, "spirv64", options=["-cl-std=CL3.0"], emit="asm").decode()
    assert {"OpGroupNonUniformIAdd", "OpGroupNonUniformShuffle", "OpGroupIAdd"} <= {
        *listing.split()
    }
    assert not re.search(r'"(?!__spirv_BuiltIn)\w+" Import', listing)
