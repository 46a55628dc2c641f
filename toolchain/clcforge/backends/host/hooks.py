"""The functions through which the host library reaches the runner.

    ptr  __clcforge_state()    the work-item's state; see `launch`
    void __clcforge_wait()     stop until the scheduler resumes this work-item
    void __clcforge_meet()     wait for the other lanes of the sub-group
    void __clcforge_leave()    end this work-item now
    __clcforge_libc_NAME       the C library's NAME

`inlining` brings each use of the first four into its kernel's work-item function, where
`work_items` replaces them.
"""

from clcforge.backends.host.launch import Field
from clcforge.ir import types, values
from clcforge.ir.builder import Builder
from clcforge.ir.function import Function, Variable
from clcforge.ir.module import Module

STATE = "__clcforge_state"
WAIT = "__clcforge_wait"
MEET = "__clcforge_meet"
LEAVE = "__clcforge_leave"
LIBC_PREFIX = "__clcforge_libc_"

_SIZES = (Field.GLOBAL_SIZE, Field.ENQUEUED_LOCAL_SIZE, Field.NUM_GROUPS, Field.LOCAL_SIZE)
_ONES = {Field.WORK_DIM, Field.MAX_SUB_GROUP_SIZE, *(at + n for at in _SIZES for n in range(3))}


def define_outside_kernels(module: Module) -> None:
    """An exported function runs as the only work-item of a launch."""
    for name in filter(module.__contains__, (STATE, WAIT, MEET, LEAVE)):
        hook = Function(name, module[name].signature.result, linkage="internal")
        builder = Builder.at_start(hook)
        if name == LEAVE:
            builder.call(types.VOID, "llvm.trap")
        builder.return_(_lone_state(module) if name == STATE else None)
        module.add(hook)
    names = (each.name for each in module.symbols() if each.name.startswith(LIBC_PREFIX))
    libc = {name: name.removeprefix(LIBC_PREFIX) for name in names}
    # The user's own `printf` or `free` must not take the C library's place.
    displaced = {name: module.fresh_name(name) for name in libc.values() if module.defines(name)}
    module.rename({**displaced, **libc})


def _lone_state(module: Module) -> values.Global:
    words = [values.integer(types.I64, word in _ONES) for word in range(Field.COUNT)]
    state = values.Aggregate(types.Array(types.I64, len(words)), words)
    variable = Variable(module.fresh_name("clcforge.lone"), state.type, state, linkage="internal")
    module.add(variable)
    return variable.address
