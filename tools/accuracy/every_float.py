"""All 2^32 inputs of a one-argument float function. The loop itself is every_float.c."""

import ctypes
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from clcforge import Error
from clcforge.host.arguments import DTYPES
from clcforge.ir.llvm.jit import Loaded
from tools.accuracy import float_rules, libm, native
from tools.accuracy.float_rules import Rule
from tools.accuracy.formats import FLOAT, Array, shown
from tools.accuracy.functions import Function, arguments_of
from tools.accuracy.judge import Verdict, judge
from tools.harness import Code, Runner

Range = tuple[int, int]  # of magnitudes, as bits: multiples of 1024. Each stands for x and -x.

_PART = 1 << 23
EVERYTHING = tuple((start, start + _PART) for start in range(0, 1 << 31, _PART))

_LOOP = Path(__file__).with_suffix(".c")
_CAPACITY = 4096  # as in that file
_SLACK = 2.0**-12  # in ulp: far more than a reference's own error
_SWEEP = ctypes.CFUNCTYPE(
    None, *[ctypes.c_void_p] * 2, *[ctypes.c_uint] * 2, ctypes.c_double, ctypes.c_void_p
)


def _reference_source(number: int, rule: Rule) -> str:
    applied = ""
    if rule.function:
        if not hasattr(libm.library(), rule.function):
            raise Error(f"C has no {rule.function}: write it out in {float_rules.__name__}")
        vector = native.libmvec_function(rule.function, 64)
        type_, step = ("Vector", "LANES") if vector else ("double", "1")
        address = vector or ctypes.cast(libm.library()[rule.function], ctypes.c_void_p).value
        applied = f"""
          for (int i = 0; i < count; i++) {{ double x = in[i].number; out[i] = {rule.argument}; }}
          for ({type_} *at = ({type_} *)out; at < ({type_} *)out + count / {step}; at++)
            *at = (({type_} (*)({type_})){address})(*at);"""
    return f"""
        static int is_monotone{number}(double x) {{ return {rule.monotone}; }}
        static void reference{number}(const Word *restrict in, double *restrict out, int count) {{
          {applied}
          for (int i = 0; i < count; i++) {{
            double x = in[i].number, f = out[i];
            out[i] = {rule.value};
          }}
        }}"""


def sweeper_for(rules: Sequence[Rule], fill: str = "fill_reference", helpers: str = "") -> Loaded:
    """`helpers` is more C for the rules to use, which may define another `fill`."""
    unit = native.vector_unit()
    results = ", ".join(
        f"{{reference{number}, is_monotone{number}, {rule.mirror}, {rule.is_integer:d}}}"
        for number, rule in enumerate(rules)
    )
    source = f"""
        #define LANES {unit.bits // 64}
        #define ULP_FLOOR(x) ({rules[0].ulp_floor})
        typedef double Vector __attribute__((vector_size(8 * LANES)));
        {_LOOP.read_text()}
        {float_rules.declarations()}
        {helpers}
        {"".join(_reference_source(*each) for each in enumerate(rules))}
        void sweep(Loop *loop, long width, unsigned start, unsigned end, double close, void *to) {{
          const Result results[] = {{{results}}};
          sweep_with(results, {len(rules)}, {fill}, loop, width, start, end, close, to);
        }}"""
    flags = [*unit.flags, "-O3", "-fno-builtin", "-fno-strict-aliasing"]
    return Loaded(native.compile_c(source, flags), ["sweep"])


def run_sweeper(
    sweeper: Loaded,
    loop: tuple[int, int],
    close: float,
    decide: Callable[[Array, Array], Verdict],
    ranges: Iterable[Range],
) -> Verdict:
    """`decide` gets the inputs that may be wrong or over the bound, and the worst of a range."""
    run, verdict = _SWEEP(sweeper.address("sweep")), Verdict()
    for start, end in ranges:
        findings = np.zeros(2 + _CAPACITY, np.uint32)
        run(*loop, start, end, close, findings.ctypes.data)
        count, worst, listed = int(findings[0]), findings[1:2], findings[2:]
        part = decide(listed[:count], worst)
        if count > _CAPACITY and not part.faults and part.worst <= close + _SLACK:
            part.faults.append(f"{count} results from {start:#x} on are too many to decide")
        part.count = 2 * (end - start)
        verdict.add(part)
    return verdict


def applies(function: Function) -> bool:
    return function.form is FLOAT and len(arguments_of(function.signature())) == 1


def sweep(function: Function, loop: Runner, ranges: Iterable[Range] = EVERYTHING) -> Verdict:
    dtype = DTYPES[arguments_of(function.signature())[0].scalar]

    def decide(close: Array, worst: Array) -> Verdict:
        x = np.concatenate([close, worst]).view(dtype)
        return judge(function, [x], loop(x), direct=len(x))

    sweeper = sweeper_for(float_rules.RULES[function.name])
    close = 0 if function.is_exact else function.bound - _SLACK
    return run_sweeper(sweeper, (loop.address, loop.width), close, decide, ranges)


class ToBfloat16:
    """One of libdevice's conversions, in a loop that widens its result to a float again."""

    def __init__(self, name: str) -> None:
        self._name = name
        source = f"""
            ushort {name}(float);
            void loop(long count, global const float *restrict x, global uint *restrict out) {{
              for (long i = 0; i < count; i++) out[i] = (uint){name}(x[i]) << 16;
            }}"""
        self._code = Code.compiled(source, ["loop"])
        self.digest = self._code.digest

    def sweep(self, rules: Sequence[Rule], ranges: Iterable[Range] = EVERYTHING) -> Verdict:
        def decide(wrong: Array, _: Array) -> Verdict:
            inputs = map(shown, wrong[:1].view(FLOAT.dtype).tolist())
            return Verdict(faults=[f"{self._name}({x}) is wrongly rounded" for x in inputs])

        return run_sweeper(sweeper_for(rules), (self._code.address("loop"), 1), 0, decide, ranges)
