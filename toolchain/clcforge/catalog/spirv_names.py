"""SPIR-V's names for the builtins of values, where they are not OpenCL C's.

libspirv's exports, the writer of SPIR-V and the `spir-names` legaliser all read them from here.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Relation(NamedTuple):
    same: Sequence[str]  # the writer uses the first
    opposite: Sequence[str] = ()


# Of integers, these begin with `s_` or `u_`.
BY_SIGN = (
    *("abs", "abs_diff", "add_sat", "sub_sat", "hadd", "rhadd", "mul_hi", "mad_hi", "mad_sat"),
    *("mul24", "mad24", "upsample", "min", "max", "clamp"),
)
OF_FLOATS = {"min": "fmin_common", "max": "fmax_common", "clamp": "fclamp"}
# These are core instructions, and not those of OpenCL.std.
OF_THE_CORE = {"dot": "Dot", "popcount": "BitCount", "any": "Any", "all": "All"}
RELATIONS = {
    "isfinite": Relation(["IsFinite"]),
    "isinf": Relation(["IsInf"]),
    "isnan": Relation(["IsNan"]),
    "isnormal": Relation(["IsNormal"]),
    "signbit": Relation(["SignBitSet"]),
    "isequal": Relation(["FOrdEqual"]),
    "isnotequal": Relation(["FUnordNotEqual"]),
    "isgreater": Relation(["FOrdGreaterThan"], ["FUnordLessThanEqual"]),
    "isgreaterequal": Relation(["FOrdGreaterThanEqual"], ["FUnordLessThan"]),
    "isless": Relation(["FOrdLessThan"], ["FUnordGreaterThanEqual"]),
    "islessequal": Relation(["FOrdLessThanEqual"], ["FUnordGreaterThan"]),
    "islessgreater": Relation(["FOrdNotEqual", "LessOrGreater"], ["FUnordEqual"]),
    "isordered": Relation(["Ordered"]),
    "isunordered": Relation(["Unordered"]),
}
BUILTIN_OF: Mapping[str, str] = {
    **{instruction: name for name, instruction in (OF_FLOATS | OF_THE_CORE).items()},
    **{instruction: name for name, each in RELATIONS.items() for instruction in each.same},
}
