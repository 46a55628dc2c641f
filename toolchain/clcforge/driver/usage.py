"""What `--help` prints, for `clcforge` and for each of its commands."""

import argparse
from typing import NoReturn

from clcforge.errors import UsageError

OVERVIEW = """\
usage: clcforge COMMAND [options]

  run       start a command with our math in each GPU compiler that it uses
  path      print a folder that has our libraries under a vendor's names
  cc        compile and link kernels
  link      the same as cc
  legalize  rewrite what a back end lacks in one module
  build     build the libraries
  install   copy the libraries, or a vendor's layout of them, to a folder
  info      show the tools and libraries in use, a builtin, or a target's coverage

`clcforge COMMAND --help` gives its options, and `clcforge --version` the version.

examples:
  clcforge run -- python train.py
  clcforge cc blur.cl --target amdgcn --cpu gfx1100 -o blur.hsaco
"""
_LINKING = """
Inputs are told by content: sources, bitcode, LLVM IR, objects and archives of bitcode.
A source is OpenCL C, unless it ends in .clcpp, .hip or .cu, or follows -x LANGUAGE.
`-` is standard input or output, and @FILE holds more arguments.

  --target T             amdgcn, nvptx64, spirv64, host, or a triple
  --cpu C                such as gfx90a or sm_80; default: the inputs', else the target's
  --offload-arch A,B     several CPUs give an offload bundle
  --emit KIND            bc, ll, asm, bin or cubin; default: from OUT's extension, else bin
  -O0 ... -O3, -Os       default -O3; -O0 links and no more
  -c                     compile each source to bitcode, and link nothing
  -r                     join the inputs and no library; what is undefined stays so
  -S -E -v -x -fsyntax-only -save-temps -ffast-math -mllvm
  -D -U -I -cl-* -W* -g  as for clang
  --rocm-path DIR, --cuda-path DIR    the SDK whose headers HIP or CUDA sources see; default: the
                         one that is installed; -nogpuinc: none
  -l NAME, -L DIR, --whole-archive, --no-whole-archive    as for ld
  --lib FILE             take only what is needed from it, before our own libraries
  --only-kernels         export kernels and the variables that a host can look up, and no more
  --export A,B           with --only-kernels, these too
  --map FILE             list each symbol of the output, with its file or library and its layer
  --override FILE        its definitions replace the library's, inside the library too
  --why SYMBOL           print the calls that pulled a symbol in, and the layer that supplied it
  --device-lib A,B       add device libraries: bf16, imf, cmath, complex, crt, nv, ocml, ockl,
                         all (the default)
  --no-device-lib A,B    leave them out
  --legalize A,B         last of all, run these: fpclass, fmuladd, spir-names
  --allow-intrinsics F   any intrinsic that remains and is not listed in the file F is an error
  --printf PROTOCOL      for amdgcn: opencl, hip or hip-buffered, where the inputs do not tell
  --math MODE            portable: the same bits on every target; correct: and correctly rounded;
                         fast: float functions from the hardware's approximations, within 2^-11
  --link-builtins        for spirv64: link our builtins in place of the consumer's own
  --sysroot DIR          take libraries from DIR/lib/<target>/, and only there
  -MD [-MF FILE] [-MP]   also write what OUT depends on, for Make
  -###                   print the plan and stop

examples:
  clcforge cc blur.cl --target amdgcn --cpu gfx1100 -o blur.hsaco
  clcforge link a.bc b.o helpers.a --cpu sm_90 -o kernels.ptx
"""
_COMMANDS = {
    "run": """\
usage: clcforge run [--math MODE] [-v] [--] COMMAND [ARG...]

Starts COMMAND with our math in Triton, JAX, Numba-CUDA, nvcc, clang and hipcc, wherever it or its
children use them. Signals and the exit status are COMMAND's own.

  --math MODE  portable: the same bits on every GPU; correct: and correctly rounded;
               fast: float functions from the hardware's approximations, within 2^-11
  -v           say which compilers take our math
""",
    "path": """\
usage: clcforge path cuda|rocm|mesa|dpcpp [--over DIR|none] [--math MODE] [--llvm VERSION|TOOL]

Prints a folder that has our libraries under a vendor's names. The path changes with the contents.

  --over DIR|none      a CUDA toolkit, or ROCm or its folder of bitcode: the result is that with our
                       math; default: the one that its own tools find; none: our files alone
  --math MODE          portable: the same bits on every target; correct: and correctly rounded;
                       fast: float functions from the hardware's approximations, within 2^-11
  --llvm VERSION|TOOL  the oldest LLVM that must read the files, or its clang or llvm-as;
                       default: 7 for cuda, 17 for rocm, 22 for dpcpp
""",
    "cc": f"usage: clcforge cc INPUT... --target T [options] -o OUT\n{_LINKING}",
    "link": f"usage: clcforge link INPUT... [--target T] [options] -o OUT\n{_LINKING}",
    "legalize": """\
usage: clcforge legalize INPUT --legalize A,B [--allow-intrinsics FILE] -o OUT

Rewrites one module of bitcode or LLVM IR, and links nothing.

  --legalize A,B           run these: fpclass, fmuladd, spir-names
  --allow-intrinsics FILE  any intrinsic that remains and is not listed in it is an error
  --emit bc|ll             default: from OUT's extension
""",
    "info": """\
usage: clcforge info [BUILTIN...] [--target T] [--sysroot DIR]

Shows the tools and libraries in use; or a builtin's overloads, its bound and who defines it.

  --target T                             only this target; with no BUILTIN, also what it covers
  --sysroot DIR                          take libraries from DIR/lib/<target>/
  --device-lib A,B, --no-device-lib A,B  as for `clcforge cc`
""",
}


def of(command: str) -> str:
    if command in ("build", "install"):
        from clcforge.build import options

        needed = " prefix=DIR" * (command == "install")
        return options.help_text(f"clcforge {command}{needed} [option=value ...]")
    return _COMMANDS.get(command, OVERVIEW)


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str) -> None:
        super().__init__(add_help=False, allow_abbrev=False)
        self._command = command

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\n  {of(self._command).splitlines()[0]}")
