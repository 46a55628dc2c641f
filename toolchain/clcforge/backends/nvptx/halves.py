"""Keeping the subnormals of half, which LLVM flushes wherever it is asked to flush float's."""

import re

from clcforge.ir.module import Module

_FLUSHING = re.compile(
    rb"// begin inline asm.*?// end inline asm"
    rb"|\t(?P<opcode>\w+)(?:\.\w+)*?\.ftz(?:\.\w+)*?\.f16(?:x2)?\s",
    re.DOTALL,
)


def keep_subnormals(ptx: bytes, module: Module) -> bytes:
    """What assembly or an intrinsic asks for by name stays."""
    if b".ftz" not in ptx or b".f16" not in ptx:
        return ptx
    asked = " ".join(e.name for e in module.intrinsics() if re.search(r"\.ftz\..*f16", e.name))

    def kept(found: re.Match[bytes]) -> bytes:
        opcode = (found["opcode"] or b"").decode()
        # In a conversion, `.ftz` is about the float.
        stays = not opcode or opcode == "cvt" or opcode in asked
        return found[0] if stays else found[0].replace(b".ftz", b"")

    return _FLUSHING.sub(kept, ptx)
