"""What is rewritten for the SPIR-V writer computes what it did before.

The reference is the original instruction, through this CPU's back end.
"""

from functools import partial

import numpy as np
import pytest

from clcforge.backends.spirv import backend, foreign_types
from clcforge.ir.module import Module
from support.ir import machine_code, transformed
from tools.harness import Code

EDGES = [0, 1, 2, 2**31, 2**32 - 1, 2**63, 2**64 - 1, 2**64 - 2, 0x5555_5555_5555_5555]
FLOATS = [0.0, -0.0, 1.5, -1.5, 127.5, 255.9, -129, 2.0**31, -3e9, 1e30, np.inf, -np.inf, np.nan]


def check(type_, bodies, rows):
    """Each body computes the `i64` %r from %a and %b, which have this type."""
    lines = ["define void @f(ptr %in, ptr %out) {", "%second = getelementptr i8, ptr %in, i64 16"]
    lines += [f"%a = load {type_}, ptr %in, align 1", f"%b = load {type_}, ptr %second, align 1"]
    for number, body in enumerate(bodies):
        lines += body.replace("%t", f"%t{number}.").replace("%r", f"%r{number}").split(";")
        lines.append(f"%at{number} = getelementptr i64, ptr %out, i64 {number}")
        lines.append(f"store i64 %r{number}, ptr %at{number}")
    text = "\n".join([*lines, "ret void", "}"])
    rewritten = transformed(text, backend.legalise)
    body = rewritten.partition("}")[0].replace("@llvm.ctpop.i64", "")  # SPIR-V has that one
    assert "@llvm." not in body and "x i1> %t" not in "".join(
        line for line in rewritten.splitlines() if "bitcast" in line
    )
    assert not foreign_types.foreign_type(Module.parse(rewritten).function("f").used_types())
    before, after = (
        partial(Code(machine_code(each), ["f"]).call, "f") for each in (text, rewritten)
    )
    expected, found = np.zeros((2, len(bodies)), np.uint64)
    for row in rows:
        before(row, expected)
        after(row, found)
        assert [bodies[n] for n in np.flatnonzero(found != expected)] == [], row


def integer_rows():
    random = np.random.default_rng(1)
    return [
        *random.choice(np.array(EDGES, np.uint64), (300, 4)),
        *random.integers(0, 2**64, (100, 4), np.uint64),
    ]


def operations(t, bits):
    results = [f"{op} {t} %tx, %ty" for op in ("add", "sub", "mul", "and", "or", "xor")]
    amounts = sorted({0, 1, bits // 2, min(64, bits - 1), bits - 1})
    results += [f"{op} {t} %tx, {n}" for op in ("shl", "lshr", "ashr") for n in amounts]
    return [*results, f"add {t} %tx, -2"]


PREDICATES = ("eq", "ne", "ult", "uge", "slt", "sle", "sgt")


@pytest.mark.parametrize("bits", [2, 4, 24, 33, 48])
def test_narrow_odd_integers(bits):
    t = f"i{bits}"
    start = f"%tx = add {t} %a, %b; %ty = mul {t} %b, %b; %td = or {t} %ty, 1;"
    results = [*operations(t, bits), f"udiv {t} %tx, %td", f"urem {t} %tx, %td"]
    results += [f"call {t} @llvm.ctpop.{t}({t} %tx)", f"select i1 true, {t} %tx, {t} -1"]
    bodies = [
        f"{start} %tz = {result}; %r = {extend} {t} %tz to i64"
        for result in results
        for extend in ("zext", "sext")
    ]
    bodies += [f"{start} %tz = icmp {p} {t} %tx, %ty; %r = zext i1 %tz to i64" for p in PREDICATES]
    bodies.append(f"{start} %tz = sitofp {t} %tx to double; %r = bitcast double %tz to i64")
    bodies.append(f"{start} %tp = alloca i64; store i64 0, ptr %tp; store {t} %tx, ptr %tp;"
                  f" %tz = load {t}, ptr %tp; %r = zext {t} %tz to i64")  # fmt: skip
    rows = [row & np.uint64((1 << bits) - 1) for row in integer_rows()]
    check(t, bodies, rows)


@pytest.mark.parametrize("bits", [65, 96, 128])
def test_wide_integers(bits):
    t = f"i{bits}"
    start = f"%tu = sext i64 %a to {t}; %ty = zext i64 %b to {t}; %tx = mul {t} %tu, %ty;"
    bodies = [
        f"{start} %tz = {result}; %tw = lshr {t} %tz, {shift}; %r = trunc {t} %tw to i64"
        for result in operations(t, bits)
        for shift in (0, 64)
    ]
    bodies += [f"{start} %tz = icmp {p} {t} %tx, %tu; %r = zext i1 %tz to i64" for p in PREDICATES]
    check("i64", bodies, integer_rows())


def test_bitcasts_of_odd_vectors():
    bodies = [
        "%tc = icmp slt <4 x i16> %a, %b;"
        " %tz = bitcast <4 x i1> %tc to i4; %r = zext i4 %tz to i64",
        "%tv = bitcast <4 x i16> %a to <8 x i8>; %tc = trunc <8 x i8> %tv to <8 x i1>;"
        " %tz = bitcast <8 x i1> %tc to i8; %r = zext i8 %tz to i64",
        "%tw = bitcast <4 x i16> %a to i64; %tn = trunc i64 %tw to i4;"
        " %tc = bitcast i4 %tn to <4 x i1>; %tz = sext <4 x i1> %tc to <4 x i16>;"
        " %r = bitcast <4 x i16> %tz to i64",
        "%tv = shufflevector <4 x i16> %a, <4 x i16> %b, <3 x i32> <i32 0, i32 5, i32 2>;"
        " %tz = bitcast <3 x i16> %tv to i48; %r = sext i48 %tz to i64",
    ]
    check("<4 x i16>", bodies, integer_rows())


def test_integer_intrinsics():
    v = "<4 x i16>"
    whole = [f"{name}.v4i16({v} %a, {v} %b, {v} %b)" for name in ("fshl", "fshr")]
    whole += [f"{name}.v4i16({v} %a)" for name in ("bswap", "bitreverse")]
    bodies = [f"%tz = call {v} @llvm.{call}; %r = bitcast {v} %tz to i64" for call in whole]
    bodies += [
        f"%tz = call i16 @llvm.vector.reduce.{name}.v4i16({v} %a); %r = zext i16 %tz to i64"
        for name in ("or", "and", "xor", "add", "mul", "smin", "smax", "umin", "umax")
    ]
    check(v, bodies, integer_rows())


@pytest.mark.parametrize("bits", [8, 24, 64])
def test_overflow_and_choices(bits):
    t = f"i{bits}"
    bodies = [
        f"%tp = call {{{t}, i1}} @llvm.{sign}{name}.with.overflow.{t}({t} %a, {t} %b);"
        f" %tf = extractvalue {{{t}, i1}} %tp, 1; %r = zext i1 %tf to i64"
        for sign in "su"
        for name in ("add", "sub", "mul")
        if bits != 24  # a struct of such an integer is refused
    ]
    calls = [f"{name}.{t}({t} %a, {t} %b)" for name in ("smin", "smax", "umin", "umax")]
    calls += [f"{sign}cmp.{t}.{t}({t} %a, {t} %b)" for sign in "su"]
    widen = "bitcast" if bits == 64 else "zext"
    bodies += [
        f"%tz = call {t} @llvm.{call}; %r = {widen} {t} %tz to i64"
        for call in (*calls, f"abs.{t}({t} %a, i1 false)")
    ]
    edges = [n % 2**bits for n in (0, 1, 2, -1, -2, 2 ** (bits - 1), 2 ** (bits - 1) - 1)]
    edges += [2 ** (bits // 2), 2 ** (bits // 2 - 1), 2**bits - 2 ** (bits // 2)]
    check(t, bodies, [np.array([a, 0, b, 0], np.uint64) for a in edges for b in edges])


def test_floating_intrinsics():
    # Any NaN will do, so each becomes one number.
    as_bits = (
        "%tn = fcmp uno double %tz, 0.0; %tb = bitcast double %tz to i64;"
        " %r = select i1 %tn, i64 -1, i64 %tb"
    )
    bodies = [
        f"%tz = call double @llvm.{name}.f64(double %a, double %b); {as_bits}"
        for name in ("minimum", "maximum", "minimumnum", "maximumnum")
    ]
    bodies.append(f"%tz = call double @llvm.canonicalize.f64(double %a); {as_bits}")
    bodies += [
        f"%tz = call i{bits} @llvm.fpto{sign}i.sat.i{bits}.f64(double %a);"
        f" %r = {'bitcast' if bits == 64 else 'zext'} i{bits} %tz to i64"
        for sign in "su"
        for bits in (8, 32, 64)
    ]
    check("double", bodies, [np.array([a, 0, b, 0]) for a in FLOATS for b in FLOATS])
