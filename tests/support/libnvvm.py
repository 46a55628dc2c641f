"""usage: LIBRARY BITCODE OPTION... Prints what libNVVM makes of the IR on standard input."""

import ctypes
import sys


def main(library, file, *options):
    nvvm, program, size = ctypes.CDLL(library), ctypes.c_void_p(), ctypes.c_size_t()
    with open(file, "rb") as stream:
        data = stream.read()
    words = (ctypes.c_char_p * len(options))(*map(str.encode, options))
    nvvm.nvvmCreateProgram(ctypes.byref(program))
    failed = 0
    for add, module in (("Add", sys.stdin.buffer.read()), ("LazyAdd", data)):
        length = ctypes.c_size_t(len(module))
        failed |= getattr(nvvm, f"nvvm{add}ModuleToProgram")(program, module, length, None)
    failed = failed or nvvm.nvvmVerifyProgram(program, len(words), words)
    failed = failed or nvvm.nvvmCompileProgram(program, len(words), words)
    kind = "ProgramLog" if failed else "CompiledResult"
    getattr(nvvm, f"nvvmGet{kind}Size")(program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value)
    getattr(nvvm, f"nvvmGet{kind}")(program, text)
    print(text.value.decode())
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
