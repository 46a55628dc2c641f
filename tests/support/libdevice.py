"""The functions of values that SYCL and C callers expect, stated apart from the templates."""

import functools

import pytest

from support.c_calls import Prototype, c_functions
from tools import gpus

# By default the GPUs run the same core through `nv`, `ocml` and <clcforge/bf16.h>.
TARGETS = ["host", *(pytest.param(name, marks=pytest.mark.slow) for name in gpus.MAIN)]
MODES = ("rn", "rd", "ru", "rz")
BF16, U32, I64, U64 = "unsigned short", "unsigned", "long long", "unsigned long long"
INTEGERS = {
    "short": "short",
    "ushort": "unsigned short",
    "int": "int",
    "uint": U32,
    "ll": I64,
    "ull": U64,
}
REALS = {"half": "_Float16", "float": "float", "double": "double"}
COMPARISONS = "eq ne ges geu gts gtu les leu lts ltu"


def _each(pattern, names, result, *parameters):
    return [Prototype(pattern.format(name), result, parameters) for name in names.split()]


def _imf(names, result, *parameters):
    return _each("__imf_{}", names, result, *parameters)


def _in_modes(names, result, *parameters):
    modes = " ".join(f"{name}_{mode}" for name in names.split() for mode in MODES)
    return _imf(modes, result, *parameters)


def _bf16():
    yield from _imf("bfloat162float", "float", BF16)
    yield from _imf("float2bfloat16", BF16, "float") + _in_modes("float2bfloat16", BF16, "float")
    yield from _imf("double2bfloat16", BF16, "double")
    for name, integer in INTEGERS.items():
        yield from _in_modes(f"bfloat162{name}", integer, BF16)
        yield from _in_modes(f"{name}2bfloat16", BF16, integer)
    for name in ("short", "ushort"):
        yield from _imf(f"bfloat16_as_{name}", INTEGERS[name], BF16)
        yield from _imf(f"{name}_as_bfloat16", BF16, INTEGERS[name])
    yield from _each("__imf_{}bf16", "ceil fabs floor rint rsqrt sqrt trunc", BF16, BF16)
    yield from _each("__imf_{}bf16", "copysign fmax fmin", BF16, BF16, BF16)
    yield from _imf("fmabf16", BF16, BF16, BF16, BF16)


def _imf_reals():
    for real, suffix in zip(REALS.values(), ("f16", "f", ""), strict=True):
        pattern = f"__imf_{{}}{suffix}"
        yield from _each(pattern, "ceil fabs floor inv rint rsqrt sqrt trunc", real, real)
        yield from _each(pattern, "copysign fmax fmin", real, real, real)
        yield from _each(pattern, "fma", real, real, real, real)
    yield from _each("__imf_fast_{}f", "exp exp10 log log2 log10", "float", "float")
    yield from _each("__imf_fast_{}f", "fdivide pow", "float", "float", "float")
    yield from _imf("saturatef", "float", "float") + _imf("rcp64h", "double", "double")
    for real, p, s in (("float", "f", "f"), ("double", "d", "")):
        yield from _in_modes(f"{p}rcp sqrt{s}", real, real)
        yield from _in_modes(f"{p}add {p}sub {p}mul {p}div", real, real, real)
        yield from _in_modes(f"fma{s}", real, real, real, real)


def _imf_conversions():
    for real_name, real in REALS.items():
        for name, integer in INTEGERS.items():
            if "short" in name and real_name != "half":
                continue
            yield from _in_modes(f"{real_name}2{name}", integer, real)
            if real == "double" and "int" in name:
                yield from _imf(f"{name}2double_rn", real, integer)
            else:
                yield from _in_modes(f"{name}2{real_name}", real, integer)
    yield from _in_modes("double2float", "float", "double")
    yield from _in_modes("float2half", "_Float16", "float")
    yield from _imf("double2half", "_Float16", "double") + _imf("half2float", "float", "_Float16")
    for real, name, integer in (
        *(("half", name, INTEGERS[name]) for name in ("short", "ushort")),
        ("float", "int", "int"),
        ("float", "uint", U32),
        ("double", "longlong", I64),
    ):
        yield from _imf(f"{real}_as_{name}", integer, REALS[real])
        yield from _imf(f"{name}_as_{real}", REALS[real], integer)
    yield from _imf("double2hiint double2loint", "int", "double")
    yield from _imf("hiloint2double", "double", "int", "int")


def _imf_integers():
    yield from _imf("brev", U32, U32) + _imf("brevll", U64, U64)
    yield from _imf("clz ffs", "int", "int") + _imf("clzll ffsll", "int", I64)
    yield from _imf("popc", "int", U32) + _imf("popcll", "int", U64)
    yield from _imf("byte_perm", U32, U32, U32, U32)
    for u, word, wide in (("", "int", I64), ("u", U32, U64)):
        yield from _each(f"__imf_{u}{{}}", "hadd rhadd max min mul24 mulhi", word, word, word)
        yield from _each(f"__imf_{u}{{}}", "llmax llmin mul64hi", wide, wide, wide)
        yield from _imf(f"{u}sad", U32, word, word, U32)


def _imf_packed():
    binary = "absdiffs absdiffu add addss addus avgs avgu haddu maxs maxu mins minu sads sadu"
    for lanes in (2, 4):
        yield from _each(f"__imf_v{{}}{lanes}", "abs absss neg negss", U32, U32)
        yield from _each(f"__imf_v{{}}{lanes}", f"{binary} sub subss subus", U32, U32, U32)
        for kind in ("cmp", "set"):
            yield from _each(f"__imf_v{kind}{{}}{lanes}", COMPARISONS, U32, U32, U32)
    for lanes, t in (("s32", "int"), ("u32", U32), ("s16x2", U32), ("u16x2", U32)):
        flags = ["bool *"] * (1 + lanes.endswith("x2"))
        yield from _each(f"__imf_vib{{}}_{lanes}", "max min", t, t, t, *flags)
        yield from _each(f"__imf_vi{{}}_{lanes}", "addmax addmin max3 min3", t, t, t, t)
        if lanes[0] == "s":
            yield from _each(f"__imf_vi{{}}_{lanes}_relu", "addmax addmin max3 min3", t, t, t, t)
            yield from _each(f"__imf_vi{{}}_{lanes}_relu", "max min", t, t, t)


def _cmath():
    unary = """acos asin atan cos sin tan acosh asinh atanh cosh sinh tanh exp exp2 expm1 log log10
        log1p log2 logb cbrt fabs sqrt erf erfc lgamma tgamma ceil floor nearbyint rint round
        trunc"""
    binary = "atan2 hypot pow fmod remainder copysign nextafter fdim fmax fmin"
    for t, pattern in (("float", "{}f"), ("double", "{}")):
        yield from _each(pattern, unary, t, t) + _each(pattern, binary, t, t, t)
        yield from _each(pattern, "fma", t, t, t, t) + _each(pattern, "ilogb", "int", t)
        yield from _each(pattern, "ldexp scalbn", t, t, "int")
        yield from _each(pattern, "scalbln", t, t, "long")
        yield from _each(pattern, "frexp", t, t, "int *") + _each(pattern, "modf", t, t, f"{t} *")
        yield from _each(pattern, "remquo", t, t, t, "int *")
        yield from _each(pattern, "lrint lround", "long", t)
        yield from _each(pattern, "llrint llround", I64, t)
        yield from _each(pattern, "nexttoward", t, t, "long double")


def _complex():
    unary = """cexp clog csqrt csin ccos ctan casin cacos catan csinh ccosh ctanh casinh cacosh
        catanh conj cproj"""
    for t, pattern, letter in (("float", "{}f", "s"), ("double", "{}", "d")):
        c = f"{t} _Complex"
        yield from _each(pattern, unary, c, c) + _each(pattern, "cpow", c, c, c)
        yield from _each(pattern, "cabs carg creal cimag", t, c)
        yield from _each(f"__{{}}{letter}c3", "mul div", c, t, t, t, t)


GROUPS = {
    "bf16": list(_bf16()),
    "imf reals": list(_imf_reals()),
    "imf conversions": list(_imf_conversions()),
    "imf integers": list(_imf_integers()),
    "imf packed": list(_imf_packed()),
    "cmath": list(_cmath()),
    "complex": list(_complex()),
}


def older_name(name):
    return f"__devicelib_{name[2:] if name.startswith('__imf_') else name}"


def names(group):
    return [each.name for each in GROUPS[group]]


@functools.cache
def loops(group, target="host"):
    return c_functions(GROUPS[group], target)


CRT_HEADER = """
    typedef __SIZE_TYPE__ size_t;
    typedef struct { int quot, rem; } div_t;
    typedef struct { long quot, rem; } ldiv_t;
    typedef struct { long long quot, rem; } lldiv_t;
    void *memcpy(void *, const void *, size_t), *memmove(void *, const void *, size_t);
    void *memset(void *, int, size_t);
    int memcmp(const void *, const void *, size_t);
    size_t strlen(const char *);
    char *strcpy(char *, const char *), *strncpy(char *, const char *, size_t);
    int strcmp(const char *, const char *), strncmp(const char *, const char *, size_t);
    int abs(int); long labs(long); long long llabs(long long);
    div_t div(int, int); ldiv_t ldiv(long, long); lldiv_t lldiv(long long, long long);
    int rand(void); void srand(unsigned);
"""
CRT_SOURCE = (
    CRT_HEADER
    + "".join(
        f"void call_{call.partition('(')[0]}(long *out, char *a, char *b, size_t n)"
        f" {{ *out = (long){call}; }}\n"
        for call in (
            *("memcpy(a, b, n)", "memmove(a, b, n)", "memset(a, (long)b, n)", "memcmp(a, b, n)"),
            *("strlen(a)", "strcpy(a, b)", "strncpy(a, b, n)", "strcmp(a, b)", "strncmp(a, b, n)"),
        )
    )
    + """
    void call_divide(long *out, long x, long y) {
      const long k = 1L << 32;
      div_t a = div(x, y); ldiv_t b = ldiv(x * k, y * k); lldiv_t c = lldiv(x * k, y * k);
      out[0] = a.quot; out[1] = a.rem; out[2] = abs(x);
      out[3] = b.quot; out[4] = b.rem; out[5] = labs(x * k);
      out[6] = c.quot; out[7] = c.rem; out[8] = llabs(x * k);
    }
    void call_draw(int *out, long count, long seed) {
      if (seed) srand(seed);
      for (long i = 0; i < count; i++) out[i] = rand();
    }"""
)
