"""Compiles the kernels of `kernels.py`, in a Python that need have nothing but Triton."""

import importlib
import json
import sys
import time


def _serve() -> None:
    import triton
    from triton.backends.compiler import GPUTarget

    cpu, options, signatures = json.load(sys.stdin)
    answer, sys.stdout = sys.stdout, sys.stderr  # Triton prints what ptxas refuses
    if cpu.startswith("sm_"):
        target, stage = GPUTarget("cuda", int(cpu.removeprefix("sm_")), 32), "ptx"
    else:
        target, stage = GPUTarget("hip", cpu, 64), "amdgcn"
    results = {}
    for name, signature in signatures.items():
        source = triton.compiler.ASTSource(
            getattr(importlib.import_module("kernels"), name), signature
        )
        start = time.perf_counter()
        try:
            made = triton.compile(source, target=target, options=options).asm
            seconds = time.perf_counter() - start
            results[name] = (made[stage], seconds, "", made.get("hsaco", b"").hex())
        except Exception as failure:
            results[name] = ("", 0, f"{type(failure).__name__}: {failure}", "")
    json.dump(results, answer)


if __name__ == "__main__":
    _serve()
