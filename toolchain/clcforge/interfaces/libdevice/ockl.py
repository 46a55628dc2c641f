"""ROCm's kernel library, OCKL: what HIP, Triton and MLIR call for all that is not math.

Its `printf` exists only on amdgcn, in `libdevice/ockl/targets/amdgcn/`.
"""

from collections.abc import Iterator

from clcforge.catalog.types import BOOL, INT, SIZE_T, UINT, VOID, Pointer, Type
from clcforge.interfaces.libdevice.names import Shape, c_function
from clcforge.interfaces.model import Argument, Export

_LONG, _ULONG, _FLOAT, _HALF = map(Type, ("long", "ulong", "float", "half"))
_WORDS = (INT, UINT, _LONG, _ULONG)
_BY_DIMENSION = """
    global_id global_size global_offset local_id local_size enqueued_local_size group_id num_groups
"""


def _named(stem: str, type_: Type) -> str:
    """Makes a name such as `clz_u32`."""
    return f"{stem}_{'f' if type_.is_float else 'i' if type_.is_signed else 'u'}{type_.bits}"


def _pure(name: str, shape: Shape, callee: str, *arguments: Argument | int) -> Export:
    return c_function(f"__ockl_{name}", shape, callee, *arguments)


def _impure(name: str, shape: Shape, callee: str, *arguments: Argument | int) -> Export:
    return _pure(name, shape, callee, *arguments)._replace(pure=False)


def _work_item() -> Iterator[Export]:
    for name in _BY_DIMENSION.split():
        yield _impure(f"get_{name}", (SIZE_T, UINT), f"__clc_get_{name}")
    for name in ("global_linear_id", "local_linear_id"):
        yield _impure(f"get_{name}", (SIZE_T,), f"__clc_get_{name}")
    yield _impure("get_work_dim", (UINT,), "__clc_get_work_dim")
    yield _impure("lane_u32", (UINT,), "__clc_get_sub_group_local_id")


def _waves() -> Iterator[Export]:
    yield _impure("activelane_u32", (UINT,), "active_lane")
    for name in ("any", "all", "same"):
        yield _impure(f"wf{name}_i32", (BOOL, INT), f"wave_{name}")
    for t in (UINT, _ULONG):
        yield _impure(_named("wfbcast", t), (t, t, UINT), "wave_read")
    for name in ("add", "min", "max", "and", "or", "xor"):
        floats = (_HALF, _FLOAT, Type("double")) if name in ("add", "min", "max") else ()
        for t in (*_WORDS, *floats):
            yield _impure(_named(f"wfred_{name}", t), (t, t), f"reduce_{name}")
            yield _impure(_named(f"wfscan_{name}", t), (t, t, BOOL), f"scan_{name}")
    for name in ("add", "and", "or"):
        yield _impure(f"wgred_{name}_i32", (INT, INT), f"group_{name}")


def _memory() -> Iterator[Export]:
    anywhere = Pointer(VOID)
    yield _impure("is_local_addr", (BOOL, anywhere), "__clc_is_local")
    yield _impure("is_private_addr", (BOOL, anywhere), "is_private")
    for space in ("global", "local", "private"):
        yield _impure(f"to_{space}", (Pointer(VOID, space), anywhere), f"__clc_to_{space}")
    yield _impure("atomic_add_noret_f32", (VOID, Pointer(_FLOAT), _FLOAT), "add_to")


def _integers() -> Iterator[Export]:
    for t in (Type("uchar"), Type("ushort"), UINT, _ULONG):
        for name in ("clz", "ctz", *["popcount"] * (t.bits >= 32)):
            yield _pure(_named(name, t), (t, t), f"__clc_{name}")
    for t in _WORDS:
        for name in ("add_sat", "sub_sat", "mul_hi"):
            yield _pure(_named(name, t), (t, t, t), f"__clc_{name}")
    for t in (INT, UINT):
        yield _pure(_named("mul24", t), (t, t, t), "__clc_mul24")
        yield _pure(_named("bfe", t), (t, t, UINT, UINT), "__clc_amd_bfe")
    yield _pure("bfm_u32", (UINT, UINT, UINT), "__clc_amd_bfm")
    for name in ("bitalign", "bytealign", "lerp", "sad", "sadd", "sadhi", "sadw", "msad"):
        yield _pure(f"{name}_u32", (UINT, UINT, UINT, UINT), f"__clc_amd_{name}")
    for name in ("qsad", "mqsad"):
        yield _pure(f"{name}_u64", (_ULONG, _ULONG, UINT, _ULONG), f"__clc_amd_{name}")
    for t in (INT, UINT, _HALF, _FLOAT):
        for name in ("min3", "median3", "max3"):
            yield _pure(_named(name, t), (t, t, t, t), f"__clc_amd_{name}")
    for byte in range(4):
        yield _pure(f"unpack{byte}_f32", (_FLOAT, UINT), f"__clc_amd_unpack{byte}")


def _dot_products() -> Iterator[Export]:
    yield _pure("fdot2", (_FLOAT, Type("half", 2), Type("half", 2), _FLOAT, BOOL), "dot")
    for letter, u in (("s", ""), ("u", "u")):
        sum_ = Type(f"{u}int")
        for count, packed in ((2, Type(f"{u}short", 2)), (4, Type(f"{u}char", 4)), (8, sum_)):
            yield _pure(f"{letter}dot{count}", (sum_, packed, packed, sum_, BOOL), "dot")


CHAPTERS = {
    "dot_products": _dot_products,
    "integers": _integers,
    "memory": _memory,
    "waves": _waves,
    "work_item": _work_item,
}
