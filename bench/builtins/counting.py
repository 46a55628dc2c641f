"""The size of each case's kernel. The cases share one module, which is far quicker to compile."""

import re
from collections.abc import Callable, Sequence

import clcforge
from bench.builtins.cases import Case
from bench.math import instructions
from bench.math.cases import Figure

NVIDIA_CPU = "sm_80"
_AMD_INDEX = "__builtin_amdgcn_workitem_id_x"  # no library's `get_local_id` is counted
_CALL = "s_swappc_b64"


def on_amdgcn(cases: Sequence[Case], compiler: Callable[[str], str]) -> list[Figure]:
    """`compiler` makes assembly from source."""
    listing = compiler("".join(c.kernel(f"case{n}", _AMD_INDEX) for n, c in enumerate(cases)))
    figures = []
    for number, case in enumerate(cases):
        own = _one_kernel(listing, f"case{number}")
        if _CALL in own:  # alone, it has only its own callees, and LLVM may inline them
            own = compiler(case.kernel("measured", _AMD_INDEX))
        figures.append(instructions.count_amdgcn(own))
    return figures


def _one_kernel(listing: str, symbol: str) -> str:
    """Cuts out one kernel's code, and the rest of the listing from its name in the metadata."""
    code = listing.partition(f"\n{symbol}:")[2].partition("\n.Lfunc_end")[0]
    return code + re.split(rf"\.name: +{symbol}\n", listing)[1]


def on_nvptx(case: Case) -> Figure:
    """SASS instructions, with the exchanges between lanes that the PTX holds."""
    source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
    source += case.kernel("measured", "__nvvm_read_ptx_sreg_tid_x")
    ptx = clcforge.compile(source, "nvptx64", NVIDIA_CPU, options=["-cl-std=CL3.0"]).decode()
    counts = {name: ptx.count(f"\t{name}.sync") for name in ("redux", "shfl")}
    note = ", ".join(f"{count} `{name}`" for name, count in counts.items() if count)
    return Figure(instructions.count_sass(ptx, NVIDIA_CPU).value, note)
