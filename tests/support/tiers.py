"""Which tests the quick tier holds, and how a share of the slow tier is chosen."""

import hashlib

# Together these files reach every package and target, in under two minutes on two cores.
_QUICK = {
    ".": "architecture",
    "build": "libraries",
    "consumers": "over",
    "driver": "plan results link_options bundles",
    "execution": "work_items sub_groups printf memory_orders features",
    "host": "program lowering",
    "ir": "model",
    "libdevice": "bf16 crt vendor_modes imf_integers",
    "linker": "resolution inputs index llvm_rules",
    "math": "primitives records",
    "passes": "fmuladd spir_names memory_layout spirv_rewrites",
    "run": "process",
    "runtimes": "huge_angles constructors flushing",
    "spirv": "modules target",
    "values": "geometric",
}
QUICK = [
    f"tests/{folder}/test_{name}.py" for folder, names in _QUICK.items() for name in names.split()
]


def share(items, count, seed):
    """Chooses `count` tests by their names alone, so that every process chooses the same."""
    ranked = sorted(
        items, key=lambda item: hashlib.sha256(f"{seed} {item.nodeid}".encode()).digest()
    )
    chosen = set(ranked[:count])
    return [item for item in items if item in chosen]
