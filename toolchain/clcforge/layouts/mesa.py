"""The SPIR-V library that Mesa's Rusticl takes in the place of libclc's."""

from pathlib import Path

from clcforge import clang, paths, templating, tools
from clcforge.catalog import types
from clcforge.interfaces import mesa
from clcforge.ir.module import Module
from clcforge.layouts import mesa_arithmetic
from clcforge.linker.job import Input, Job, LibraryFile, Output
from clcforge.linker.worker import client
from clcforge.targets import SPIRV64

_FRONT_END = (
    *(f"--target={SPIRV64.triple}", "-x", "cl", "-cl-std=CL1.2", "-cl-no-stdinc", "-w"),
    *("-Xclang", "-fdeclare-opencl-builtins", "-include", str(paths.INCLUDE / "clcforge/opencl.h")),
    *("-O2", "-Xclang", "-disable-llvm-passes", "-c", "-emit-llvm"),
)


def library(
    libspirv: Path, modes: frozenset[str] = frozenset(), layers: tuple[LibraryFile, ...] = ()
) -> bytes:
    return linked(source("library.cl.j2"), libspirv, modes, layers)


def linked(
    text: str,
    libspirv: Path,
    modes: frozenset[str] = frozenset(),
    layers: tuple[LibraryFile, ...] = (),
) -> bytes:
    """OpenCL C, linked as a user's source is, and then guarded from Mesa's optimiser."""
    bitcode, _ = clang.run([*tools.clang().command, *_FRONT_END], "mesa", text.encode())
    job = Job(
        target=SPIRV64.name,
        cpu=SPIRV64.default_cpu,
        inputs=(Input("mesa", bitcode),),
        libraries=(LibraryFile(libspirv.stem, str(libspirv)),),
        layers=layers,
        modes=modes,
        opt=1,
        emit="ll",
        link_builtins=True,
        triple=f"{SPIRV64.triple}v1.0",
    )
    module = Module.parse(_output(job).decode())
    mesa_arithmetic.make_exact(module)
    inputs = (Input("mesa", str(module).encode()),)
    return _output(Job(job.target, job.cpu, inputs, opt=0, triple=job.triple))


def _output(job: Job) -> bytes:
    output: Output = client.call("link.link", job)
    return output.data


def source(name: str) -> str:
    names = {"mesa": mesa, "types": types.types, "UNSIGNED": types.UNSIGNED, "FLOATS": types.FLOATS}
    template = templating.TEMPLATES / "mesa" / name
    return templating.with_line_directives(
        templating.expand(templating.new_environment(), template, names)
    )
