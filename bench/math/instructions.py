"""The size of a kernel that makes one call, with all that it calls, on AMD's and NVIDIA's GPUs.

Every library gets the same kernel. It takes its index from the hardware, so that no library's
`get_global_id` is counted.
"""

import re
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import clcforge
from bench.math import peers
from bench.math.cases import OURS, Figure, Row, arity
from clcforge import Error, elf, tools
from clcforge.targets import AMDGCN, NVPTX64
from tools.accuracy import loops
from tools.accuracy.functions import Function

AMD_CPU, NVIDIA_CPU = "gfx90a", "sm_90"

# As clang sets them for an OpenCL kernel that has no options.
_ROCM_LIBRARIES = """
    ocml oclc_daz_opt_off oclc_finite_only_off oclc_unsafe_math_off oclc_correctly_rounded_sqrt_off
    oclc_wavefrontsize64_on oclc_isa_version_90a oclc_abi_version_600
"""
_AMD_INSTRUCTION = re.compile(r"^\t(?:s|v|ds|flat|global|scratch|buffer)_\w+", re.MULTILINE)
_SASS_BYTES = 16
_SASS_NOP = 0x918  # in an instruction's low 12 bits

Kernel = Callable[[Function, str], str]  # the source that calls a function under this name


def _one_call(index: str) -> Kernel:
    def source(function: Function, callee: str) -> str:
        type_, names = function.form.name, "xyzw"[: arity(function)]
        parameters = "".join(f", global const {type_} *{name}" for name in names)
        return f"""
            kernel void measured(global {type_} *out{parameters}) {{
              uint i = {index}();
              out[i] = {callee}({", ".join(f"{name}[i]" for name in names)});
            }}"""

    return source


def _run(command: Sequence[str | Path], given: str = "") -> str:
    done = subprocess.run(command, input=given, capture_output=True, text=True)
    if done.returncode:
        raise Error(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout or done.stderr


def with_peer(source: str, flags: Sequence[str], libraries: Sequence[Path]) -> str:
    command = [*tools.clang().command, "-x", "cl", "-", "-S", "-o", "-", "-O3", "-nogpulib", *flags]
    for library in libraries:
        command += ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(library)]
    return _run(command, source)


def _calling_vendor(kernel: Kernel, function: Function, symbol: str) -> str:
    parameters = ", ".join([function.form.name] * arity(function))
    return f"{function.form.name} {symbol}({parameters});{kernel(function, symbol)}"


def _calling_ours(kernel: Kernel, function: Function) -> str:
    return loops.loop(function, 1).declaration + kernel(function, function.callee)


def amdgcn(function: Function, with_peers: bool, options: Sequence[str] = ()) -> Row:
    kernel = _one_call("__builtin_amdgcn_workitem_id_x")
    source = _calling_ours(kernel, function)
    ours = clcforge.compile(source, AMDGCN.name, AMD_CPU, options=options, emit="asm")
    listings = {OURS: ours.decode()}
    if with_peers:
        flags = [f"--target={AMDGCN.triple}", f"-mcpu={AMD_CPU}"]
        flags += ["-mllvm", "-amdgpu-internalize-symbols"]  # or clang's copy of the kernel counts
        symbol = f"__ocml_{function.builtin.name_in('ocml')}_f{function.form.bits}"
        rocm = [peers.rocm(name) for name in _ROCM_LIBRARIES.split()]
        listings["OCML"] = with_peer(_calling_vendor(kernel, function, symbol), flags, rocm)
        if function.builtin.standard:
            listings["libclc"] = with_peer(source, flags, [peers.libclc(AMDGCN.triple)])
    return {name: count_amdgcn(text) for name, text in listings.items() if _is_whole(text)}


def _is_whole(listing: str) -> bool:
    """Whether the library defined everything that the kernel calls."""
    return "@gotpcrel" not in listing and ".extern .func" not in listing


def count_amdgcn(listing: str) -> Figure:
    def stated(field: str) -> str:
        return str(re.findall(rf"\.{field}: +(\d+)", listing)[0])

    count = len(_AMD_INSTRUCTION.findall(listing))
    return _figure(count, stated("vgpr_count"), stated("private_segment_fixed_size"))


def _figure(count: int, registers: str, scratch: str) -> Figure:
    return Figure(
        count, f"{registers} r" + (f", {scratch} B" if int(scratch) else ""), int(registers)
    )


def ptx(
    function: Function, kernel: Kernel, cpu: str, with_peers: bool, options: Sequence[str] = ()
) -> dict[str, str]:
    source = _calling_ours(kernel, function)
    listings = {OURS: clcforge.compile(source, NVPTX64.name, cpu, options=options).decode()}
    if with_peers:
        flags = [f"--target={NVPTX64.triple}", f"-march={cpu}", "--cuda-feature=+ptx88", "-w"]
        name = function.builtin.name_in("nv")
        symbol = f"__nv_{name}{'f' if function.form.bits == 32 else ''}"
        vendor = _calling_vendor(kernel, function, symbol)
        libdevice = peers.cuda("nvvm/libdevice/libdevice.10.bc")
        listings["libdevice"] = with_peer(vendor, flags, [libdevice])
        if function.builtin.standard:
            libclc = [peers.libclc("nvptx64--nvidiacl"), libdevice]  # it calls into libdevice
            listings["libclc"] = with_peer(source, flags, libclc)
    return {name: text for name, text in listings.items() if _is_whole(text)}


def assemble(listing: str, cpu: str, cubin: Path) -> str:
    """Writes the cubin, and gives ptxas's report."""
    source = cubin.with_suffix(".ptx")
    source.write_text(listing)
    return _run([peers.cuda("bin/ptxas"), "-v", f"-arch={cpu}", source, "-o", cubin])


def nvptx(function: Function, with_peers: bool, options: Sequence[str] = ()) -> Row:
    listings = ptx(
        function, _one_call("__nvvm_read_ptx_sreg_tid_x"), NVIDIA_CPU, with_peers, options
    )
    return {name: count_sass(text) for name, text in listings.items()}


def count_sass(listing: str, cpu: str = NVIDIA_CPU) -> Figure:
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder) / "kernel.cubin"
        report = assemble(listing, cpu, cubin)
        sections = elf.sections(cubin.read_bytes())
    # ptxas puts a copy of every callee into the kernel's own section.
    text = next(section.data for section in sections if section.name == ".text.measured")
    count = len(text) // _SASS_BYTES
    while int.from_bytes(text[(count - 1) * _SASS_BYTES :][:2], "little") % 2**12 == _SASS_NOP:
        count -= 1
    stack = max(re.findall(r"(\d+) bytes (?:stack frame|cumulative stack)", report), key=int)
    return _figure(count, re.findall(r"Used (\d+) registers", report)[0], stack)
