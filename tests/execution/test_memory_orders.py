"""The orders and scopes of the GPUs' atomics and fences, which no run of the simulator can show.

What is expected comes from the memory model in LLVM's AMDGPU guide and from the PTX manual.
"""

import functools
import itertools
import re

import pytest

import clcforge
from support.tools import ptxas

pytestmark = pytest.mark.usefixtures("built")

ORDERS = ("relaxed", "acquire", "release", "acq_rel", "seq_cst")
# OpenCL C's scope, LLVM's for AMDGPU, and PTX's.
SCOPES = {
    "work_item": ("singlethread", "cta"),
    "sub_group": ("wavefront", "cta"),
    "work_group": ("workgroup", "cta"),
    "device": ("agent", "gpu"),
    "all_devices": ("", "sys"),
}
STATEMENTS = {
    "add": "*out = atomic_fetch_add_explicit(a, 5, {order}, {scope})",
    "load": "*out = atomic_load_explicit(a, {order}, {scope})",
    "store": "atomic_store_explicit(a, 5, {order}, {scope})",
    "cas": "int e = 1; *out = atomic_compare_exchange_strong_explicit(a, &e, 5, {order}, "
    "memory_order_relaxed, {scope})",
    "fence": "*out = 1; atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, {order}, {scope}); *out += 2",
}
NOT_ALLOWED = {"load": ("release", "acq_rel"), "store": ("acquire", "acq_rel")}
ORDERED = [
    (operation, order, scope)
    for operation, order, scope in itertools.product(STATEMENTS, ORDERS, SCOPES)
    if order not in NOT_ALLOWED.get(operation, ()) and (operation, order) != ("fence", "relaxed")
]
KERNELS = {
    "_".join(case): STATEMENTS[case[0]].format(
        order=f"memory_order_{case[1]}", scope=f"memory_scope_{case[2]}"
    )
    for case in ORDERED
} | {
    "old_global": "*out = atomic_max((global int *)a, 5)",
    "plain": "*out = atomic_fetch_or(a, 5)",
    "on_failure": "int e = 1; *out = atomic_compare_exchange_weak_explicit(a, &e, 5, "
    "memory_order_release, memory_order_acquire)",
    "local_barrier": "*shared = 1; barrier(CLK_LOCAL_MEM_FENCE); *out = shared[1]",
    "global_barrier": "*out = 1; barrier(CLK_GLOBAL_MEM_FENCE); out[1] = out[2]",
    "device_barrier": "*out = 1; work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device)",
    "lane_barrier": "*shared = 1; sub_group_barrier(CLK_LOCAL_MEM_FENCE); *out = shared[1]",
    "shuffled": "size_t i = get_local_id(0); out[i] = sub_group_shuffle(out[i], out[i + 64])",
    "reduced": "size_t i = get_local_id(0); out[i] = sub_group_reduce_add(out[i])",
}


@functools.cache
def compiled(target, cpu, emit):
    source = "\n".join(
        f"kernel void {name}(global atomic_int *a, volatile global int *out, local int *shared)"
        f" {{ {KERNELS[name]}; }}"
        for name in KERNELS
    )
    return clcforge.compile(source, target, cpu, options=["-cl-std=CL3.0"], emit=emit).decode()


def amdgcn_ir(name):
    return re.search(rf"(?s) @{name}\(.*?\n}}", compiled("amdgcn", "gfx90a", "ll"))[0]


def ptx_instructions(name, pattern=r"(?:atom|fence|bar)\S+|(?:ld|st)\.(?:rel|acq)\S+"):
    kernel = re.search(rf"(?s)\.entry {name}\(.*?\n}}", compiled("nvptx64", "sm_80", "asm"))[0]
    return [each.rstrip(";") for each in re.findall(rf"(?m)^\s*({pattern})", kernel)]


def test_amdgcn_keeps_each_order_and_scope():
    for operation, order, scope in ORDERED:
        body = amdgcn_ir(f"{operation}_{order}_{scope}")
        (line,) = re.findall(r"(?:atomicrmw|cmpxchg|load atomic|store atomic|  fence) .*", body)
        name = SCOPES[scope][0]
        assert re.findall(r'syncscope\("(.*?)"\)', line) == [name] * bool(name), line
        assert order.replace("relaxed", "monotonic") in re.findall(r"\w+", line), line
        assert operation == "fence" or "addrspace(1)" in line
        assert not (scope == "all_devices" and "amdgpu.no." in line), "a bus may lack it"
    assert 'syncscope("agent") monotonic' in amdgcn_ir("old_global")
    assert 'syncscope("agent") seq_cst' in amdgcn_ir("plain")
    assert 'syncscope("agent") acq_rel acquire' in amdgcn_ir("on_failure")


@pytest.mark.parametrize(
    ("name", "scope"),
    [
        ("local_barrier", "workgroup"),
        ("global_barrier", "workgroup"),
        ("device_barrier", "agent"),
        ("lane_barrier", "wavefront"),
    ],
)
def test_an_amdgcn_barrier_releases_and_then_acquires(name, scope):
    before, after = re.split(r"call void @llvm.amdgcn.\w+.barrier", amdgcn_ir(name))
    assert f'fence syncscope("{scope}") release' in before
    assert f'fence syncscope("{scope}") acquire' in after
    assert ("!mmra" in before) == ("!mmra" in after) == ("LOCAL" in KERNELS[name])


def test_ptx_keeps_each_order_and_scope():
    for operation, order, scope in ORDERED:
        level = SCOPES[scope][1]
        strongest = {"load": "acquire", "store": "release"}.get(operation, "acq_rel")
        wanted = [f"fence.sc.{level}"] if order == "seq_cst" else []
        how = f"{strongest if order == 'seq_cst' else order}.{level}"
        if operation == "fence":
            wanted = wanted or [f"fence.acq_rel.{level}"]
        elif (operation, how) == ("add", "relaxed.gpu"):  # the defaults of `atom`
            wanted = ["atom.global.add.u32"]
        else:
            forms = {"add": "atom.{}.add.u32", "cas": "atom.{}.cas.b32"}
            forms |= {"load": "ld.{}.b32", "store": "st.{}.b32"}
            wanted.append(forms[operation].format(how))
        assert ptx_instructions(f"{operation}_{order}_{scope}") == wanted
    assert ptx_instructions("on_failure") == ["atom.acq_rel.gpu.cas.b32"]
    fence = "fence.acq_rel.gpu"
    assert ptx_instructions("device_barrier") == [fence, "bar.sync", fence]
    assert ptx_instructions("lane_barrier") == ["bar.warp.sync"]


def test_ptx_collectives_wait_for_every_lane_and_shuffles_for_the_active_ones():
    """The simulator's threads meet again as early as they can, which a GPU's need not."""
    assert ptx_instructions("shuffled", "activemask")
    assert not ptx_instructions("reduced", "activemask")


@pytest.mark.parametrize("cpu", ["sm_75", "sm_90"])
def test_ptxas_accepts_them(cpu, tmp_path):
    assert ptxas(compiled("nvptx64", cpu, "asm").encode(), tmp_path, cpu).stat().st_size
