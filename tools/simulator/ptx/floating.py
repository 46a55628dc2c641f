"""PTX's floating-point arithmetic and its conversions."""

import functools
from collections.abc import Callable

import numpy as np

from tools.accuracy.formats import Array
from tools.simulator import approximations, floats, integers
from tools.simulator.floats import Rounded
from tools.simulator.ptx import elementwise
from tools.simulator.ptx.elementwise import define
from tools.simulator.ptx.machine import TABLE, Machine
from tools.simulator.ptx.syntax import Statement, Type

FLOATING = "{f16,f16x2,bf16,bf16x2,f32,f32x2,f64}"
ROUNDING = "rn rz rm rp"
_INTEGER = "{u,s}{8,16,32,64}"
_SCALAR = "{f16,bf16,f32,f64}"

define(f"add.{FLOATING}", floats.ADD, may_have=f"{ROUNDING} ftz sat")
define(f"sub.{FLOATING}", floats.SUBTRACT, may_have=f"{ROUNDING} ftz sat")
define(f"mul.{FLOATING}", floats.MULTIPLY, may_have=f"{ROUNDING} ftz sat")
define(f"fma.{FLOATING} mad.f{{32,64}}", floats.FMA, may_have=f"{ROUNDING} ftz sat relu")
define("add.f32.{f16,bf16}", floats.ADD, "t s t", may_have=f"{ROUNDING} sat")
define("sub.f32.{f16,bf16}", floats.SUBTRACT, "t s t", may_have=f"{ROUNDING} sat")
define("fma.f32.{f16,bf16}", floats.FMA, "t s s t", may_have=f"{ROUNDING} sat")
define("div.f{32,64}", Rounded(np.divide), may_have=f"{ROUNDING} ftz")
define("rcp.f{32,64}", Rounded(np.reciprocal), may_have=f"{ROUNDING} ftz")
define("sqrt.f{32,64}", Rounded(np.sqrt), may_have=f"{ROUNDING} ftz")
define("abs.{f16,f16x2,bf16,bf16x2,f32}", floats.absolute, may_have="ftz")
define("abs.f64", lambda x: np.where(np.isnan(x), x, floats.absolute(x)))
define(f"neg.{FLOATING}", floats.negated, may_have="ftz")
define("copysign.f32", lambda sign, x: integers.bits(np.copysign(x, sign)), "b32 t")
define("copysign.f64", lambda sign, x: np.copysign(x, sign))

for names, approximation in approximations.PTX.items():
    define(names, approximation, may_have="ftz" if names.endswith("f32") else "")

define("testp.finite.f{32,64}", np.isfinite, "pred t")
define("testp.infinite.f{32,64}", np.isinf, "pred t")
define("testp.number.f{32,64}", lambda x: ~np.isnan(x), "pred t")
define("testp.notanumber.f{32,64}", np.isnan, "pred t")
define("testp.normal.f{32,64}", lambda x: np.isfinite(x) & ~floats.is_subnormal(x), "pred t")
define("testp.subnormal.f{32,64}", floats.is_subnormal, "pred t")


@TABLE.row(f"{{min,max}}.{FLOATING}", may_have="ftz NaN xorsign abs")
def _extreme(machine: Machine, statement: Statement) -> None:
    (type_,), (destination, *sources) = statement.types, statement.operands
    values = [elementwise.read(machine, statement, each, type_) for each in sources]
    choose = floats.minimum if statement.opcode == "min" else floats.maximum
    result = functools.reduce(
        floats.keeping_nan(choose) if "NaN" in statement.modifiers else choose,
        map(floats.absolute, values) if "abs" in statement.modifiers else values,
    )
    if "xorsign" in statement.modifiers:
        is_negative = np.signbit(values[0]) ^ np.signbit(values[1])
        result = np.where(is_negative, floats.negated(result), result)
    elementwise.write(machine, statement, destination, result, type_)


def _between_integers(x: Array, statement: Statement, to: Type) -> Array:
    return (
        integers.saturated(x, to.element) if "sat" in statement.modifiers else x.astype(to.element)
    )


def _integral(x: Array, statement: Statement) -> Array:
    return floats.TO_INTEGRAL[elementwise.rounding_of(statement)](x.astype(floats.DOUBLE))


def _to_integer(x: Array, statement: Statement, to: Type) -> Array:
    result = floats.to_integer(_integral(x, statement), to.element)
    if 8 not in (x.itemsize, to.size):
        return result
    return np.where(np.isnan(x), integers.constant(1 << 8 * to.size - 1, to.element), result)


def _to_floating(x: Array, statement: Statement, to: Type) -> Array:
    if statement.modifiers & {"rni", "rzi", "rmi", "rpi"}:
        x = _integral(x, statement)
    return floats.converted(x, to.element, elementwise.rounding_of(statement))


def _conversion(
    names: str, convert: Callable[[Array, Statement, Type], Array], may_have: str
) -> None:
    @TABLE.row(names, may_have)
    def run(machine: Machine, statement: Statement) -> None:
        (to, from_), (destination, *sources) = statement.types, statement.operands
        values = [elementwise.read(machine, statement, each, from_) for each in sources]
        # Of two sources, the first goes into the upper half.
        x = np.stack(np.broadcast_arrays(*values[::-1]), axis=-1) if to.length == 2 else values[0]
        elementwise.write(machine, statement, destination, convert(x, statement, to), to)


_conversion(f"cvt.{_INTEGER}.{_INTEGER}", _between_integers, "sat")
_conversion(f"cvt.{_INTEGER}.{_SCALAR}", _to_integer, "r{n,z,m,p}i ftz sat")
_conversion(f"cvt.{_SCALAR}.{_INTEGER}", _to_floating, f"{ROUNDING} ftz sat")
_conversion(f"cvt.{_SCALAR}.{_SCALAR}", _to_floating, "r{n,z,m,p}{,i} ftz sat relu")
_conversion("cvt.{f16x2,bf16x2}.f32", _to_floating, "rn rz relu")
