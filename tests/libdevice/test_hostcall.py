"""OCKL's printf, as clang calls it for HIP."""

import pytest

import clcforge
from support.printf_cases import from_hip
from support.rocm_clang import CLANGS, hip_program
from tools import simulator

pytestmark = pytest.mark.usefixtures("built")

HIP = r"""
#define __device__ __attribute__((device))
typedef unsigned long u64;
extern "C" {
__device__ int printf(const char *, ...);
__device__ u64 __ockl_fprintf_stdout_begin(), __ockl_fprintf_stderr_begin();
__device__ u64 __ockl_fprintf_append_string_n(u64, const char *, u64, unsigned);
__device__ u64 __ockl_fprintf_append_args(u64, int, u64, u64, u64, u64, u64, u64, u64, int);

__attribute__((global)) void k() {
  int item = __builtin_amdgcn_workitem_id_x();
  if (item % 5 == 3) return;
  char text[160];
  for (int n = 0; n < item; n++) text[n] = 'a' + n % 26;
  text[item] = 0;
  int count = printf("%d|%s|%.1f|%s|%ld\n", item, text, item / 2.0, (char *)0, -(1L << 40));
  u64 message = item % 2 ? __ockl_fprintf_stderr_begin() : __ockl_fprintf_stdout_begin();
  message = __ockl_fprintf_append_string_n(message, "%d:%d%d%d%d%d %d", 17, 0);
  __ockl_fprintf_append_args(message, 7, item, 1, 2, 3, 4, 5, count, 1);
}
}"""


def check(program, items):
    expected = []
    for item in (item for item in range(items) if item % 5 != 3):
        text = ("abcdefghijklmnopqrstuvwxyz" * 6)[:item]
        line = f"{item}|{text}|{item / 2:.1f}||{-(2**40)}\n"
        expected += [(0, line.encode()), (item % 2, f"{item}:12345 {len(line)}".encode())]
    assert sorted(program["k"](items, items)) == sorted(expected)


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100"])
def test_each_active_lane_sends_its_own_message(cpu, tmp_path):
    check(simulator.load(clcforge.link([from_hip(HIP, tmp_path, cpu)])), 150)


def test_unoptimised_code(tmp_path):
    check(simulator.load(clcforge.link([from_hip(HIP, tmp_path, "gfx942")], opt=0)), 5)


@pytest.mark.slow
@pytest.mark.parametrize("cpu", ["gfx90a", "gfx1100"])
@pytest.mark.parametrize("tool", CLANGS)
def test_through_clang_with_the_rocm_folder(tool, cpu):
    check(hip_program(tool, HIP, cpu), 150)
