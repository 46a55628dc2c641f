"""The numbers of LLVM's bitcode format, for what our libraries contain. None ever changes."""

from collections.abc import Mapping
from enum import IntEnum
from typing import TypeVar

T = TypeVar("T")


class Unwritable(Exception):
    """It names something that this writer has no code for."""


def of(table: Mapping[str, T], word: str, kind: str) -> T:
    if word not in table:
        raise Unwritable(f"the {kind} '{word}'")
    return table[word]


def _numbered(words: str, first: int = 0) -> dict[str, int]:
    return {word: number for number, word in enumerate(words.split(), first)}


class Blocks(IntEnum):
    MODULE = 8
    ATTRIBUTE_LISTS = 9
    ATTRIBUTE_GROUPS = 10
    CONSTANTS = 11
    FUNCTION = 12
    IDENTIFICATION = 13
    METADATA = 15
    ATTACHMENTS = 16
    TYPES = 17
    METADATA_KINDS = 22
    STRINGS = 23
    SCOPES = 26


class InModule(IntEnum):
    VERSION = 1
    TRIPLE = 2
    DATA_LAYOUT = 3
    VARIABLE = 7
    FUNCTION = 8
    SOURCE_NAME = 16


class InTypes(IntEnum):
    COUNT = 1
    INTEGER = 7
    TYPED_POINTER = 8
    ARRAY = 11
    VECTOR = 12
    STRUCT = 18
    NAME = 19
    NAMED_STRUCT = 20
    SIGNATURE = 21
    POINTER = 25
    EXTENSION = 26


class InConstants(IntEnum):
    TYPE = 1
    INTEGER = 4
    WIDE_INTEGER = 5
    REAL = 6
    AGGREGATE = 7
    BYTES = 8
    CAST = 11
    ELEMENT = 12
    ELEMENT_IN_BOUNDS = 20
    TYPED_ASSEMBLY = 23
    ASSEMBLY = 30


class InMetadata(IntEnum):
    STRING = 1
    VALUE = 2
    NODE = 3
    NAME = 4
    DISTINCT_NODE = 5
    KIND = 6
    NAMED_NODE = 10
    ATTACHMENT = 11


BLOCK_COUNT, BINARY_OPERATION, CAST = 1, 2, 3
INSTRUCTIONS = {
    **{"extractelement": 6, "insertelement": 7, "shufflevector": 8, "ret": 10, "br": 11},
    **{"switch": 12, "unreachable": 15, "phi": 16, "alloca": 19, "load": 20, "va_arg": 23},
    **{"extractvalue": 26, "insertvalue": 27, "icmp": 28, "fcmp": 28, "select": 29, "call": 34},
    **{"fence": 36, "atomic load": 41, "getelementptr": 43, "store": 44, "atomic store": 45},
    **{"cmpxchg": 46, "fneg": 56, "freeze": 58, "atomicrmw": 59},
}
PLAIN_TYPES = {"void": 2, "float": 3, "double": 4, "half": 10, "bfloat": 23}
KEYWORDS = {"null": 2, "zeroinitializer": 2, "undef": 3, "poison": 26}
CASTS = _numbered(
    "trunc zext sext fptoui fptosi uitofp sitofp fptrunc fpext ptrtoint inttoptr bitcast"
    " addrspacecast"
)
BINARY = _numbered("add sub mul udiv sdiv urem srem shl lshr ashr and or xor")
BINARY |= {"fadd": 0, "fsub": 1, "fmul": 2, "fdiv": 4, "frem": 6}
PREDICATES = {
    "fcmp": _numbered("false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true"),
    "icmp": _numbered("eq ne ugt uge ult ule sgt sge slt sle", 32),
}
ATOMIC_OPERATIONS = _numbered("xchg add sub and nand or xor max min umax umin fadd fsub fmax fmin")
ORDERINGS = _numbered("unordered monotonic acquire release acq_rel seq_cst", 1)
# The position of each flag's bit.
INTEGER_FLAGS = {"nuw": 0, "nsw": 1, "exact": 0}
REAL_FLAGS = _numbered("nnan ninf nsz arcp contract afn reassoc", 1)
CONVENTIONS = {"": 0, "fastcc": 8, "coldcc": 9, "spir_func": 75}
LINKAGES = {
    "external": 0,
    "internal": 3,
    "private": 9,
    "weak": 16,
    "weak_odr": 17,
    "linkonce_odr": 19,
}
ATTRIBUTES = {
    **{"align": 1, "alwaysinline": 2, "byval": 3, "inlinehint": 4, "noalias": 9, "nobuiltin": 10},
    **{"nocapture": 11, "noduplicate": 12, "noinline": 14, "noreturn": 17, "nounwind": 18},
    **{"optsize": 19, "readnone": 20, "readonly": 21, "returned": 22, "signext": 24, "sret": 29},
    **{"zeroext": 34, "cold": 36, "nonnull": 39, "dereferenceable": 41, "convergent": 43},
    **{"argmemonly": 45, "norecurse": 48, "inaccessiblememonly": 49},
    **{"inaccessiblemem_or_argmemonly": 50, "writeonly": 52, "speculatable": 53, "immarg": 60},
    **{"willreturn": 61, "nofree": 62, "nosync": 63, "noundef": 68, "mustprogress": 70},
    "nocallback": 71,
}
