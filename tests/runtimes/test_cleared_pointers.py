"""Arrays of `local` and `private` pointers on `amdgcn`, which clang clears though null is not 0."""

import numpy as np
import pytest

import clcforge
from clcforge import clang
from support import random_initialisers
from support.checkouts import write
from support.random_initialisers import FORMS, LANGUAGES, UNTYPED, prelude
from support.tools import clcforge_command, need, run
from tools import simulator

pytestmark = pytest.mark.usefixtures("built")

CL2 = "-cl-std=CL2.0"


def results(source, options, given, opt=3):
    out = np.int32(given)
    code = clcforge.compile(source, "amdgcn", "gfx942", opt=opt, options=["-w", *options])
    simulator.load(code)["k"](1, 1, out)
    return out.tolist()


def by_clang(source, *options):
    command = [need("clang-22"), "--target=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-nogpulib", "-O2"]
    output = ["-S", "-emit-llvm", "-xcl", CL2, "-", "-o", "-"]
    return run(*command, *options, *output, input=source.encode()).encode()


@pytest.mark.parametrize("start", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (4, 8))])
@pytest.mark.parametrize("has_unions", [False, True])
@pytest.mark.parametrize(("language", "form"), [(e, form) for e in FORMS for form in FORMS[e]])
def test_random_initialisers_give_null_pointers_or_are_refused(language, form, has_unions, start):
    for seed in range(start, start + 4):
        source, count = random_initialisers.program(language, form, seed, has_unions)
        try:
            found = results(source, LANGUAGES[language][0], [1, *[0] * count])
        except clcforge.Error as refusal:
            assert (has_unions or form in UNTYPED) and "clears a union" in str(refusal), source
        else:
            assert all(found), source


@pytest.mark.parametrize(
    ("language", "body"),
    [
        ("c", "P all[*o + 1] = {}; *o = !all[1];"),
        ("hip", "long room[9]; new (room) Pair(); *o = !*(P *)room;"),
        ("hip", "Pair room; *o = (new (&room) Ints())->n[1];"),
    ],
)
def test_a_clearing_of_no_known_type_or_length_is_refused(language, body):
    types = "struct Pair { P p[2]; }; struct Ints { int n[2]; };"
    new = random_initialisers.NEW * (language == "hip")
    with pytest.raises(clcforge.Error, match=r"'k' of .* memory of no known type or length"):
        results(f"{prelude(language)}{types}{new} KERNEL {{ {body} }}", LANGUAGES[language][0], [1])


@pytest.mark.parametrize(
    "body",
    [
        "Pair two[2] = {{{at, at}}}; *o = !two[1].p[*o] && two[0].p[1] == at;",
        "Pair a = {{at, at}}, b = {{at}}; *o = !(*o ? &b : &a)->p[*o];",
        "Pair a = {{at, at}}, b = {{at}}; *o = !either(*o, &a, &b)->p[*o];",
    ],
)
def test_an_array_that_a_loop_a_choice_or_a_call_reaches(body):
    source = f"""{UNIONS} Pair *either(int n, Pair *a, Pair *b) {{ return n ? b : a; }}
      kernel void k(global int *o) {{ local int tile[2]; local int *at = tile; {body} }}"""
    assert results(source, [CL2], [1]) == [1]


UNIONS = """
typedef union { local int *p[4]; int n; } Shown;
typedef union { local int *p[2]; long n[4]; } Hidden;
typedef struct { int n; Hidden inner; } Outer;
typedef union { float x; uint bits; } Small;
typedef union { float x[8]; uint bits[8]; } Large;
typedef struct { local int *p[2]; } Pair;
"""
IS_SET = "__attribute__((noinline)) bool is_set(Hidden *u, int i) { return u->p[i]; }"


@pytest.mark.parametrize(
    ("before", "body", "culprit"),
    [
        ("global Shown u;", "*o = !u.p[*o];", "u"),
        ("global Hidden u;", "*o = !u.p[1];", "u"),
        ("global Hidden u;", "*o = !u.p[0];", "u"),
        ("global Outer outer;", "local int **all = outer.inner.p; *o = !all[*o];", "outer"),
        ("global Outer outer = {1};", "*o = is_set(&outer.inner, *o);", "outer"),
        ("", "Outer outer = {*o}; *o = is_set(&outer.inner, *o);", "k"),
    ],
)
def test_a_cleared_union_that_is_read_as_such_an_array_is_refused(before, body, culprit):
    source = (
        f"{UNIONS}{IS_SET * ('is_set' in body)}{before} kernel void k(global int *o) {{ {body} }}"
    )
    with pytest.raises(clcforge.Error, match=f"'{culprit}' of .* clears a union"):
        clcforge.compile(source, "amdgcn", options=[CL2])
    with pytest.raises(clcforge.Error, match=f"'{culprit}' of .* clears a union"):
        clcforge.link([by_clang(source, "-Xclang", "-disable-llvm-passes")])


@pytest.mark.parametrize("options", [[], ["-c"], ["-c", "--emit=ll"], ["-g0", "-O0"]])
@pytest.mark.parametrize(
    "body",
    [
        "Hidden u = {}; *o = !*(local int **)&u;",
        "*o = !*(local int **)&(Hidden){};",
        "union { local int *all[2]; struct { local int *a, *b; }; } u = {}; *o = !u.b;",
        "union größe { Pair pairs[1]; long n[4]; local int *first; } u = {}; *o = !u.first;",
        "Outer outer = {}; keep(&outer);",
    ],
)
def test_in_a_source_it_is_refused_however_it_is_read(body, options, tmp_path):
    text = f"{UNIONS} void keep(void *); kernel void k(global int *o) {{ {body} }}"
    source, output = write(tmp_path / "k.cl", text), tmp_path / "out"
    done = clcforge_command("cc", "--target=amdgcn", CL2, source, *options, "-o", output)
    assert done.returncode == 1 and f"'k' of {source} clears a union" in done.stderr
    assert not output.exists()


@pytest.mark.parametrize(
    "body",
    [
        "Large u = {0}; local int *two[2] = {0}; *o = !two[*o] && !u.bits[*o];",
        "Small u = {0}; Pair pair = {0}, *volatile at = &pair; *o = !at->p[*o] && !u.bits;",
        "local int *one = 0; *o = !one && !zero.bits;",
        "local int *one = 0, **volatile at = &one; *o = !*at && !zero.bits;",
        "local int t; union { long n; local int *p; } u = {0}; t = 1; u.p = &t; *o = *u.p;",
        "Hidden u; u.p[*o] = 0; Large other = {0}; *o = !u.p[*o] && !other.bits[*o];",
    ],
)
def test_other_cleared_unions_are_not(body):
    before = "global Small zero;" if "zero" in body else ""
    source = f"{UNIONS} {before} kernel void k(global int *o) {{ {body} }}"
    assert results(source, [CL2], [0]) == [1]


def test_a_clearing_that_clangs_optimiser_has_trimmed():
    source = """__attribute__((noinline)) int is_null(local int *private *p) { return !*p; }
      kernel void k(global int *o, local int *tile) {
        struct { int n; local int *p[64]; } s = {o[0]};
        s.p[63] = tile;
        *o = is_null(s.p + o[1]) && !is_null(s.p + 63); }"""
    text = by_clang(source)
    assert b"i8 0, i64 252," in text
    out = np.int32([0, 1])
    simulator.load(clcforge.link([text]))["k"](1, 1, out, clcforge.Local(4))
    assert out[0] == 1


MEMSETS = [
    *((each, "__builtin_memset(&s, 0, sizeof s)") for each in LANGUAGES),
    *((each, "__builtin_memset(s.p, 0, 8)") for each in LANGUAGES),
    *((each, "__builtin_bzero(&s, sizeof s)") for each in LANGUAGES),
    *((each, "::__builtin_memset(&s, 0, Sum<7, 9>::value)") for each in ("clcpp", "hip", "c++")),
    *((each, call) for each in ("c", "c++") for call in ("memset(&s, 0, 16)", "bzero(&s, 16)")),
]
DECLARED = """
#ifdef __cplusplus
template <int A, int B> struct Sum { enum { value = A + B }; };
#define FROM_C extern "C"
#else
#define FROM_C
#endif
FROM_C void *memset(void *, int, unsigned long);
FROM_C void bzero(void *, unsigned long);
"""


@pytest.mark.parametrize("opt", [pytest.param(0, marks=pytest.mark.slow), 3])
@pytest.mark.parametrize(("language", "call"), MEMSETS)
def test_a_memset_in_the_source_gives_zero_bytes(language, call, opt):
    source = f"""{prelude(language)}{DECLARED} KERNEL {{
      struct {{ P p[4]; }} s, cleared = {{}};
      s.p[1] = 0;
      {call};
      o[1] = !cleared.p[*o - 3], *o = ((Bytes)&s)[*o]; }}"""
    assert results(source, LANGUAGES[language][0], [5, 0], opt) == [0, 1]


@pytest.mark.parametrize("tag", ["u", "größe"])
@pytest.mark.parametrize("before", range(8))
def test_a_variables_union_is_seen_wherever_the_bitcode_has_its_name(tag, before):
    earlier = "".join(f"global struct s{n} {{ char c[{n + 1}]; }} v{n};" for n in range(before))
    source = f"{earlier} global union {tag} {{ local int *p[2]; long n[4]; }} hidden;"
    with pytest.raises(clcforge.Error, match=r"'hidden' of .* clears a union"):
        clcforge.compile(source, "amdgcn", options=[CL2, "-c"])


@pytest.mark.parametrize("read", ["(NEW)->p[1]", "*(P *)(void *)NEW", "((void)NEW, *(P *)room)"])
def test_a_template_that_only_new_names_is_refused(read):
    source = f"""{prelude("hip")}{random_initialisers.NEW}
      template <class T> struct Two {{ T p[2]; }};
      KERNEL {{ long room[9]; *o = !{read.replace("NEW", "new (room) Two<P>()")}; }}"""
    with pytest.raises(clcforge.Error, match=r"'k' of .* memory of no known type"):
        results(source, LANGUAGES["hip"][0], [1])


CPP_TYPES = """
struct Pair { P p[2]; };
struct Ints { int n[2]; };
struct Later { P p[9][2], q; };
template <class T> struct Two { T p[2]; };
template <class T> union Either { T p[2]; long n[9]; };
struct Dynamic { DEVICE virtual int f() { return 0; } };
struct Derived : Dynamic { P p[9]{}; };
DEVICE long shared_room[99];
DEVICE void keep(const void *);
"""


@pytest.mark.parametrize("language", ["hip", "c++"])
@pytest.mark.parametrize(
    "body",
    [
        "struct { long n[9]; } room; new (&room) Pair(); keep(&room);",
        "long one; new (&one) Pair(); *(long *)o = *(char *)&one;",
        "long one; new (&one) Two<P>(); __builtin_memcpy(o, &one, 8);",
        "long one; *o = __builtin_bit_cast(long, *new (&one) Two<P>());",
        "long one; DEVICE void take(Two<P>); take(*new (&one) Two<P>());",
        "long room[9]; keep(new (room) Either<P>{});",
        "keep(Either<P>().p);",
        "keep(Either<Pair>().p);",
        "keep(new (shared_room) Later{{}, (P)8});",
        "long room[9]; keep(new (room) Pair[3]{{{(P)8, (P)8}}});",
    ],
)
def test_it_is_refused_though_only_another_source_could_read_the_pointers(language, body):
    source = f"{prelude(language)}{random_initialisers.NEW}{CPP_TYPES} KERNEL {{ {body} }}"
    with pytest.raises(clcforge.Error, match=r"'k' of .* clears a union, or memory of no known"):
        clcforge.compile(source, "amdgcn", options=[*LANGUAGES[language][0], "-c"])


@pytest.mark.parametrize(
    "body",
    [
        "keep(new (shared_room) P[1][8][2]{{}});",
        "long room[99]; keep(new (room) P[1][8][2]{{}});",
        "P room[2]; keep(new (room) Ints());",
    ],
)
def test_so_is_an_array_that_no_record_holds(body):
    before = "struct Ints { int n[2]; }; DEVICE long shared_room[99]; DEVICE void keep(void *);"
    source = f"{prelude('hip')}{random_initialisers.NEW}{before} KERNEL {{ {body} }}"
    with pytest.raises(clcforge.Error, match=r"'k' of .* memory of no known type"):
        clcforge.compile(source, "amdgcn", options=[*LANGUAGES["hip"][0], "-c"])


@pytest.mark.parametrize(
    "body",
    [
        "Pair room; *o = !(new (&room) Ints{})->n[1];",
        "long room[9]; new (room) Later{{}, (P)8}; *o = !*(P *)room;",
        "Derived made; *o = !made.p[*o] && !made.f();",
        "Either<long> other = {}; *o = !other.p[*o];",
    ],
)
def test_members_that_new_or_a_constructor_clears_are_made_right(body):
    source = f"{prelude('hip')}{random_initialisers.NEW}{CPP_TYPES} KERNEL {{ {body} }}"
    assert results(source, LANGUAGES["hip"][0], [1]) == [1]


@pytest.mark.parametrize(
    "types",
    [
        "typedef union { local int *p[2]; long n[4]; } Early[2], U;",
        "typedef struct { local int *p[2]; } Early[2], In;typedef union { In a[1]; long n[4]; } U;",
        "typedef union { struct { private int *p[2]; } a[1]; long n[4]; } U;",
        "typedef struct { local int (*const p[2])[3]; } In;"
        "typedef union { volatile In a[1][1]; long n[4]; } U;",
    ],
)
def test_a_union_is_known_however_its_types_are_named(types):
    source = f"{types} void keep(void *); kernel void k() {{ U u = {{}}; keep(&u); }}"
    with pytest.raises(clcforge.Error, match=r"'k' of .* clears a union"):
        clcforge.compile(source, "amdgcn", options=[CL2, "-c"])


@pytest.mark.parametrize(
    ("body", "count"),
    [
        ("*o = 1;", 1),
        ("float sums[64] = {}; sums[*o] += 2; *o = sums[1];", 1),
        ("float sums[64] = {}; keep(sums);", 2),
        ("long room[9]; keep(new (room) Ints());", 2),
    ],
)
def test_a_source_with_no_such_array_is_compiled_at_most_twice(body, count, monkeypatch):
    runs = []
    for real in (clang.run, clang.printing):
        monkeypatch.setattr(clang, real.__name__, lambda *e, run=real: runs.append(e) or run(*e))
    before = "struct Ints { int n[2]; }; DEVICE void keep(void *);"
    source = f"{prelude('hip')}{random_initialisers.NEW}{before} KERNEL {{ {body} }}"
    clcforge.compile(source, "amdgcn", options=[*LANGUAGES["hip"][0], "-c"])
    assert len(runs) == count


def nested_unions(depth, members):
    levels = "".join(f"typedef union {{ U{n} {members}; }} U{n + 1};" for n in range(depth))
    body = f"U{depth} u = {{}}; *o = !((volatile int *)&u)[*o];"
    return f"typedef union {{ int n[99]; }} U0; {levels} kernel void k(global int *o) {{ {body} }}"


def test_unions_may_nest_500_deep():
    assert results(nested_unions(500, "a"), [CL2], [1]) == [1]


@pytest.mark.parametrize(("depth", "members"), [(1000, "a"), (40, "a, b")])
def test_a_list_of_members_past_its_limit_is_refused(depth, members):
    with pytest.raises(clcforge.Error, match=r"nest too much.* 128 MiB"):
        clcforge.compile(nested_unions(depth, members), "amdgcn", options=[CL2, "-c"])
