"""Random unions whose widest member has padding, and kernels that move all their bytes."""

import random
from typing import NamedTuple

SIZES = {"char": 1, "short": 2, "int": 4, "float": 4, "long": 8, "double": 8}
SIZES |= {"char3": 4, "short3": 8, "float2": 8, "float3": 16, "int3": 16}
# Each has what stands before the kernel, and code that gives `made` the value of `given`.
MOVES = {
    "assignment": ("", "made = given;"),
    "argument": ("KEPT void put(T *to, T from) { *to = from; }", "put(&made, given);"),
    "result": ("KEPT T get(T *from) { return *from; }", "made = get(&given);"),
    "both": (
        "KEPT T pick(int n, T a, T b) { if (n) return b; return a; }",
        "T other = given; clear(&other); made = pick(get_local_size(0), other, given);",
    ),
    "handed on": (
        "KEPT T same(T a) { return a; } KEPT T again(T a) { return same(same(a)); }",
        "made = again(given);",
    ),
    "local memory": (
        "",
        "local T shared; shared = given; barrier(CLK_LOCAL_MEM_FENCE); made = shared;",
    ),
    "kernel's argument": ("", "made = argument;"),
    "kernel's argument, changed": (
        "KEPT void keep(T *at) { if (!get_local_size(0)) clear(at); }",
        "keep(&argument); made = argument;",
    ),
}

# Here another module must replace `same`.
ACROSS = {
    "to another module": (
        "__attribute__((weak)) T same(T a) { clear(&a); return a; }",
        'made = same(given); constant char *format = "%d"; if (!*in) printf(format, *out);',
    ),
}


class Shape(NamedTuple):
    declaration: str  # with `@` in the place of the name
    size: int
    alignment: int
    unions: tuple = ()  # each one's path, offset and size


def rounded_up(size, alignment):
    return -(-size // alignment) * alignment


def struct(members):
    text, size, unions = "", 0, []
    for n, each in enumerate(members):
        start = rounded_up(size, each.alignment)
        text, size = f"{text} {each.declaration.replace('@', f'm{n}')};", start + each.size
        unions += [(f".m{n}{path}", start + at, length) for path, at, length in each.unions]
    alignment = max(each.alignment for each in members)
    return Shape(f"struct {{{text} }} @", rounded_up(size, alignment), alignment, tuple(unions))


def pair(of):
    unions = [
        (f"[{n}]{path}", n * of.size + at, size) for n in (0, 1) for path, at, size in of.unions
    ]
    return Shape(of.declaration.replace("@", "@[2]"), 2 * of.size, of.alignment, tuple(unions))


def plain(chosen, depth):
    kind = chosen.choice(["scalar"] * 3 + ["struct", "struct", "pair"] * bool(depth))
    if kind == "struct":
        return struct([plain(chosen, depth - 1) for _ in range(chosen.randint(1, 3))])
    if kind == "pair":
        return pair(plain(chosen, depth - 1))
    name = chosen.choice(list(SIZES))
    return Shape(f"{name} @", SIZES[name], SIZES[name])


def union(chosen):
    member = plain(chosen, 2) if chosen.random() < 0.3 else struct([plain(chosen, 1) for _ in "ab"])
    size = member.size + member.alignment * chosen.choice([0, 0, 1])
    text = f"union {{ {member.declaration.replace('@', 'wide')}; uchar bytes[{size}]; }} @"
    return Shape(text, size, member.alignment, ((".bytes", 0, size),))


def holder(chosen):
    kind = chosen.choice(["union", "union", "alone", "among others", "pair"])
    if kind == "union":
        return union(chosen)
    members = [pair(union(chosen)) if kind == "pair" else union(chosen)]
    members += [plain(chosen, 0), union(chosen)] * (kind == "among others")
    return struct(members)


def program(move, seed):
    """Gives a kernel `k(out, in, argument)`, the type's size, and the offsets that it copies."""
    chosen = random.Random(f"{move} {seed}")
    shape, (before, body) = holder(chosen), (MOVES | ACROSS)[move]

    def loops(statement):
        return "".join(
            f"for (int n = 0; n < {size}; n++) {statement.format(f'{path}[n]', f'{at} + n')};\n"
            for path, at, size in shape.unions
        )

    source = f"""#define KEPT {chosen.choice(["", "__attribute__((noinline))"])}
      typedef {shape.declaration.replace("@", "T")};
      void clear(T *at) {{ {loops("(*at){0} = 0")} }}
      {before}
      kernel void k(global uchar *out, global uchar *in, T argument) {{
        T given, made;
        {loops("given{0} = in[{1}]")} {body} {loops("out[{1}] = made{0}")} }}"""
    return source, shape.size, [at + n for _, at, size in shape.unions for n in range(size)]
