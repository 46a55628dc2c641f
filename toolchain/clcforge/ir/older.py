"""A library as text that an older LLVM reads.

Each table gives the first version that has a thing. Nearly all of them only promise something to
the optimiser, so leaving them out changes no result. This covers what clang makes of our own
sources, and is not a translator for any IR.
"""

import re
from collections.abc import Callable

from clcforge.ir import rewriting, types, values
from clcforge.ir.attributes import Attributes
from clcforge.ir.builder import Builder
from clcforge.ir.instructions import Call, Instruction, intrinsic_name
from clcforge.ir.module import Module
from clcforge.ir.text import headers, tokens
from clcforge.ir.values import Constant, Value

_ARGUMENTS = r"\((?:[^()]|\([^()]*\))*\)"
_FAST_MATH = "(?: (?:fast|reassoc|nnan|ninf|nsz|arcp|contract|afn))+"

# A pattern that begins at a keyword, and what takes its place.
_SPELLINGS = (
    (22, "nocreateundeforpoison", ""),
    (21, "dead_on_return", ""),
    (21, r"captures\(none\)", "nocapture"),
    (21, rf"captures{_ARGUMENTS}", ""),
    (20, "samesign", ""),
    (20, f"(fptrunc|fpext){_FAST_MATH}", r"\1"),
    (19, f"(?:initializes|range){_ARGUMENTS}", ""),
    (19, "(getelementptr(?: inbounds)?)(?: nusw| nuw)+", r"\1"),
    (19, "trunc(?: nuw| nsw)+", "trunc"),
    (19, "uitofp nneg", "uitofp"),
    (18, "nneg|disjoint|dead_on_unwind|writable", ""),
    (17, f"nofpclass{_ARGUMENTS}", ""),
)
_MEMORY_KINDS = {"target_mem0": 22, "target_mem1": 22, "errnomem": 21}
_SIZELESS_LIFETIMES = 22
_EXPECTED_WEIGHTS = 19
_SPLATS = 18
_COMPARISONS_OF_SHORT_PAIRS = 20
_DYNAMIC_DENORMALS = 17
_BALLOTS_WIDER_THAN_A_WAVE = 17
_CONVERGENT_CALLS_KEPT_APART = 17

# AMD's intrinsics between lanes, and the position of the operand that a lane contributes.
_BETWEEN_LANES = {
    "llvm.amdgcn.ds.bpermute": 1,
    "llvm.amdgcn.ds.swizzle": 0,
    "llvm.amdgcn.icmp": 0,
    "llvm.amdgcn.permlanex16": 1,
    "llvm.amdgcn.readfirstlane": 0,
    "llvm.amdgcn.readlane": 0,
    "llvm.amdgcn.update.dpp": 1,
}

# A pattern for an intrinsic's whole name, and the earlier name of the same operation.
_INTRINSICS = (
    (22, r"(llvm\.nvvm\.ex2\.approx(?:\.ftz)?)\.f32", r"\1.f"),
    (21, r"llvm\.nvvm\.barrier\.cta\.sync\.aligned\.all", "llvm.nvvm.bar.sync"),
    (19, r"(llvm\.amdgcn\.(?:readlane|readfirstlane|writelane|permlanex?\d+))\.i32", r"\1"),
    (19, r"llvm\.readsteadycounter", "llvm.amdgcn.s.memrealtime"),  # only amdgcn's library has it
    (19, r"(llvm\.va_(?:start|end|copy))\.p0", r"\1"),
    (18, r"(llvm\.stack(?:save|restore))\.p0", r"\1"),
    # LLVM 16 makes the bare instruction of the general intrinsic.
    (17, r"llvm\.amdgcn\.exp2\.(f\d+)", r"llvm.exp2.\1"),
    (17, r"llvm\.amdgcn\.log\.(f\d+)", r"llvm.log2.\1"),
    (17, r"llvm\.ldexp\.(f\d+)\.i32", r"llvm.amdgcn.ldexp.\1"),  # no other target's library has it
)
_ROUNDED_FORMS = (("float", "f", 32, ""), ("float", "f", 32, ".ftz"), ("double", "d", 64, ""))
_INTEGER_FORMS = (
    ("i", "s", 32, "r"),
    ("ui", "u", 32, "r"),
    ("ll", "s", 64, "l"),
    ("ull", "u", 64, "l"),
)
# Intrinsics that had no earlier name: a function of one block takes the place of each.
_STAND_INS = (
    (19, "llvm.nvvm.activemask", 'call i32 asm sideeffect "activemask.b32 $0;", "=r"() convergent'),
    (
        19,
        "llvm.nvvm.read.ptx.sreg.globaltimer",
        'call i64 asm sideeffect "mov.u64 $0, %globaltimer;", "=l"()',
    ),
    (
        19,
        "llvm.nvvm.rsqrt.approx.ftz.d",
        'call double asm "rsqrt.approx.ftz.f64 $0, $1;", "=d,d"(double %x0)',
    ),
    # These had the name, but LLVM turned each into its own operation, which may be contracted.
    *(
        (
            18,
            f"llvm.nvvm.{name}.rn{ftz}.{r}",
            f'call {type_} asm "{name}.rn{ftz}.f{bits} $0, $1, $2;", "={r},{r},{r}"'
            f"({type_} %x0, {type_} %x1)",
        )
        for name in ("add", "mul")
        for type_, r, bits, ftz in _ROUNDED_FORMS
    ),
    # And each of these into a conversion that rounds to nearest.
    *(
        (
            20,
            f"llvm.nvvm.{name}2{r}.rz",
            f'call {type_} asm "cvt.rz.f{bits}.{sign}{size} $0, $1;", "={r},{source}"(i{size} %x0)',
        )
        for name, sign, size, source in _INTEGER_FORMS
        for type_, r, bits, ftz in _ROUNDED_FORMS
        if not ftz
    ),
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


def text_for(module: Module, version: int) -> str:
    """The module in the dialect of this major version. The module is used up."""
    if version < _SIZELESS_LIFETIMES:
        markers = ("llvm.lifetime.start", "llvm.lifetime.end")
        rewriting.replace_intrinsics(module, markers, "", lambda *_: rewriting.REMOVED)
    if version < _COMPARISONS_OF_SHORT_PAIRS and module.triple.startswith("nvptx"):
        rewriting.replace_opcodes(module, ["icmp"], "lane", _lane_by_lane)
    if version < _SPLATS:
        _spell_out_splats(module)
    if version < _BALLOTS_WIDER_THAN_A_WAVE:
        rewriting.replace_intrinsics(module, ["llvm.amdgcn.ballot"], "vote", _as_comparison)
    if version < _CONVERGENT_CALLS_KEPT_APART:
        _keep_lane_operations_apart(module)
    _replace_intrinsics(module, version)
    for since, part, earlier in _DATA_LAYOUTS:
        if version < since:
            module.data_layout = module.data_layout.replace(part, earlier)
    for key, text in module.entities.items():
        if key[0] == "#":
            attributes = _known_attributes(headers.attribute_group(text), version)
            module.entities[key] = f"attributes {key} = {{ {attributes} }}"
        elif key[0] == "!" and version < _EXPECTED_WEIGHTS:
            module.entities[key] = text.replace('"branch_weights", !"expected"', '"branch_weights"')
    return _respeller(version)(str(module))


def _respeller(version: int) -> Callable[[str], str]:
    rules = [(re.compile(new), earlier) for since, new, earlier in _SPELLINGS if version < since]

    def respelled(found: re.Match[str]) -> str:
        return next(m.expand(earlier) for new, earlier in rules if (m := new.fullmatch(found[0])))

    return tokens.rewriter("|".join(new.pattern for new, _ in rules), respelled)


def _known_attributes(attributes: Attributes, version: int) -> Attributes:
    if version < _DYNAMIC_DENORMALS:  # clang then gives the library the kernel's mode
        attributes = attributes.without("denormal-fp-math", "denormal-fp-math-f32")
    if "memory" not in attributes:
        return attributes
    effects = attributes.names["memory"].removeprefix("memory(").removesuffix(")").split(", ")
    newer = [each for each in effects if version < _MEMORY_KINDS.get(each.partition(":")[0], 0)]
    if any(not each.endswith("none") for each in newer):
        return attributes.without("memory")
    known = ", ".join(each for each in effects if each not in newer)
    return attributes.with_flags(f"memory({known})")


def _spell_out_splats(module: Module) -> None:
    def spelled_out(constant: Constant) -> Constant:
        if isinstance(constant, values.Splat):
            return values.Aggregate(constant.type, [constant.element] * constant.type.lanes)
        return constant

    for function in module.edit(each for each in module.functions() if each.may_hold("splat (")):
        for each in function.instructions():
            each.operands = [
                operand.mapped(spelled_out) if isinstance(operand, Constant) else operand
                for operand in each.operands
            ]
    for symbol in module.variables():
        if symbol.may_hold("splat ("):
            variable = symbol.parse_variable()
            assert variable.initialiser is not None
            variable.initialiser = variable.initialiser.mapped(spelled_out)
            module.add(variable)


def _lane_by_lane(found: Instruction, builder: Builder) -> Value | None:
    """NVIDIA's back end stops on a comparison of two 16-bit lanes."""
    left, right = found.operands
    if not left.type.lanes or left.type.integer_bits != 16:
        return None
    pairs = zip(builder.lanes(left), builder.lanes(right), strict=True)
    return builder.vector(found.type, [builder.compare(found.flags[-1], *pair) for pair in pairs])


def _as_comparison(ballot: Call, builder: Builder) -> Value:
    """The same bits from `llvm.amdgcn.icmp`, whose result may have any width."""
    holds = builder.cast("zext", ballot.arguments[0], types.I32)
    zero, not_equal = (values.integer(types.I32, n) for n in (0, 33))
    return builder.call(
        ballot.type, f"llvm.amdgcn.icmp.{ballot.type}.i32", [holds, zero, not_equal]
    )


def _keep_lane_operations_apart(module: Module) -> None:
    """LLVM 16 takes two calls with equal operands for one, whichever lanes are active in each."""
    names = [s.name for s in module.intrinsics() if intrinsic_name(s.name) in _BETWEEN_LANES]
    for function in module.edit(module.users_of(names)):
        for call in function.calls(*names):
            builder, position = Builder(function, call, "own"), _BETWEEN_LANES[call.intrinsic]
            own = builder.through_assembly(call.arguments[position], "v", is_volatile=True)
            call.set_operand(1 + position, own)


def _replace_intrinsics(module: Module, version: int) -> None:
    names = {
        symbol.name: found.expand(earlier)
        for symbol in module.intrinsics()
        for since, pattern, earlier in _INTRINSICS
        if version < since and (found := re.fullmatch(pattern, symbol.name))
    }
    for since, name, instruction in _STAND_INS:
        if version < since and name in module:
            signature = module[name].signature
            names[name] = module.fresh_name(name.removeprefix("llvm."))
            parameters = ", ".join(f"{each} %x{n}" for n, each in enumerate(signature.parameters))
            group = module.attribute_group(module[name].attributes.always_inlined())
            key = tokens.key_of(name)
            module.entities[key] = (
                f"define internal {signature.result} {key}({parameters}) {group} {{\n"
                f"  %result = {instruction}\n  ret {signature.result} %result\n}}"
            )
    module.rename(names)
