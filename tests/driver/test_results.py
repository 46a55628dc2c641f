"""Warnings, and what the API tells of kernels."""

import pickle
import re

import pytest

import clcforge
from clcforge import targets
from support.linking import ir
from support.tools import clcforge_command, need, run

pytestmark = pytest.mark.usefixtures("built")

KERNELS = """
typedef struct { char c; double d[2]; } Pair;
kernel void many(global const float4 *in, constant int *table, local int *tile,
                 short n, float3 v, Pair pair) {}
__attribute__((reqd_work_group_size(8, 4, 1)))
kernel void hungry(global int *p) {
  local int tile[100];
  volatile int own[300];
  own[p[0]] = tile[p[1]];
  barrier(CLK_LOCAL_MEM_FENCE);
  tile[p[2]] = own[p[3]];
}"""
UNMET = """
kernel __attribute__((amdgpu_waves_per_eu(10, 10))) void k(global float *p, int n) {
  float a[4000];
  for (int i = 0; i < n; i++) a[i] = p[i];
#pragma clang loop vectorize(enable)
  for (int i = 0; i < n; i++) p[i] = a[(int)p[i - 1]];
}"""


@pytest.mark.parametrize("target", targets.TARGETS)
def test_every_target_tells_the_parameters(target):
    kernels = clcforge.compile(KERNELS, target).kernels
    assert list(kernels) == ["many", "hungry"]
    parameters = kernels["many"].parameters
    assert [(each.name, each.space) for each in parameters] == [
        *(("in", "global"), ("table", "constant"), ("tile", "local")),
        *(("n", "private"), ("v", "private"), ("pair", "private")),
    ]
    assert [each.size for each in parameters if each.space != "local"] == [8, 8, 2, 16, 24]
    assert [each.is_const for each in parameters[:3]] == [True, True, False]
    assert [each.type for each in parameters[1:4]] == ["int*", "int*", "short"]
    assert [each.required_size for each in kernels.values()] == [None, (8, 4, 1)]


def test_a_code_object_tells_what_readelf_reads(tmp_path):
    code = clcforge.compile(KERNELS, "amdgcn")
    (tmp_path / "k.hsaco").write_bytes(code)
    notes = run(need("llvm-readelf-22"), "--notes", tmp_path / "k.hsaco")
    hungry = code.kernels["hungry"]
    assert hungry.registers == int(re.findall(r"\.vgpr_count: +(\d+)", notes)[1])
    assert hungry.local_bytes == 400 and 1200 <= hungry.scratch_bytes < 1300
    assert clcforge.compile(KERNELS, "amdgcn", emit="bc").kernels["hungry"].registers is None


def test_the_host_tells_local_bytes():
    hungry = clcforge.compile(KERNELS, "host").kernels["hungry"]
    assert (hungry.local_bytes, hungry.registers) == (400, None)


def test_a_kernel_without_metadata_has_llvms_types():
    code = clcforge.link([ir("define amdgpu_kernel void @k(ptr %p, i16 %n) { ret void }")])
    assert [tuple(each) for each in code.kernels["k"].parameters] == [
        ("#1", "ptr", "global", False, 8, "ptr"),
        ("#2", "i16", "private", False, 2, "i16"),
    ]


def test_the_result_is_bytes_and_survives_pickling():
    code = clcforge.compile(f'#warning "one"\n#warning "two"\n{KERNELS}', "nvptx64")
    copy = pickle.loads(pickle.dumps(code))
    assert isinstance(code, bytes) and {bytes(code): 1}[copy] == 1
    assert (copy.kernels, copy.warnings) == (code.kernels, code.warnings)
    first, second = code.warnings
    assert first.startswith('<source>:1:2: warning: "one"') and "two" in second


def test_the_back_ends_warnings_reach_the_user(tmp_path):
    warnings = clcforge.compile(UNMET, "amdgcn").warnings
    assert len(warnings) == 2
    assert "loop not vectorized" in warnings[0] and "occupancy target" in warnings[1]
    done = clcforge_command("cc", "-", "--target=amdgcn", "-o", tmp_path / "k", input=UNMET)
    assert (done.returncode, done.stderr.splitlines()) == (0, list(warnings))
    assert clcforge.compile(KERNELS, "amdgcn").warnings == ()


def test_the_back_ends_warnings_follow_clangs_flags():
    with pytest.raises(clcforge.Error, match="occupancy target"):
        clcforge.compile(UNMET, "amdgcn", options=["-Werror"])
    for flags in (["-w"], ["-Werror", "-Wno-pass-failed"]):
        assert clcforge.compile(UNMET, "amdgcn", options=flags).warnings == ()
