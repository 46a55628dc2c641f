"""Calls of printf that every target prints alike, and callers in HIP."""

from support.tools import need, run

SIXTEEN = ",".join(map(str, range(16)))
# The arguments, and the text that the OpenCL C specification or C's gives them.
CASES = [
    (r'"plain, 100%% é"', "plain, 100% é"),
    (r'""', ""),
    (r'"%d %i %u %o %x %X", -5, 6, -1, 8, 255, 255', "-5 6 4294967295 10 ff FF"),
    (r'"%hhd %hhu %hd %hx", 255, -1, 65535, -1', "-1 255 -1 ffff"),
    (r'"%d %ld %lu", 1, LONG_MIN, ULONG_MAX', f"1 {-(2**63)} {2**64 - 1}"),
    (r'"[%5d|%-5d|%05d|%+d|% d|%.3d|%#x]", 1, 2, 3, 4, 5, 6, 7',
     "[    1|2    |00003|+4| 5|006|0x7]"),
    (r'"%f %.2e %g %G", 1.5f, 1234.5, 0.0001, 1e-10', "1.500000 1.23e+03 0.0001 1E-10"),
    (r'"%f %F %.1f %.1a", -INFINITY, INFINITY, (half)2.5f, 1.5', "-inf INF 2.5 0x1.8p+0"),
    (r'"%F %8.2F|%-5F|%.1A", 1.5, -2.0f, -INFINITY, 1.625', "1.500000    -2.00|-INF |0X1.AP+0"),
    (r'"%c%c%3c %s|%5s|%.2s", 97, 98, 99, "x%dy", "ab", "abc"', "ab  c x%dy|   ab|ab"),
    (r'"f4 = %2.2v4hlf", (float4)(1, 2, 3, 4)', "f4 = 1.00,2.00,3.00,4.00"),
    (r'"uc = %#v4hhx", (uchar4)(0xFA, 0xFB, 0xFC, 0xFD)', "uc = 0xfa,0xfb,0xfc,0xfd"),
    (r'"%v3hhd %v2hd %d %v3hlu", (char3)(-1, 2, -3), (short2)(-4, 5), 6, (uint3)(7, 8, 9)',
     "-1,2,-3 -4,5 6 7,8,9"),
    (r'"%c %.1v2hf %v3lg", 65, (half2)(0.5h, -2.0h), (double3)(1, 2.5, 3)', "A 0.5,-2.0 1,2.5,3"),
    (f'"%d %v16ld %v16hhu %v16hd", 1, (long16)({SIXTEEN}),'
     f' (uchar16)({SIXTEEN}), (short16)({SIXTEEN})',
     f"1 {SIXTEEN} {SIXTEEN} {SIXTEEN}"),
    (r'"[%*d|%-*d|%*d|%.*f|%.*f]", 4, 1, 3, 2, -3, 3, 2, 1.5, -1, 1.5',
     "[   1|2  |3  |1.50|1.500000]"),
    (r'"[%*.*s|%0*ld|%*v2hld]", 5, 2, "abc", 4, 7L, 2, (int2)(1, 2)', "[   ab|0007| 1, 2]"),
    (f'"{"long %% " * 150}%d", 7', "long % " * 150 + "7"),
]  # fmt: skip
INVALID = ['"a%n", out', '"b%v5d", 1', '"c%v2s", "x"', '"d%"', f'"e%{"0" * 40}d", 1']


def from_hip(source, folder, cpu, *flags):
    command = [need("clang-22"), "-xhip", "--offload-device-only", "-nogpuinc", "-nogpulib", "-O1"]
    command += ["--no-gpu-bundle-output", f"--offload-arch={cpu}", "-emit-llvm", "-c", *flags]
    run(*command, "-", "-o", folder / "hip.bc", input=source.encode())
    return folder / "hip.bc"
