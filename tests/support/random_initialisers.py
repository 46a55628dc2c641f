"""Random initialisers that leave `local` and `private` pointers null, in each language.

Each pointer is read through a cast, so that only the initialiser shows its type to the linker.
"""

import itertools
import random

OPENCL = """typedef {space} int *P; typedef {any} char *Bytes;
#define DEVICE
#define KERNEL kernel void k(global int *o)
#define VARIABLE global
"""
OTHER = """typedef __attribute__((address_space({number}))) int *P; typedef char *Bytes;
#define VARIABLE DEVICE
"""
KERNEL_OF_C = "__attribute__((amdgpu_kernel)) void k(int *o)"
LANGUAGES = {
    "CL1.2": (["-cl-std=CL1.2"], OPENCL.replace("{any}", "private")),
    "CL2.0": (["-cl-std=CL2.0"], OPENCL.replace("{any}", "")),
    "clcpp": (["-xclcpp"], OPENCL.replace("{any}", "")),
    "c": (
        ["-xc"],
        OTHER + f"#define DEVICE\n#define KERNEL {KERNEL_OF_C}\n",
    ),
    "c++": (
        ["-xc++"],
        OTHER + f'#define DEVICE\n#define KERNEL extern "C" {KERNEL_OF_C}\n',
    ),
    "hip": (
        ["-xhip", "-nogpuinc"],
        OTHER + '#define DEVICE __device__\n#define KERNEL extern "C" __global__ void k(int *o)\n',
    ),
}
IS_NULL = "DEVICE __attribute__((noinline)) int is_null(Bytes at) { return !*(P *)at; }\n"
NEW = """DEVICE void *operator new(__SIZE_TYPE__, void *at) { return at; }
DEVICE void *operator new[](__SIZE_TYPE__, void *at) { return at; }\n"""
# Each has what stands before the kernel, and code after which `v` has the value of `INIT`.
C_FORMS = {
    "variable": ("", "T v = INIT;"),
    "literal": ("", "T v; T *at = &v; *at = (T)INIT;"),
    "result": ("DEVICE T made(int i, P t) { return (T)INIT; }", "T v = made(i, t);"),
    "argument": ("DEVICE T same(T given) { return given; }", "T v = same((T)INIT);"),
}
GLOBAL_FORMS = {"global": ("VARIABLE T v = INIT;", "")}
CPP_FORMS = {
    "temporary": ("", "T v = T INIT;"),
    "member": (
        "struct S { long n; T m; DEVICE S(int i, P t) : n(i), m INIT {} };",
        "S s(i, t); T &v = s.m;",
    ),
}
HIP_FORMS = {
    "new": (NEW, "long room[999]; T &v = *new (room) T INIT;"),
    "new in a variable": (NEW, "struct { long n[999]; } room; T &v = *new (&room) T INIT;"),
    "new in a global": (f"{NEW}DEVICE long room[999];", "T &v = *new (room) T INIT;"),
    "new of no value": (NEW, "long room[999]; T &v = *new (room) T(); EMPTY"),
    "new array": (NEW, "long room[999]; T &v = (new (room) T[i + 1]())[1]; EMPTY"),
    "new array with a list": (NEW, "long room[999]; T &v = *new (room) T[2]{INIT};"),
    "new array's rest": (NEW, "long room[999]; T &v = (new (room) T[3]{INIT})[2]; EMPTY"),
    "new of one's own": (
        "DEVICE void *operator new(__SIZE_TYPE__, long *at, int) { return at; }",
        "long room[999]; T &v = *new (room, 0) T INIT;",
    ),
    "base": (
        "struct F { long n; }; struct S : F, T { DEVICE S() : T() {} };",
        "S s; T &v = s; EMPTY",
    ),
}
FORMS = {
    "CL1.2": C_FORMS,
    "CL2.0": C_FORMS | GLOBAL_FORMS,
    "clcpp": C_FORMS | CPP_FORMS,
    "c": C_FORMS
    | GLOBAL_FORMS
    | {"run-time length": ("", "T all[i + 1] = {}; T v = all[1]; EMPTY")},
    "hip": C_FORMS | GLOBAL_FORMS | CPP_FORMS | HIP_FORMS,
}
# IR does not show what these clear.
UNTYPED = {*HIP_FORMS, "run-time length"}


def some_type(chosen, depth, has_unions):
    kind = chosen.choice(["P", "P", "int", "long", *["array", "array", "record"] * depth])
    if kind == "array":
        return kind, [some_type(chosen, depth - 1, has_unions)] * chosen.choice([1, 2, 2, 3, 5])
    return some_record(chosen, depth - 1, has_unions) if kind == "record" else (kind, [])


def some_record(chosen, depth, has_unions):
    kind = chosen.choice(["struct", *["union"] * has_unions])
    return kind, [some_type(chosen, depth, has_unions) for _ in range(chosen.randint(1, 3))]


def declared(type_, name):
    kind, parts = type_
    if kind == "array":
        return declared(parts[0], f"{name}[{len(parts)}]")
    members = "".join(f" {declared(each, f'm{n}')};" for n, each in enumerate(parts))
    return f"{kind} {{{members} }} {name}" if parts else f"{kind} {name}"


def paths(type_):
    kind, parts = type_
    return [f"[{n}]" if kind == "array" else f".m{n}" for n in range(len(parts))]


def left_out(type_, path):
    """Lists the pointers that C makes null in an object which has no initialiser of its own."""
    kind, parts = type_
    inside = list(zip(parts, paths(type_), strict=True))[: 1 if kind == "union" else None]
    return [path] * (kind == "P") + [
        n for each, step in inside for n in left_out(each, path + step)
    ]


def initialiser(chosen, type_, path, values):
    """Gives its text, and the pointers that it makes null."""
    kind, parts = type_
    if not parts:
        text = chosen.choice(values[kind == "P"])
        return text, [path] * (kind == "P" and text == "0")
    inside = [(each, path + step) for each, step in zip(parts, paths(type_), strict=True)]
    count = chosen.randint(0, len(parts))
    if kind == "union" and count:
        text, nulls = initialiser(chosen, *inside[count - 1], values)
        return f"{{.m{count - 1} = {text}}}", nulls
    if not count:
        return "{}", left_out(type_, path)
    texts, nulls = zip(*(initialiser(chosen, *e, values) for e in inside[:count]), strict=True)
    rest = (left_out(*each) for each in inside[count:])
    return f"{{{', '.join(texts)}}}", list(itertools.chain(*nulls, *rest))


def prelude(language, space="local"):
    return LANGUAGES[language][1].format(space=space, number={"local": 3, "private": 5}[space])


def program(language, form, seed, has_unions):
    """Gives a kernel that tests each null pointer, and their number."""
    chosen, (before, body) = random.Random(f"{language} {form} {seed}"), FORMS[language][form]
    is_constant = form == "global" or chosen.random() < 0.3
    values = (["0", "1"], ["0"]) if is_constant else (["0", "1", "i", "i"], ["0", "t", "t"])
    nulls = []
    while not nulls:
        type_ = some_record(chosen, 3, has_unions)
        type_ = ("struct", type_[1]) if form == "base" else type_
        text, nulls = initialiser(chosen, type_, "", values)
        nulls = left_out(type_, "") if "EMPTY" in body else nulls
    tests = "".join(
        f"o[{n}] = is_null((Bytes)&v + __builtin_offsetof(T, {path[1:]}));\n"
        for n, path in enumerate(nulls, 1)
    )
    top = prelude(language, chosen.choice(["local", "private"]))
    code = f"{before}\nKERNEL {{ int i = *o; P t = (P)(unsigned long)(8 * i); {body}\n{tests}}}"
    code = code.replace("INIT", text).replace("EMPTY", "")
    return f"{top}{IS_NULL}typedef {declared(type_, 'T')};\n{code}", len(nulls)
