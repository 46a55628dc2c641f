"""Correctly rounded values, from MPFR."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import gmpy2

from tools.accuracy import references
from tools.accuracy.formats import Format, Number
from tools.expressions import evaluate, in_mpfr

_ANGLES = {"degrees": "x * 180 / pi", "radians": "x * pi / 180"}
# Only a tie, or a series whose second term is below 2^-90 of its first, needs the second.
_PRECISIONS = (128, 1024)
_TRUSTED = 2.0**-64  # in ulp, at the first precision


class Truth(NamedTuple):
    value: float | int | None  # None where the specification leaves it open
    distance: float = 0.5  # of the true value from a midpoint, in ulp


def _truth(form: Format, value: Number) -> Truth:
    if isinstance(value, references.AnyOf):
        return Truth(None)
    if isinstance(value, int):
        return Truth(value)
    if not gmpy2.is_regular(value) or gmpy2.get_exp(value) > form.limit:
        return Truth(form.rounded(value))
    distance = abs(gmpy2.frac(abs(value) / form.unit(value)) - 0.5)
    return Truth(form.rounded(value), float(distance))


def truths(name: str, form: Format, arguments: Sequence[float | int]) -> list[Truth]:
    """Gives the true value of each result."""
    for precision in _PRECISIONS:
        with gmpy2.context(precision=precision):
            values: Sequence[Number]
            if name in _ANGLES:
                values = (evaluate(_ANGLES[name], in_mpfr, x=gmpy2.mpfr(arguments[0])),)
            else:
                values = references.in_context(name, form, arguments)
            found = [_truth(form, each) for each in values]
        if all(each.distance > _TRUSTED for each in found):
            break
    return found


def is_right(got: float | int, truth: Truth) -> bool:
    want = truth.value
    if want is None or math.isnan(want):
        return want is None or math.isnan(got)
    return got == want and math.copysign(1, got) == math.copysign(1, want)
