"""What ROCm's folder has besides our libraries: small files that set the modes, and older names."""

from collections.abc import Iterator, Mapping

from clcforge.backends.amdgcn import generic_pointers
from clcforge.ir import types, values
from clcforge.ir.function import Variable
from clcforge.ir.module import Module
from clcforge.targets import AMDGCN, isa_version

# The stem of each pair of `_on` and `_off` files, and its constant.
_SWITCHES = {
    "correctly_rounded_sqrt": "correctly_rounded_sqrt32",
    "daz_opt": "daz_opt",
    "finite_only": "finite_only_opt",
    "unsafe_math": "unsafe_math_opt",
    "wavefrontsize64": "wavefrontsize64",
}
_ABI_VERSIONS = (400, 500, 600)
# CPUs that ROCm's folder has, and that our own linker does not take.
_OTHER_CPUS = "600 601 602 700 701 702 703 704 705 801 802 803 805 810 940 941"


def small_modules() -> Iterator[Module]:
    """Each is named as its file is. A compiler sets a mode by linking the one that defines it."""
    yield _module("hip", {})  # clang wants the file, and calls nothing in it
    for stem, name in _SWITCHES.items():
        for value, state in enumerate(("off", "on")):
            constants = {name: values.Integer(types.I8, value)}
            if name == "wavefrontsize64":
                constants["wavefrontsize_log2"] = values.Integer(types.I32, 5 + value)
            yield _module(f"oclc_{stem}_{state}", constants)
    for version in _ABI_VERSIONS:
        number = values.Integer(types.I32, version)
        yield _module(f"oclc_abi_version_{version}", {"ABI_version": number})
    for cpu in (*_OTHER_CPUS.split(), *(each.removeprefix("gfx") for each in AMDGCN.cpus)):
        number = values.Integer(types.I32, isa_version(f"gfx{cpu}"))
        yield _module(f"oclc_isa_version_{cpu}", {"ISA_version": number})


def add_older_names(opencl: Module) -> None:
    """The newer names stay, since later versions of clang read the same file."""
    for older, newer in generic_pointers.older_names().items():
        if opencl.defines(newer):
            copy = opencl[newer].parse_function(alloca_space=AMDGCN.spaces.private)
            copy.name = older
            opencl.add(copy)


def _module(name: str, constants: Mapping[str, values.Integer]) -> Module:
    module = Module(AMDGCN.triple, AMDGCN.data_layout, name)
    for suffix, value in constants.items():
        variable = Variable(
            f"__oclc_{suffix}",
            value.type,
            value,
            kind="constant",
            linkage="linkonce_odr",
            space=AMDGCN.spaces.constant,
            alignment=value.type.integer_bits // 8,
        )
        variable.words_before_space = ("hidden", "local_unnamed_addr")
        module.add(variable)
    return module
