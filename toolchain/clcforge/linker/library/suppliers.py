"""Which layers supply a builtin in a built library, for `clcforge info`."""

from clcforge.linker.job import LibraryFile
from clcforge.linker.library.files import open_library
from clcforge.mangling import base_name, demangle, is_core


def exports(file: LibraryFile) -> list[str]:
    return open_library(file).exports


def suppliers(request: tuple[LibraryFile, tuple[str, ...]]) -> dict[str, dict[str, list[str]]]:
    """Groups these functions, and the core that they reach, by name and then by layer."""
    file, names = request
    library = open_library(file)
    found: dict[str, dict[str, list[str]]] = {}
    for name in library.reachable(*(each for each in library.exports if base_name(each) in names)):
        layer = library.layer_of(name)
        if layer and (is_core(name) or not library[name].is_local):
            found.setdefault(base_name(name), {}).setdefault(layer, []).append(demangle(name))
    return found
