"""The expressions of records and fits, and the three engines that evaluate them.

The notation is Python's, with `^` for a power, `pi`, and the names of C's math functions.
"""

import ast
import contextlib
import functools
import operator
from collections.abc import Callable
from typing import Any

import gmpy2
import numpy as np

from clcforge import Error
from tools import special_functions
from tools.accuracy import libm

Operation = Callable[..., Any]
Engine = Callable[[str], Operation | None]  # by the name of a function, or of a node of `ast`

_OPERATORS: dict[str, tuple[Operation, str]] = {
    **{"Add": (operator.add, "({} + {})"), "Sub": (operator.sub, "({} - {})")},
    **{"Mult": (operator.mul, "({} * {})"), "Div": (operator.truediv, "({} / {})")},
    **{"Pow": (operator.pow, "__builtin_pow({}, {})"), "USub": (operator.neg, "(-{})")},
    **{"Lt": (operator.lt, "({} < {})"), "LtE": (operator.le, "({} <= {})")},
    **{"Gt": (operator.gt, "({} > {})"), "GtE": (operator.ge, "({} >= {})")},
    **{"Eq": (operator.eq, "({} == {})"), "NotEq": (operator.ne, "({} != {})")},
    **{"And": (operator.and_, "({} && {})"), "Or": (operator.or_, "({} || {})")},
    "IfExp": (lambda test, yes, no: yes if test else no, "({} ? {} : {})"),
}


@functools.cache
def _tree(expression: str) -> ast.expr:
    try:
        return ast.parse(expression.replace("^", "**").strip(), mode="eval").body
    except SyntaxError:
        raise Error(f"'{expression}' is not an expression") from None


def evaluate(expression: str, engine: Engine, **variables: Any) -> Any:
    def applied(node: ast.expr, name: str, *operands: Any) -> Any:
        if operation := engine(name):
            with contextlib.suppress(TypeError):  # the wrong number of arguments
                return operation(*operands)
        raise Error(f"cannot evaluate '{ast.unparse(node)}' in '{expression}'")

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Name(name) if name in variables:
                return variables[name]
            case ast.Name("pi"):
                return applied(node, "Constant", "pi")
            case ast.Constant(int() | float() as number):
                return applied(node, "Constant", repr(number))  # a decimal, not the nearest double
            case ast.UnaryOp(sign, a):
                return applied(node, type(sign).__name__, value(a))
            case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]) | ast.BoolOp(op, [a, b]):
                return applied(node, type(op).__name__, value(a), value(b))
            case ast.IfExp(test, yes, no):
                return applied(node, "IfExp", value(test), value(yes), value(no))
            case ast.Call(ast.Name(name), arguments, []):
                return applied(node, name, *map(value, arguments))
        return applied(node, "")  # which no engine has

    return value(_tree(expression))


def in_mpfr(name: str) -> Operation | None:
    """Gives the operation at the precision of the current context."""
    if name in _OPERATORS:
        return _OPERATORS[name][0]
    if name in special_functions.BY_NAME:
        return special_functions.BY_NAME[name].in_mpfr
    if name == "Constant":
        return lambda text: gmpy2.const_pi() if text == "pi" else gmpy2.mpfr(text)
    return getattr(gmpy2.get_context(), name, None)


def in_arrays(dtype: np.dtype[Any], name: str) -> Operation | None:
    """Takes the operation from NumPy, or else from the C library. The constants have this type."""
    if name in _OPERATORS:
        return np.where if name == "IfExp" else _OPERATORS[name][0]
    if name in special_functions.BY_NAME:
        return special_functions.BY_NAME[name].in_arrays
    if name != "remainder" and isinstance(found := getattr(np, name, None), np.ufunc):
        return found  # but NumPy's `remainder` is not C's
    if name == "Constant":
        return lambda text: np.arccos(dtype.type(-1)) if text == "pi" else dtype.type(text)
    return functools.partial(libm.call, name) if hasattr(libm.library(), name) else None


def in_c(name: str) -> Operation | None:
    """The operands and the result are C's text, in double."""
    if name in _OPERATORS:
        return _OPERATORS[name][1].format
    if name in special_functions.BY_NAME:
        return special_functions.BY_NAME[name].in_c.format
    if name == "Constant":
        return lambda text: repr(np.pi if text == "pi" else float(text))
    return (lambda *given: f"__builtin_{name}({', '.join(given)})") if name.islower() else None
