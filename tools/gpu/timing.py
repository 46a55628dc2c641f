"""Kernels that time each math function beside its namesake in CUDA's libdevice."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from clcforge.catalog.types import Parameter, Pointer, Type
from clcforge.ir import llvm
from clcforge.ir.module import Module
from tools.accuracy import loops
from tools.accuracy.formats import FLOAT, HALF, Array
from tools.accuracy.functions import Function, arguments_of
from tools.gpu.plan import Plan
from tools.gpu.run import WINDOW
from tools.harness import dtype

_UNLISTED_RANGE, _INTEGER_RANGE = (0.0, 1.0), (0, 10)


def add(plan: Plan, functions: Sequence[Function], libdevice: Path) -> None:
    """Times the functions that libdevice has with the same parameters."""
    vendor = Module.parse(llvm.printed(libdevice.read_bytes()))
    ours, theirs = "", ""
    for function in (each for each in functions if each.form != HALF):
        signature = function.signature()
        symbol = f"__nv_{function.name}{'f' * (function.form == FLOAT)}"
        in_ir = f"{_in_ir(signature.result)} ({', '.join(map(_in_ir, signature.parameters))})"
        if symbol not in vendor or str(vendor[symbol].signature) != in_ir:
            continue
        kernel = f"of_{function.name}_{function.form.name}"
        ours += loops.loop(function, 1).declaration + _kernel(kernel, function, function.callee)
        theirs += f"{signature.result} {symbol}({', '.join(map(str, signature.parameters))});"
        theirs += _kernel(kernel, function, symbol)

        case = {"name": str(function), "kernel": kernel, "type": function.form.dtype.name}
        modules = {"clcforge": "timed", "libdevice": "timed_libdevice"}
        plan.cases["times"].append(case | {"arguments": _arguments(function), "modules": modules})
    plan.add_module("timed", ours)
    linking = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(libdevice)]
    plan.add_module("timed_libdevice", theirs, linking)


def _arguments(function: Function) -> list[Array]:
    random, ranges = np.random.default_rng(0), dict(enumerate(function.builtin.timed))
    arrays = []
    for n, each in enumerate(arguments_of(function.signature())):
        low, high = ranges.get(n, _UNLISTED_RANGE) if each.is_float else _INTEGER_RANGE
        arrays.append(random.uniform(low, high, WINDOW).astype(dtype(each)))
    return arrays


def _in_ir(parameter: Parameter) -> str:
    if isinstance(parameter, Type):
        return str(parameter) if parameter.is_float else f"i{parameter.bits}"
    return "ptr"


def _kernel(name: str, function: Function, callee: str) -> str:
    type_, arrays, arguments, variables, stored = function.form.name, "", [], "", ""
    for n, each in enumerate(function.signature().parameters):
        if isinstance(each, Pointer):
            variables, stored = f"{each.pointee} a{n};", f"sum += a{n};"
            arguments.append(f"&a{n}")
        else:
            arrays += f"global const {each} *a{n}, "
            arguments.append(f"a{n}[(i + 32 * turn) % {WINDOW}]")
    return f"""
kernel void {name}(global {type_} *sums, {arrays}uint calls) {{
  uint i = get_global_id(0);
  {type_} sum = 0; {variables}
  #pragma nounroll
  for (uint turn = 0; turn < calls; turn++) {{ sum += {callee}({", ".join(arguments)}); {stored} }}
  sums[i] = sum;
}}
"""
