"""What the card tries on every bit pattern: float functions, and its approximate instructions."""

from collections.abc import Sequence
from typing import NamedTuple

from clcforge.catalog.types import Type
from tools.accuracy import loops
from tools.accuracy.float_rules import RULES
from tools.accuracy.formats import DOUBLE, FLOAT
from tools.accuracy.functions import Function, select
from tools.gpu.plan import KERNELS, Plan


class Instruction(NamedTuple):
    """In OpenCL C, where `a` is the operand as a double, and `want` the true value."""

    want: str
    unit: str  # a key of `_ERRORS`
    assumed: float  # by tools/simulator/approximations.py
    domain: str = "true"


_ERRORS = {
    "absolute": "fabs(got - want)",
    "relative": "fabs(got - want) / fabs(want)",
    "of the larger of 1 and the result": "fabs(got - want) / fmax(1.0, fabs(want))",
    "ulp": "fabs(got - want) / float_ulp(want)",
    "ulp from the rounded result": "fabs(got - (float)want) / float_ulp(want)",
    "ulp of the upper word": "fabs(got - want) / binade(want) * 0x1p20",
}
_TURN = "fabs(a) <= 2 * M_PI"
INSTRUCTIONS = {
    "llvm.nvvm.sin.approx.ftz.f": Instruction("sin(a)", "absolute", 2**-20.5, _TURN),
    "llvm.nvvm.cos.approx.ftz.f": Instruction("cos(a)", "absolute", 2**-20.5, _TURN),
    **dict.fromkeys(
        ("llvm.nvvm.ex2.approx.f32", "llvm.nvvm.ex2.approx.ftz.f32"),
        Instruction("exp2(a)", "ulp from the rounded result", 2),
    ),
    **dict.fromkeys(
        ("llvm.nvvm.lg2.approx.f", "llvm.nvvm.lg2.approx.ftz.f"),
        Instruction("log2(a)", "of the larger of 1 and the result", 2**-22),
    ),
    "llvm.nvvm.rcp.approx.ftz.f": Instruction("1 / a", "ulp", 1),
    **dict.fromkeys(
        ("llvm.nvvm.rsqrt.approx.f", "llvm.nvvm.rsqrt.approx.ftz.f"),
        Instruction("1 / sqrt(a)", "relative", 2**-22.9),
    ),
    **dict.fromkeys(
        ("llvm.nvvm.sqrt.approx.f", "llvm.nvvm.sqrt.approx.ftz.f"),
        Instruction("sqrt(a)", "relative", 2**-23),
    ),
    "llvm.nvvm.rcp.approx.ftz.d": Instruction("1 / a", "ulp of the upper word", 1),
    "llvm.nvvm.rsqrt.approx.ftz.d": Instruction("1 / sqrt(a)", "ulp of the upper word", 1),
}


def _helpers() -> str:
    return (KERNELS / "sweep.cl").read_text(encoding="utf-8")


def add_floats(plan: Plan, functions: Sequence[Function]) -> None:
    """The reference is our double function, which the sampled values check on the same card."""
    source = _helpers()
    for function in (each for each in functions if each.form == FLOAT):
        name, signature = function.name, function.signature()
        if (signature.result, *signature.parameters) != (Type("float"),) * 2:
            continue
        if not select([name], [DOUBLE.name]):
            continue
        source += "".join(loops.loop(Function(name, f), 1).declaration for f in (FLOAT, DOUBLE))
        results = f"{function.callee}(x), {function.callee}((double)x)"
        error = f"in_ulp(x, {results}, {RULES[name][0].ulp_floor})"
        source += (
            f"\nSWEEP(of_{name}, {f'unless_rounded({results})' if function.is_exact else error})"
        )
        case = {"name": name, "module": "floats", "kernel": f"of_{name}"}
        plan.cases["floats"].append(case | {"bound": 0 if function.is_exact else function.bound})
    plan.add_module("floats", source)


def add_instructions(plan: Plan) -> None:
    """Operands and results are finite, and normal for an instruction that flushes."""
    source = _helpers()
    for intrinsic, each in INSTRUCTIONS.items():
        name = intrinsic.removeprefix("llvm.nvvm.")
        kernel = name.replace(".", "_")
        type_, operand = ("double", "upper_word(bits)") if name.endswith(".d") else ("float", "x")
        is_usual = "isnormal" if ".ftz" in name else "isfinite"
        source += f"""
{type_} do_{kernel}({type_}) __asm("{intrinsic}");
static double error_of_{kernel}(double a) {{
  double got = do_{kernel}(a), want = {each.want};
  bool counts = {is_usual}(({type_})a) && {is_usual}(({type_})want) && want != 0 && {each.domain};
  return counts ? {_ERRORS[each.unit]} : -1;
}}
SWEEP({kernel}, error_of_{kernel}({operand}))
"""
        case = {"name": name, "module": "instructions", "kernel": kernel}
        plan.cases["instructions"].append(case | {"bound": each.assumed, "unit": each.unit})
    plan.add_module("instructions", source)
