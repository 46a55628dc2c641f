"""Functions that need their work-item, in trees, chains and circles of calls."""

import functools

import numpy as np
import pytest

import clcforge
from support.linking import refusal, unlinked

pytestmark = pytest.mark.usefixtures("built")
each_level = pytest.mark.parametrize("options", [["-O0"], ["-O3"], ["-O3", "-g"]], ids=" ".join)

KERNEL = "kernel void k(global uint *p) { p[get_global_id(0)] = TOP(p[get_global_id(0)]); }"
KEPT = "__attribute__((noinline))"
WORD = 2**32


def calls(count, first, later, attribute=""):
    """`later` calls the function before it as `f`."""
    bodies = [first, *(later.format(f=f"f{n}", n=n) for n in range(count - 1))]
    functions = (f"{attribute} uint f{n}(uint x) {{ {body} }}\n" for n, body in enumerate(bodies))
    return "".join(functions) + KERNEL.replace("TOP", f"f{count - 1}")


def results(source, given, options=()):
    values = np.array(given, np.uint32)
    clcforge.Program(source, ["-cl-std=CL3.0", *options])["k"](len(values), 4, values)
    return values.tolist()


TREE = "return x & 1 ? {f}(x >> 1) : {f}(x * 3 + {n}) + 1;"
GIVEN = [0, 1, 2, 77, 1000, 123456789, WORD - 1, 2**31]


@each_level
@pytest.mark.parametrize("attribute", ["", KEPT, "static"])
def test_a_tree_with_a_trillion_paths(attribute, options):
    def f(n, x, item):
        if n == 0:
            return (x * x + item) % WORD
        below = functools.partial(f, n - 1, item=item)
        return below(x >> 1) if x & 1 else (below((x * 3 + n - 1) % WORD) + 1) % WORD

    source = calls(41, "return x * x + get_global_id(0);", TREE, attribute)
    assert results(source, GIVEN, options) == [f(40, x, item) for item, x in enumerate(GIVEN)]


@pytest.mark.parametrize(
    ("first", "last_step"),
    [
        ("return x + get_local_id(0);", lambda xs: [x + n % 4 for n, x in enumerate(xs)]),
        ("return work_group_broadcast(x, 1);", lambda xs: [xs[1]] * 4 + [xs[5]] * 4),
    ],
    ids=["an ID", "a barrier"],
)
def test_a_long_chain(first, last_step):
    source = calls(300, first, "return {f}(x * 3 + {n}) + 1;")
    inner = [functools.reduce(lambda x, n: x * 3 + n, reversed(range(299)), x) for x in GIVEN]
    assert results(source, GIVEN) == [(x + 299) % WORD for x in last_step(inner)]


@each_level
def test_recursion(options):
    source = """uint odd(uint n);
      uint even(uint n) { return n ? 2 * odd(n - 1) + 1 : get_global_id(0); }
      uint odd(uint n) { return n ? 3 * even(n - 1) : get_local_id(0); }"""

    def step(n, item, is_even):
        if n == 0:
            return item if is_even else item % 4
        below = step(n - 1, item, not is_even)
        return 2 * below + 1 if is_even else 3 * below

    expected = [step(n, n, True) for n in range(8)]
    assert results(source + KERNEL.replace("TOP", "even"), range(8), options) == expected


@each_level
def test_a_function_that_is_called_knows_each_memory(options):
    source = f"""{KEPT} uint where(int *p) {{
        return 100 * !!to_global(p) + 10 * !!to_local(p) + !!to_private(p); }}
      kernel void k(global uint *p) {{
        local int shared; int own; size_t i = get_global_id(0);
        p[i] = where(p[i] == 0 ? &own : p[i] == 1 ? (int *)&shared : (int *)p); }}"""
    assert results(source, [0, 1, 2, 0], options) == [1, 10, 100, 1]


@each_level
def test_an_assertion_fails_from_a_function_that_is_called(options):
    source = f"""void __assert_fail(const char *, const char *, uint, const char *);
      global char text[] = "x != 6";
      {KEPT} uint check(uint x) {{ if (x == 6) __assert_fail(text, text, 1, text); return x; }}
      {KEPT} uint outer(uint x) {{ return check(x) + 10; }}"""
    kernel = clcforge.Program(source + KERNEL.replace("TOP", "outer"), ["-cl-std=CL3.0", *options])
    values = np.arange(4, 8, dtype=np.uint32)
    with pytest.raises(clcforge.Error, match=r"work-item \(2, 0, 0\).*x != 6"):
        kernel["k"](4, 4, values)
    assert values.tolist()[:3] == [14, 15, 6]


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (
            "uint f(uint x) { barrier(CLK_LOCAL_MEM_FENCE); return x ? f(x - 1) * f(x / 2) : 1; }"
            + KERNEL.replace("TOP", "f"),
            "'f', used by kernel 'k', needs its work-item",
        ),
        (
            "#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable\n"
            "uint f(uint x) { return get_local_id(x); } uint g(uint x) { return x; }"
            + KERNEL.replace("TOP", "(*p ? &f : &g)"),
            "'f', used by kernel 'k', needs its work-item",
        ),
        (calls(30, "barrier(CLK_LOCAL_MEM_FENCE); return x;", TREE), "more than 200,000"),
    ],
    ids=["recursion that waits", "a pointer", "a tree that waits"],
)
def test_what_cannot_be_called_or_inlined_is_refused(source, said):
    bitcode = unlinked(source, "-cl-ext=+__cl_clang_function_pointers", target="host")
    assert said in str(refusal(bitcode, target="host"))


def test_many_early_returns():
    returns = "".join(f"if (i == n * {n} + 1) return;" for n in range(200))
    source = (
        f"kernel void k(global int *p, int n) {{ int i = get_global_id(0); {returns} p[i]++; }}"
    )
    out = np.zeros(700, np.int32)
    clcforge.Program(source)["k"](700, None, out, np.int32(3))
    assert out.tolist() == [int(i % 3 != 1 or i >= 600) for i in range(700)]


def test_a_kernel_too_long_for_one_block_or_one_loop():
    steps = "".join(f"x = (x ^ i) * {2 * n + 3} + (x >> 3);" for n in range(1200))
    source = f"uint f(uint x) {{ uint i = get_global_id(0); {steps} return x; }}"
    x, item = np.array(GIVEN, np.uint32), np.arange(len(GIVEN), dtype=np.uint32)
    for n in range(1200):
        x = (x ^ item) * np.uint32(2 * n + 3) + (x >> 3)
    assert results(f"static {source}" + KERNEL.replace("TOP", "f"), GIVEN) == x.tolist()
