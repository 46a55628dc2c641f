"""The math functions that CUDA and ROCm have and OpenCL lacks, in float and double."""

import math
from collections.abc import Iterator
from typing import Any

from clcforge.catalog.math.record import EVEN, EVERYWHERE, ODD, MathFunction
from clcforge.catalog.model import Builtin, each
from clcforge.catalog.types import Pointer, Type, types

_SCALARS = ("float", "double")
_TAIL = math.sqrt(1 - 2.0**-8)  # where the inverse error functions change their polynomial
_INVERSE = (_TAIL, 1 - _TAIL, 1 + _TAIL, (1 - _TAIL) / 2, (1 + _TAIL) / 2)
_WAVE = dict.fromkeys(_SCALARS, "1 / sqrt(fabs(x)) if fabs(x) >= 12 else 0")
_ANY_WAVE = dict.fromkeys(_SCALARS, "fmax(fabs(x), 1)^(-1/3) if fabs(x) >= fmax(n, 0.5) else 0")


def _record(name: str, single: float, double: float, count: int = 1, **facts: Any) -> MathFunction:
    """Unless the facts differ, it takes `count` reals, and is monotone if that is one."""
    usual: dict[str, Any] = {
        "signatures": each(types(_SCALARS), lambda t: (t,) * (count + 1)),
        "timed": ((0.0, 1.0),) * count,
        **({"monotone": EVERYWHERE} if count == 1 else {"exact_at_zero": False}),
    }
    ulp = {"float": single, "double": double}
    return MathFunction(name, ulp=ulp, standard=False, **usual | facts)


def builtins() -> Iterator[Builtin]:
    yield _record("erfinv", 2.5, 4, symmetry=ODD, marks=_INVERSE)
    yield _record("erfcinv", 4, 4, marks=_INVERSE)
    yield _record("erfcx", 4, 4, marks=(100, 2.0**60))
    yield _record(
        "normcdf", 4, 4, reference="erfc(-x / sqrt(2)) / 2", vendor_names={"ocml": "ncdf"}
    )
    quantile, names = "0 - sqrt(2) * erfcinv(2 * x)", {"ocml": "ncdfinv"}  # +0 at one half
    yield _record("normcdfinv", 4, 4, reference=quantile, marks=_INVERSE, vendor_names=names)
    yield _record("rcbrt", 1.5, 1.5, reference="1 / cbrt(x)", symmetry=ODD)

    yield _record("rhypot", 1.5, 1.5, 2, reference="1 / hypot(x, y)", hard_inputs="sides")
    for r, ulp, over in (("", 2, ""), ("r", 1.5, "1 / ")):
        for n, norm in ((3, "hypot(hypot(x, y), z)"), (4, "hypot(hypot(hypot(x, y), z), w)")):
            facts: dict[str, Any] = {"hard_inputs": "sides", "vendor_names": {"ocml": f"{r}len{n}"}}
            yield _record(f"{r}norm{n}d", ulp, ulp, n, reference=over + norm, **facts)

    facts = {"monotone": "fabs(x) < 0.5", "ulp_floor": _WAVE, "marks": (*range(3, 13), 100)}
    yield _record("j0", 4, 4, symmetry=EVEN, **facts)
    yield _record("j1", 4, 4, symmetry=ODD, **facts)
    facts["monotone"] = "x < 0.5"
    yield from (_record(name, 2, 4, **facts) for name in ("y0", "y1"))
    for name, symmetry in (("i0", EVEN), ("i1", ODD)):
        names = {"nv": f"cyl_bessel_{name}"}
        yield _record(name, 4, 4, symmetry=symmetry, marks=(*range(3, 17), 40), vendor_names=names)
    facts = {"ulp_floor": _ANY_WAVE, "hard_inputs": "orders", "vendor_names": {"ocml": ""}}
    with_order = each(types(_SCALARS), lambda t: (t, t.of("int"), t))
    for name in ("jn", "yn"):
        yield _record(name, 1, 4, 2, signatures=with_order, timed=(), **facts)

    # Of so many elements of an array. A count below one gives the norm of none, which is zero.
    scalars = types("float", "double", widths=[1])
    of_array = each(scalars, lambda t: (t, Type("int"), Pointer(t, qualifiers="const")))
    for name in ("norm", "rnorm"):
        yield Builtin(name, of_array, dict.fromkeys(_SCALARS, 1.5))
