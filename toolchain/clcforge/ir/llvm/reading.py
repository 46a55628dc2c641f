"""Bitcode or IR text from any producer, as a module."""

import re

from clcforge.ir import llvm
from clcforge.ir.llvm.held import LARGE_BYTES, Held
from clcforge.ir.module import Module
from clcforge.ir.text import headers, tokens

_NO_TRIPLE = "unknown-unknown-unknown"  # what `llvmlite.ir` writes unless it is given one
_UNKNOWN = re.compile(r"\n; Unknown intrinsic\n(?:;.*\n)*(declare .*)")
_TYPE = re.compile(rf'"[^"]*"|%{tokens.NAME}')


# The modules that are held. Finding the target and linking both read them.
_held: dict[str | bytes, Module] = {}
_sessions: list[llvm.Session] = []  # at most one, which they share so that they can be joined


def module_of(ir: str | bytes, *, may_hold: bool = False) -> Module:
    """If it `may_hold`, a large module also stays inside LLVM, until `release`."""
    if not may_hold or len(ir) < LARGE_BYTES:
        with llvm.Session() as session:
            return _read(_verified(session, ir))
    if ir not in _held:
        if not _sessions:
            _sessions.append(llvm.Session())
        held = Held(_sessions[0], _verified(_sessions[0], ir))
        _held[ir] = _read(held.abridged)
        held.adopt(_held[ir])
    return _held[ir].copy()


def release() -> None:
    _held.clear()
    while _sessions:
        _sessions.pop().__exit__()


def _verified(session: llvm.Session, ir: str | bytes) -> llvm.Parsed:
    parsed = _parsed(session, ir)
    parsed.verify()
    return parsed


def _read(parsed: llvm.Parsed) -> Module:
    text = parsed.text()
    module = Module.parse(text)
    # The types `%0` and `%point` read like values. `%struct.point`, as clang has it, does not.
    plain = [key for key in module.entities if key[0] == "%" and "." not in key]
    # A block's address must survive the renumbering of its function.
    if plain or "blockaddress(" in text:
        parsed.name_locals({tokens.name_of(key) for key in plain})
        names = {
            key: module.fresh_key(tokens.key_of(f"struct.{tokens.unquote(key[1:])}", "%"))
            for key in plain
        }
        module = Module.parse(_TYPE.sub(lambda m: names.get(m[0], m[0]), parsed.text()))
    module.unknown_intrinsics = {
        tokens.name_of(headers.function_key(line)) for line in _UNKNOWN.findall(text)
    }
    if module.triple == _NO_TRIPLE:
        module.triple = ""
    return module


def _parsed(session: llvm.Session, ir: str | bytes) -> llvm.Parsed:
    try:
        return session.parse(ir)
    except llvm.LLVMError as failure:
        from clcforge.ir.text import newer

        if isinstance(ir, bytes) or not newer.may_be_literal(str(failure)):
            raise
    return session.parse(newer.with_older_literals(ir))
