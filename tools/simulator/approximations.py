"""The approximate instructions, each with the error that its vendor's manual allows.

The figures are from NVIDIA's "PTX ISA" and AMD's "Instinct MI200 Instruction Set Architecture".
Zero, infinity and NaN are always exact, as is 2^0: both manuals list those results.
"""

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tools.accuracy import formats
from tools.accuracy.formats import Array, Format
from tools.simulator import floats
from tools.simulator.floats import Rounding
from tools.simulator.integers import bits


class Errors(enum.Enum):
    """Where within its bound each result lies."""

    NONE = enum.auto()  # correctly rounded
    HIGH = enum.auto()
    LOW = enum.auto()
    MIXED = enum.auto()  # at the end that a hash of the true value chooses


@dataclass(frozen=True)
class Approximation:
    true: Callable[..., Array]  # of doubles
    ulp: float = 0
    relative: float = 0
    absolute: Callable[[Array], Array | float] = lambda _argument: 0  # the largest of these holds
    counts_from_rounded: bool = False  # and not from the true value
    is_exact_at: Callable[[Array], Array | bool] = lambda _argument: False
    always_flushes: bool = False
    form: Format | None = None  # of the result, if that is not the operand's

    def __call__(self, operands: Sequence[Array], errors: Errors) -> Array:
        dtype = operands[0].dtype
        if self.always_flushes:
            operands = [floats.flushed(each) for each in operands]
        arguments = [each.astype(floats.DOUBLE) for each in operands]
        form, true = self.form or floats.FORMATS[dtype], self.true(*arguments)
        result = floats.rounded_to(form, true, Rounding.NEAREST)
        if errors != Errors.NONE:
            is_exact = (true == 0) | ~np.isfinite(result) | self.is_exact_at(operands[0])
            centre = result if self.counts_from_rounded else true
            allowed = self.allowed(form, arguments[0], true)
            highest = floats.rounded_to(form, centre + allowed, Rounding.DOWN)
            lowest = floats.rounded_to(form, centre - allowed, Rounding.UP)
            end = np.where(_errs_upwards(true, errors), highest, lowest)
            # No number may lie within a tight bound of a subnormal value.
            result = np.where(is_exact | (highest < lowest), result, np.copysign(end, true))
        return floats.flushed(result.astype(dtype)) if self.always_flushes else result.astype(dtype)

    def allowed(self, form: Format, argument: Array, true: Array) -> Array:
        # At a power of two, OpenCL's ulp is the smaller of the two steps. CUDA's is the larger.
        unit = form.ulp(true if self.counts_from_rounded else np.nextafter(true, 0))
        scaled = np.maximum(self.ulp * unit, self.relative * abs(true))
        return np.maximum(scaled, self.absolute(argument))


def _errs_upwards(true: Array, errors: Errors) -> Array | bool:
    if errors != Errors.MIXED:
        return errors == Errors.HIGH
    return (bits(true) ^ bits(true) >> 29) * 0x9E3779B97F4A7C15 >> 63 == 0


def _zero(x: Array) -> Array:
    return np.asarray(x == 0)


def _binades_ends(x: Array) -> Array:
    """AMD's division, which refines a reciprocal, rounds correctly only if these two are right."""
    fraction = (1 << floats.FORMATS[x.dtype].precision - 1) - 1
    return np.isin(bits(x) & fraction, (0, fraction))


def _exp2(x: Array) -> Array:
    """What is below 1 stays below, where an ulp is half as large."""
    return np.where(x < 0, np.minimum(np.exp2(x), 1 - 2.0**-53), np.exp2(x))


def _rsqrt(x: Array) -> Array:
    return 1 / np.sqrt(x)


def _of_turns(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    return lambda x: function(2 * np.pi * np.where(x == 0, x, x - np.rint(x)))


def _of_upper_word(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    return lambda x: function(np.where(np.isnan(x), x, (bits(x) >> 32 << 32).view(x.dtype)))


def _quotient_by_reciprocal(a: Array, b: Array) -> Array:
    """The reciprocal of a divisor beyond 2^126 is flushed."""
    return np.where(abs(b) > 2.0**126, a * np.copysign(0, b), a / b)


def _wave_error(x: Array) -> Array:
    """Beyond 100 pi the manual promises nothing, and we keep the last figure."""
    return np.where(abs(x) <= 2 * np.pi, 2**-20.5, 2**-14.7)


_UPPER_WORD = Format("upper word of a double", 32, formats.DOUBLE.precision - 32)

PTX = {
    "rcp.approx.f32": Approximation(np.reciprocal, ulp=1),
    "div.approx.f32": Approximation(_quotient_by_reciprocal, ulp=2),
    "div.full.f32": Approximation(np.divide, ulp=2),
    "sqrt.approx.f32": Approximation(np.sqrt, relative=2**-23),
    "rsqrt.approx.f32": Approximation(_rsqrt, relative=2**-22.9),
    "sin.approx.f32": Approximation(np.sin, absolute=_wave_error),
    "cos.approx.f32": Approximation(np.cos, absolute=_wave_error, is_exact_at=_zero),
    "lg2.approx.f32": Approximation(np.log2, relative=2**-22, absolute=lambda _: 2**-22),
    "ex2.approx.f32": Approximation(_exp2, ulp=2, counts_from_rounded=True, is_exact_at=_zero),
    "ex2.approx.f16{,x2}": Approximation(_exp2, relative=2**-9.9, is_exact_at=_zero),
    "ex2.approx.ftz.bf16{,x2}": Approximation(_exp2, relative=2**-7, is_exact_at=_zero),
    "tanh.approx.f32": Approximation(np.tanh, relative=2**-11),
    "tanh.approx.f16{,x2}": Approximation(np.tanh, absolute=lambda _: 2**-10.987),
    "tanh.approx.bf16{,x2}": Approximation(np.tanh, absolute=lambda _: 2**-8),
    # No bound is published for the rest. We assume one unit of the result's last place.
    "rsqrt.approx.f64": Approximation(_rsqrt, ulp=1),
    "rcp.approx.ftz.f64": Approximation(_of_upper_word(np.reciprocal), ulp=1, form=_UPPER_WORD),
    "rsqrt.approx.ftz.f64": Approximation(_of_upper_word(_rsqrt), ulp=1, form=_UPPER_WORD),
}

# `ptxas` writes these for PTX's forms that flush. The sine and cosine take turns.
SASS = {
    name: replace(PTX[source], always_flushes=True)
    for name, source in {
        **{name.upper(): f"{name}.approx.f32" for name in ("rcp", "sqrt", "ex2", "lg2")},
        **{"RSQ": "rsqrt.approx.f32", "RSQ64H": "rsqrt.approx.ftz.f64"},
        "RCP64H": "rcp.approx.ftz.f64",
    }.items()
} | {
    "TANH": PTX["tanh.approx.f32"],
    "SIN": replace(PTX["sin.approx.f32"], true=_of_turns(np.sin)),
    "COS": replace(PTX["cos.approx.f32"], true=_of_turns(np.cos)),
}

AMD = {
    "rcp{,_iflag}_f32": Approximation(
        np.reciprocal, ulp=1, always_flushes=True, is_exact_at=_binades_ends
    ),
    "sqrt_f32": Approximation(np.sqrt, ulp=1, always_flushes=True),
    "rsq_f32": Approximation(_rsqrt, ulp=1, always_flushes=True),
    "log_f32": Approximation(np.log2, ulp=1, always_flushes=True),
    "exp_f32": Approximation(_exp2, ulp=1, always_flushes=True, is_exact_at=_zero),
    "rcp_f64": Approximation(np.reciprocal, ulp=2**29, is_exact_at=_binades_ends),
    "sqrt_f64": Approximation(np.sqrt, ulp=2**29),
    "rsq_f64": Approximation(_rsqrt, ulp=2**29),
    "rcp_f16": Approximation(np.reciprocal, ulp=0.51),
    "sqrt_f16": Approximation(np.sqrt, ulp=0.51),
    "rsq_f16": Approximation(_rsqrt, ulp=0.51),
    "log_f16": Approximation(np.log2, ulp=0.51),
    "exp_f16": Approximation(_exp2, ulp=0.51),
    # No bound is published for these. We assume an absolute 2^-20.
    "sin_{f16,f32}": Approximation(_of_turns(np.sin), absolute=lambda _: 2**-20),
    "cos_{f16,f32}": Approximation(_of_turns(np.cos), absolute=lambda _: 2**-20, is_exact_at=_zero),
}
