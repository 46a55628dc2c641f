"""A library in the dialect of an older LLVM, for `bitcode.write`.

Nearly all that is taken out only promises something to the optimiser, so no result changes. This
covers what clang makes of our own sources, and is not a translator for any IR.
"""

import re

from clcforge.ir import rewriting, values
from clcforge.ir.attributes import Attributes
from clcforge.ir.builder import Builder
from clcforge.ir.instructions import Instruction
from clcforge.ir.module import Module
from clcforge.ir.text import headers, tokens
from clcforge.ir.values import Value

# There are dialects for this version and later ones. Earlier readers all get that of LLVM 7.
MODERN = 16

_ARGUMENTS = r"\((?:[^()]|\([^()]*\))*\)"
_FAST_MATH = "(?: (?:fast|reassoc|nnan|ninf|nsz|arcp|contract|afn))+"

# A pattern that begins at a keyword, and what takes its place.
_SPELLINGS = (
    (r"captures\(none\)", "nocapture"),
    (f"(?:captures|initializes|range|nofpclass){_ARGUMENTS}", ""),
    ("nocreateundeforpoison|dead_on_return|dead_on_unwind|writable|samesign|nneg|disjoint", ""),
    (f"(fptrunc|fpext){_FAST_MATH}", r"\1"),
    ("(getelementptr(?: inbounds)?)(?: nusw| nuw)+", r"\1"),
    ("trunc(?: nuw| nsw)+", "trunc"),
)
_OLDEST_SPELLINGS = (
    ("immarg|mustprogress|nocallback|nofree|nosync|noundef|willreturn", ""),
    (f"(phi|select){_FAST_MATH}", r"\1"),
    ("poison", "undef"),
)
# `memory(...)` has the words that it had before LLVM 16, which every later reader takes too.
_ACCESSES = {"none": "readnone", "read": "readonly", "write": "writeonly"}
_PLACES = {
    ("argmem",): "argmemonly",
    ("inaccessiblemem",): "inaccessiblememonly",
    ("argmem", "inaccessiblemem"): "inaccessiblemem_or_argmemonly",
}
_DYNAMIC_DENORMALS = 17
_SCOPE_OF_A_CLUSTER = 22

# The first version that has a name, a pattern for it, and the earlier name of the same intrinsic.
_INTRINSICS = (
    (22, r"(llvm\.nvvm\.ex2\.approx(?:\.ftz)?)\.f32", r"\1.f"),
    (21, r"llvm\.nvvm\.barrier\.cta\.sync\.aligned\.all", "llvm.nvvm.bar.sync"),
    (19, r"(llvm\.amdgcn\.(?:readlane|readfirstlane|writelane|permlanex?\d+))\.i32", r"\1"),
    (19, r"(llvm\.va_(?:start|end|copy))\.p0", r"\1"),
    (18, r"(llvm\.stack(?:save|restore))\.p0", r"\1"),
    # LLVM 16 makes the bare instruction of the general intrinsic.
    (17, r"llvm\.amdgcn\.exp2\.(f\d+)", r"llvm.exp2.\1"),
    (17, r"llvm\.amdgcn\.log\.(f\d+)", r"llvm.log2.\1"),
    (17, r"llvm\.ldexp\.(f\d+)\.i32", r"llvm.amdgcn.ldexp.\1"),  # no other target's library has it
)

# Parts of the targets' data layouts, and what stood there before.
_DATA_LAYOUTS = (
    (22, "e-m:e-", "e-"),
    (22, "-i256:256", ""),
    (21, "-p8:128:128:128:48", "-p8:128:128"),
    (21, "e-p6:32:32-", "e-"),
    (20, "-n8:16:32:64", ""),
    (19, ":1024-G1", ":1024"),
    (18, "-p9:192:256:256:32", ""),
    (18, "-ni:7:8:9", "-ni:7:8"),
    (17, "-p7:160:256:256:32-p8:128:128", ""),
    (17, "-ni:7:8", "-ni:7"),
)


def convert(module: Module, version: int) -> None:
    """This follows `Backend.mend_for_older`, which knows the faults of that version's code
    generator.
    """
    markers = ("llvm.lifetime.start", "llvm.lifetime.end")  # they once had a size
    rewriting.replace_intrinsics(module, markers, "", lambda *_: rewriting.REMOVED)
    if version < MODERN:
        rewriting.replace_opcodes(module, ["fneg", "freeze"], "", _without_unary)
    module.rename(
        {
            symbol.name: found.expand(earlier)
            for symbol in module.intrinsics()
            for since, pattern, earlier in _INTRINSICS
            if version < since and (found := re.fullmatch(pattern, symbol.name))
        }
    )
    for since, part, earlier in _DATA_LAYOUTS:
        if version < since:
            module.data_layout = module.data_layout.replace(part, earlier)
    spellings = _SPELLINGS + _OLDEST_SPELLINGS * (version < MODERN)
    rules = [(re.compile(new), earlier) for new, earlier in spellings]
    respelled = tokens.rewriter(
        "|".join(new for new, _ in spellings),
        lambda found: next(m.expand(old) for new, old in rules if (m := new.fullmatch(found[0]))),
    )
    for key, text in module.entities.items():
        if key[0] == "#":
            attributes = _known_attributes(headers.attribute_group(text), version)
            text = f"attributes {key} = {{ {attributes} }}"
        elif key[0] == "!":
            text = text.replace('"branch_weights", !"expected"', '"branch_weights"')
        elif version < _SCOPE_OF_A_CLUSTER:
            text = text.replace('syncscope("cluster")', 'syncscope("agent")')
        module.entities[key] = respelled(text)


def _without_unary(found: Instruction, builder: Builder) -> Value:
    (operand,) = found.operands
    if found.opcode == "freeze":
        return operand
    return builder.binary("fsub", values.real(found.type, -0.0), operand)


def _known_attributes(attributes: Attributes, version: int) -> Attributes:
    if version < _DYNAMIC_DENORMALS:  # clang then gives the library the kernel's mode
        attributes = attributes.without("denormal-fp-math", "denormal-fp-math-f32")
    if "memory" not in attributes:
        return attributes
    listed = attributes.names["memory"].removeprefix("memory(").removesuffix(")").split(", ")
    effects = {place: access for place, _, access in (each.rpartition(": ") for each in listed)}
    effects = {place: access for place, access in effects.items() if access != "none"}
    accesses = set(effects.values()) or {"none"}
    words = [_PLACES.get(tuple(effects)), len(accesses) == 1 and _ACCESSES.get(accesses.pop())]
    return attributes.without("memory").with_flags(*(each for each in words if each))
