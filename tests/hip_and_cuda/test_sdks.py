"""`clcforge cc` on ordinary HIP and CUDA, with the SDKs' own headers."""

import numpy as np
import pytest

import clcforge
from support import offloading
from support.checkouts import write
from support.consumers import assert_close, environment_of, installed
from support.tools import clang_of, clcforge_command, need, ptxas
from tools import peers, simulator

pytestmark = pytest.mark.usefixtures("built")

ORDINARY = """
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif
extern "C" __global__ void k(float *x) { x[threadIdx.x] = sinf(x[threadIdx.x]); }
int main() { k<<<1, 1>>>(nullptr); }
"""


def sdk_of(name):
    need("clang-22")
    if name == "k.hip":
        return offloading.hip_sdk(), "--rocm-path", "ROCM_PATH"
    return installed(peers.cuda, "bin").parent, "--cuda-path", "CUDA_HOME"


@pytest.mark.parametrize("is_named", [True, False])
@pytest.mark.parametrize("name", ["k.hip", "k.cu"])
def test_an_ordinary_program(name, is_named, tmp_path):
    sdk, option, variable = sdk_of(name)
    options, variables = ([option, sdk], {}) if is_named else ([], {variable: str(sdk)})
    source, x = write(tmp_path / name, ORDINARY), np.float32([0.5, 1e9])
    done = clcforge_command("cc", source, *options, "-o", "-", env=variables, text=False)
    assert done.stderr == b""
    simulator.load(done.stdout)["k"](2, 2, sines := x.copy())
    assert_close(sines, "sin", x, ulp=2)


@pytest.mark.parametrize("name", ["k.hip", "k.cu"])
def test_each_way_to_lack_an_sdk_says_how_to_name_one(name, tmp_path):
    (sdk, option, variable), source = sdk_of(name), write(tmp_path / name, ORDINARY)

    def said(*options, **variables):
        done = clcforge_command("cc", source, *options, "-o", "-", env=variables)
        assert done.returncode == 1
        return done.stderr

    zig = {"CLCFORGE_CLANG": str(clang_of("zig")), variable: str(sdk)}
    assert f"name one with {option} DIR\n" in said("-nogpuinc")
    assert f"{option} {tmp_path} has no include/" in said(option, tmp_path)
    assert f"{option} needs clang 22 with its own headers" in said(option, sdk, **zig)
    assert f"name one with {option} DIR; that needs clang 22" in said(**zig)


def test_an_sdk_for_another_language_is_not_ignored(tmp_path):
    source = write(tmp_path / "k.cl", "kernel void k() {}")
    done = clcforge_command("cc", source, "--target=amdgcn", "--rocm-path=/x", "-o", tmp_path / "o")
    assert "--rocm-path has no effect, since no input is HIP" in done.stderr


def cuda_program(source, folder, *options):
    ptx = offloading.by_clcforge(source, "sm_90", *options)
    ptxas(ptx, folder, "sm_90")
    return simulator.load(ptx, 1 << 16)


def test_thrust(tmp_path):
    source = """#include <thrust/complex.h>
        #include <thrust/execution_policy.h>
        #include <thrust/sort.h>
        extern "C" __global__ void k(int *keys, thrust::complex<float> *z) {
          thrust::sort(thrust::seq, keys + 20 * threadIdx.x, keys + 20 * threadIdx.x + 20);
          z[threadIdx.x] = thrust::exp(z[threadIdx.x]);
        }"""
    keys = np.random.default_rng(0).integers(-999, 999, (2, 20), np.int32)
    z, want = np.complex64([1 + 2j, -0.5 + 3j]), np.sort(keys)
    cuda_program(source, tmp_path)["k"](2, 2, keys, powers := z.copy())
    np.testing.assert_array_equal(keys, want)
    np.testing.assert_allclose(powers, np.exp(np.complex128(z)), rtol=1e-6)


def test_cub(tmp_path):
    source = """#include <cub/block/block_reduce.cuh>
        #include <cub/block/block_scan.cuh>
        extern "C" __global__ void k(int *x, float *y) {
          using Scan = cub::BlockScan<int, 128>;
          using Reduce = cub::BlockReduce<float, 128>;
          __shared__ Scan::TempStorage scan;
          __shared__ Reduce::TempStorage reduce;
          float sum = Reduce(reduce).Sum(log2f(1 << x[threadIdx.x]));
          Scan(scan).InclusiveSum(x[threadIdx.x], x[threadIdx.x]);
          if (threadIdx.x == 0) *y = sum;
        }"""
    x, y = np.random.default_rng(0).integers(0, 20, 128, np.int32), np.zeros(1, np.float32)
    want = np.cumsum(x)
    cuda_program(source, tmp_path)["k"](128, 128, x, y)
    np.testing.assert_array_equal(x, want)
    np.testing.assert_allclose(y, want[-1], rtol=1e-6)


def test_curand(tmp_path):
    source = """#include <curand_kernel.h>
        extern "C" __global__ void k(uint4 *bits, float2 *normal) {
          curandStatePhilox4_32_10_t state, same;
          curand_init(0, 0, 0, &state);
          same = state;
          *bits = curand4(&state), *normal = curand_normal2(&same);
        }"""
    headers = next(environment_of("curand").rglob("curand_kernel.h")).parent
    bits, normal = np.zeros(4, np.uint32), np.zeros(2, np.float32)
    cuda_program(source, tmp_path, f"-I{headers}")["k"](1, 1, bits, normal)
    # Philox4x32-10's known answer for a zero key and counter, from its authors' Random123.
    assert bits.tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    u, turn = (bits[:2] + 0.5) / 2**32
    want = np.sqrt(-2 * np.log(u)) * np.array([np.sin(2 * np.pi * turn), np.cos(2 * np.pi * turn)])
    np.testing.assert_allclose(normal, want, rtol=1e-5)


@pytest.mark.parametrize(("language", "target"), [("hip", "amdgcn"), ("cuda", "nvptx64")])
def test_sources_that_have_no_path_link_together(language, target):
    sources = [
        "__device__ int five() { return 5; }",
        '__device__ int five(); extern "C" __global__ void k(int *o) { *o = five(); }',
    ]
    options = [f"-x{language}", "-nogpuinc", "-c"]
    objects = [clcforge.compile(each, target, options=options) for each in sources]
    simulator.load(clcforge.link(objects))["k"](1, 1, out := np.int32([0]))
    assert out[0] == 5
