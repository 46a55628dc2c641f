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
        # As in Triton's own tools, `:16` after a type says that 16 divides the value.
        types = {each: type_.removesuffix(":16") for each, type_ in signature.items()}
        divisible = [n for n, each in enumerate(signature.values()) if each.endswith(":16")]
        hints = {"attrs": {(n,): [["tt.divisibility", 16]] for n in divisible}} if divisible else {}
        kernel = getattr(importlib.import_module("kernels"), name)
        source = triton.compiler.ASTSource(kernel, types, **hints)
        start = time.perf_counter()
        try:
            made = triton.compile(source, target=target, options=options).asm
            seconds = time.perf_counter() - start
            results[name] = (made[stage], seconds, "", (made.get("hsaco") or made["cubin"]).hex())
        except Exception as failure:
            results[name] = ("", 0, f"{type(failure).__name__}: {failure}", "")
    json.dump(results, answer)


if __name__ == "__main__":
    _serve()
