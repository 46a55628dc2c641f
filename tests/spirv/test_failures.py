"""SPIR-V cannot fail a launch, so the user must read of a failure."""

import subprocess
import sys
from pathlib import Path

import pytest

import clcforge
from support import pocl

pytestmark = pytest.mark.usefixtures("built")

LAUNCH = """import sys, numpy as np
from support import pocl
out = np.zeros(4, np.int32)
pocl.launch(sys.stdin.buffer.read(), "k", (4,), (4,), out)
print(out.tolist())"""
SOURCE = """void __assert_fail(const char *, const char *, uint, const char *);
global char text[] = "i != 2";
void check(int i) { if (i == 2) FAIL; }
kernel void k(global int *out) { check(get_global_id(0)); out[get_global_id(0)] = 1; }"""


@pytest.mark.parametrize(
    ("failure", "said"),
    [
        ("__builtin_trap()", "a work-item stopped at a trap in 'check'"),
        ("__assert_fail(text, text, 7, text)", "assertion failed: i != 2"),
    ],
)
def test_a_failure_is_printed_and_ends_its_work_item(failure, said, monkeypatch):
    pocl.launch(clcforge.compile("kernel void k() {}", "spirv64"), "k", (1,), (1,))  # or skips
    code = clcforge.compile(SOURCE, "spirv64", options=["-cl-std=CL3.0", f"-DFAIL={failure}"])
    monkeypatch.chdir(Path(__file__).parents[1])
    done = subprocess.run([sys.executable, "-c", LAUNCH], input=code, stdout=subprocess.PIPE)
    message, written = done.stdout.decode().splitlines()
    assert said in message and written == "[1, 1, 0, 1]"
