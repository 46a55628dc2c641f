"""Writing a polynomial as fused multiply-adds, for the templates."""

from collections.abc import Sequence
from fractions import Fraction

from clcforge.catalog.types import Type
from clcforge.errors import unknown

SCHEMES = ("horner", "estrin", "chains", "fastest")

Number = float | str | Fraction


def polynomial(
    type_: Type, x: str, coefficients: Sequence[Number], scheme: str = "horner", chained: int = 0
) -> str:
    """The constant term comes first.

    Horner's rule is the shortest. `estrin` works on pairs of terms, which do not wait for each
    other. `chains` works on the even and the odd terms, and has fewer steps with two constants,
    which cost a GPU a move. In both, the first `chained` terms, whose roundings matter most, go by
    Horner's rule. `fastest` is Horner's or Estrin's, as the target's `hides_latency` chooses.
    """
    if scheme not in SCHEMES:
        raise ValueError(unknown("scheme", scheme, SCHEMES))
    terms = [f"({type_}){type_.literal(value)}" for value in coefficients]
    shortest = _chain(x, terms)
    rest = (_in_chains if scheme == "chains" else _in_pairs)(x, terms[chained:])
    parallel = _chain(x, [*terms[:chained], rest])
    if scheme == "horner" or parallel == shortest:
        return shortest
    return f"(__clc_hides_latency() ? {shortest} : {parallel})" if scheme == "fastest" else parallel


def _chain(x: str, terms: Sequence[str]) -> str:
    *lower, result = terms
    for term in reversed(lower):
        result = f"FMA({result}, {x}, {term})"
    return result


def _in_pairs(x: str, terms: Sequence[str]) -> str:
    if len(terms) <= 3:
        return _chain(x, terms)
    pairs = [_chain(x, terms[at : at + 2]) for at in range(0, len(terms), 2)]
    return _in_pairs(f"(({x}) * ({x}))", pairs)


def _in_chains(x: str, terms: Sequence[str]) -> str:
    if len(terms) < 6:
        return _chain(x, terms)
    return _chain(x, [_in_chains(f"(({x}) * ({x}))", terms[first::2]) for first in (0, 1)])
