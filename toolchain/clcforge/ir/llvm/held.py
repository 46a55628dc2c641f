"""A large module that stays inside LLVM, while the linker works on its text.

Parsing that text again would cost more than the rest of the link. So what the link changed is
applied to LLVM's copy: linkages, dropped symbols, and the library's pieces. A large table of
numbers is not even printed, and stands in the text as zeros.
"""

import math
import re
from collections.abc import Iterable, Mapping

from clcforge.ir import llvm, values
from clcforge.ir.module import CPU_NOTE, FLAGS, Holder, Module
from clcforge.ir.text import headers, tokens

LARGE_BYTES = 1 << 19
_LARGE_TABLE = 1 << 16  # elements
_TABLE = re.compile(r"(?:\[\d+ x )+(?:i16|i32|i64|half|bfloat|float|double)\]+")  # bytes print fast
# These change no result, and the link that makes code sets them again.
_SET_BY_EVERY_LINK = ("frame-pointer", "alwaysinline", "noinline", "optnone")
_LLVMLITE_LINKAGES = {"weak": "weak_any", "linkonce": "linkonce_any"}


class _Unsupported(Exception):
    """A change that llvmlite cannot make."""


class Held(Holder):
    def __init__(self, session: llvm.Session, parsed: llvm.Parsed) -> None:
        """It is of no use once the session has ended."""
        self.session = session
        self._parsed: llvm.Parsed | None = parsed
        self._original = Module()
        self.abridged = parsed  # what to print
        tables = [name for name, type_ in parsed.plain_variables() if _is_large_table(type_)]
        self.lacks_data = bool(tables)
        if tables:
            self.abridged = session.copy(parsed)
            self.abridged.clear_variables(session, tables)

    def adopt(self, module: Module) -> None:
        """`module` is what was printed."""
        self._original = module.copy()
        module.holder = self

    def rename(self, names: Mapping[str, str]) -> None:
        """Renames symbols. The new names must be free.

        If LLVM cannot do as the text does, the two then differ.
        """
        names = {old: new for old, new in names.items() if old != new}
        symbols = [self._original.get(old) for old in names]
        is_plain = all(each and not each.comdat for each in symbols)
        if self._parsed and is_plain and self._parsed.rename(names):
            self._original.rename(names)

    def updated(self, module: Module) -> llvm.Parsed | None:
        """LLVM's copy, made like `module`; or None if that cannot be done. It works once."""
        parsed, self._parsed = self._parsed, None
        if parsed is None:
            return None
        try:
            changes = _Changes(self._original, module)
        except _Unsupported:
            return None
        parsed.set_target(module.triple, module.data_layout)
        parsed.link_in(self.session.parse(str(changes.added)))
        if changes.dropped:
            defined = filter(self._original.defines, changes.dropped)
            parsed.set_linkages(dict.fromkeys(defined, "internal"))
            parsed.run_passes(llvm.this_machine(), ["global_dead_code_eliminate"])
            if not parsed.names().isdisjoint(changes.dropped):  # an unprinted table uses one
                return None
        if not parsed.set_linkages(changes.linkages):
            return None
        parsed.verify()
        return parsed


def _is_large_table(type_: str) -> bool:
    counts = map(int, re.findall(r"\[(\d+)", type_))
    return _TABLE.fullmatch(type_) is not None and math.prod(counts) >= _LARGE_TABLE


class _Changes:
    def __init__(self, old: Module, new: Module) -> None:
        self._old, self._new = old, new
        self.added = Module(new.triple, new.data_layout)
        self.linkages: dict[str, str] = {}
        self.dropped: list[str] = []
        self._cpu = ""
        self._compared: set[tuple[str, str]] = set()  # attribute groups
        if old.assembly != new.assembly:
            raise _Unsupported
        for key, text in old.entities.items():
            now = new.entities.get(key)
            if key[0] == "@":
                self._compare_symbol(key, text, now)
            elif now != text and not (key[0] == "$" or key == f"!{FLAGS}" or " = !DI" in text):
                raise _Unsupported
        self._add(key for key in new.entities if key[0] in "@!" and self._is_new(key))
        before = old.named_metadata(FLAGS)
        if not set(before) <= set(new.named_metadata(FLAGS)):
            raise _Unsupported
        self.added.set_named_metadata(
            FLAGS, [n for n in new.named_metadata(FLAGS) if n not in before]
        )
        if self._cpu and not old.named_metadata(CPU_NOTE):
            note = values.Metadata(new.fresh_key("!0"))
            self.added.set_metadata(note, [values.metadata_string(self._cpu)])
            self.added.set_named_metadata(CPU_NOTE, [note])

    def _is_new(self, key: str) -> bool:
        if key[0] != "@":
            return key not in self._old.entities and key != f"!{FLAGS}"
        old, new = self._old.entities.get(key), self._new.entities[key]
        return not (old and headers.is_definition(old)) and headers.is_definition(new)

    def _compare_symbol(self, key: str, text: str, now: str | None) -> None:
        name = tokens.name_of(key)
        if now is text or (now and self._is_new(key)):
            return
        if not name.isprintable():  # it has only a number
            raise _Unsupported
        if now is None:
            if text[0] == "@" and headers.qualifiers(text)[-1] in ("alias", "ifunc"):
                raise _Unsupported
            self.dropped.append(name)
            return
        linkage = headers.linkage(now)
        if linkage != headers.linkage(text):
            if linkage in headers.LOCAL_LINKAGES and headers.comdat(key, text):
                raise _Unsupported
            self.linkages[name] = _LLVMLITE_LINKAGES.get(linkage, linkage)
            text = headers.with_linkage(text, linkage)
        if headers.is_function(text):
            old_group, text = headers.split_group(text)
            new_group, now = headers.split_group(now)
            if (old_group, new_group) not in self._compared:
                self._compared.add((old_group, new_group))
                self._compare_attributes(name)
        if text != now and headers.without_comdat(text) != now:
            raise _Unsupported

    def _compare_attributes(self, name: str) -> None:
        """A function that names no CPU stays so, and the module notes the CPU in its place."""
        old, new = (each[name].attributes for each in (self._old, self._new))
        if "target-cpu" not in old:
            self._cpu = new.value("target-cpu") or self._cpu
            new = new.without("target-cpu")
        if set(old.without(*_SET_BY_EVERY_LINK).words) != set(
            new.without(*_SET_BY_EVERY_LINK).words
        ):
            raise _Unsupported

    def _add(self, keys: Iterable[str]) -> None:
        """Adds these with all that they refer to, which of the held module may be only
        declarations.
        """
        queue = list(keys)
        seen = set(queue)
        for key in queue:
            text = self._new.entities[key]
            if key[0] in "@!" and not self._is_new(key):
                if key[0] == "!" or headers.is_definition(text):
                    raise _Unsupported
            elif key[0] == "@":  # LLVM would not link a local one that nothing in here uses
                self.linkages[tokens.name_of(key)] = headers.linkage(text)
                text = headers.with_linkage(text, "external")
            self.added.entities[key] = text
            used = [k for k in tokens.references(text) if k in self._new.entities and k not in seen]
            seen.update(used)
            queue += used
