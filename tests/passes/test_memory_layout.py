"""SPIR's offsets hold where wide integers are aligned otherwise, or pointers are shorter."""

import numpy as np
import pytest

import clcforge
from support.linking import ir, unlinked
from tools import gpus, simulator

pytestmark = [
    pytest.mark.usefixtures("built"),
    pytest.mark.parametrize("device", ["host", "sm_90", "gfx942"]),
    pytest.mark.parametrize("opt", [0, 3]),
]


def program(spir, device, opt, folder):
    if device == "host":
        (folder / "k.bc").write_bytes(spir)
        return clcforge.Program("", [folder / "k.bc", f"-O{opt}"])
    target = gpus.Gpu(device).target.name
    return simulator.load(clcforge.link([spir], target=target, cpu=device, opt=opt))


def test_a_packed_struct_in_a_buffer_a_variable_and_private_memory(device, opt, tmp_path):
    source = """typedef struct __attribute__((packed)) { long a; _BitInt(128) b; } S;
      constant S table[] = {{1, 2}, {3, -4}};
      kernel void k(global long *words, int i) {
        S own[] = {{5, 6}, {7, 8}};
        global S *s = (global S *)words;
        s[0] = table[i], s[1] = own[i], s[2].b += s[2].a; }"""
    words = np.int64([0] * 6 + [10, 20, 30, 40, 50])
    program(unlinked(source, target="host"), device, opt, tmp_path)["k"](1, 1, words, np.int32(1))
    assert words.tolist() == [3, -4, -1, 7, 8, 0, 10, 30, 30, 40, 50]


def test_a_whole_struct_is_loaded_and_stored(device, opt, tmp_path):
    text = """define spir_kernel void @k(ptr addrspace(1) %p) {
      %old = load {i64, [1 x i128]}, ptr addrspace(1) %p
      %new = insertvalue {i64, [1 x i128]} %old, i64 9, 0
      %next = getelementptr {i64, [1 x i128]}, ptr addrspace(1) %p, i64 1
      store {i64, [1 x i128]} %new, ptr addrspace(1) %next
      ret void }"""
    words = np.arange(8)
    program(ir(text, "host"), device, opt, tmp_path)["k"](1, 1, words)
    assert words.tolist() == [0, 1, 2, 9, 1, 2, 6, 7]


def test_a_constant_with_a_pointer_that_shrinks(device, opt, tmp_path):
    source = """typedef struct { local int *l; private int *p; char c; long n; } S;
      constant S table[] = {{0, 0, 1, 2}, {.n = 4}};
      kernel void k(global long *words, int i) {
        S copy = table[i];
        words[0] = ((constant long *)table)[4 * i + 3], words[1] = copy.n;
        words[2] = !copy.l, words[3] = !copy.p; }"""
    words = np.zeros(4, np.int64)
    program(unlinked(source, target="host"), device, opt, tmp_path)["k"](1, 1, words, np.int32(1))
    assert words.tolist() == [4, 4, 1, 1]
