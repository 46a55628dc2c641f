"""printf on the host and on nvptx64, whose library has a formatter."""

import ctypes

import numpy as np
import pytest

import clcforge
from support.devices import NVIDIA, SimulatedGpu, hosts, simulated
from support.printf_cases import CASES, INVALID
from support.tools import ptxas
from tools.harness import HALF

pytestmark = pytest.mark.usefixtures("built")

SOURCE = f"""
#pragma clang diagnostic ignored "-Wformat"
kernel void valid(global int *out) {{
  {" ".join(f'*out++ = printf({arguments}); printf("%c", 10);' for arguments, _ in CASES)}
}}
kernel void invalid(global int *out) {{
  {" ".join(f"out[{n}] = printf({arguments});" for n, arguments in enumerate(INVALID))}
}}
kernel void lines(void) {{
  printf("item %d of %s is %v2hld\\n", (int)get_global_id(0), "many", (int2)get_global_id(0));
}}"""
UNOPTIMISED = pytest.param(SimulatedGpu("sm_90", ("-O0",)), id="sm_90-O0", marks=pytest.mark.slow)
DEVICES = [*hosts(8), *simulated("sm_90"), UNOPTIMISED, NVIDIA]


@pytest.fixture
def printed(device, capfd):
    def launch(kernel, *arguments):
        messages = device.program(SOURCE)[kernel](*arguments)
        if isinstance(device, SimulatedGpu):
            return b"".join(text for _, text in messages).decode()
        ctypes.CDLL(None).fflush(None)  # a GPU's driver prints through the C library's buffer
        return capfd.readouterr().out

    return launch


@pytest.mark.parametrize("device", DEVICES)
def test_conversions(printed):
    out = np.full(len(CASES), 7, np.int32)
    assert printed("valid", (1,), (1,), out).splitlines() == [text for _, text in CASES]
    assert not out.any()


@pytest.mark.parametrize("device", DEVICES)
def test_an_invalid_conversion_stops_the_call_and_fails(printed):
    out = np.zeros(len(INVALID), np.int32)
    assert (printed("invalid", (1,), (1,), out), set(out)) == ("abcde", {-1})


@pytest.mark.parametrize("device", DEVICES)
def test_the_lines_of_many_work_items_stay_whole(device, printed):
    count = 120 if isinstance(device, SimulatedGpu) else 2000
    lines = printed("lines", (count,), (20,)).splitlines()
    assert sorted(lines) == sorted(f"item {i} of many is {i},{i}" for i in range(count))


@pytest.mark.parametrize("level", [0, 3])
def test_ptxas_accepts_it(level, tmp_path):
    assert ptxas(clcforge.compile(HALF + SOURCE, "nvptx64", opt=level), tmp_path).stat().st_size
