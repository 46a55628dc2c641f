"""Variables whose initialisers point at each other."""

import numpy as np
import pytest

from support import devices
from support.tools import ptxas

pytestmark = pytest.mark.usefixtures("built")

# Each variable, and the two to which it points.
SHAPES = {
    "itself": {"a": "aa"},
    "pair": {"a": "bb", "b": "aa"},
    "tangle": {"a": "bd", "b": "ca", "c": "bc", "d": "ea", "e": "dc"},
}


def source(shape, storage="", space="global"):
    return (
        f"typedef struct N {{ {space} struct N *left, *right; long name; }} N;\n"
        + "".join(f"{storage or 'extern'} {space} N {name}_;\n" for name in shape)
        + "".join(
            f"{storage} {space} N {name}_ = {{&{left}_, &{right}_, '{name}'}};\n"
            for name, (left, right) in shape.items()
        )
        + f"""kernel void walk(global char *path, int n) {{
          {space} N *at = &a_;
          for (int i = 0; i < n; i++) at = path[i] ? at->right : at->left, path[i] = at->name;
        }}"""
    )


@pytest.mark.parametrize("device", [*devices.hosts(8), *devices.simulated("sm_80", "gfx942")])
@pytest.mark.parametrize(
    ("storage", "space"), [("", "global"), ("static", "global"), ("", "constant")]
)
@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_a_kernel_follows_them(device, shape, storage, space, tmp_path):
    turns, at, want = [0, 0, 1, 0, 1, 1, 0, 1, 0, 1, 1, 1, 0, 0, 0, 1], "a", ""
    for turn in turns:
        want += (at := shape[at][turn])
    path, text = np.array(turns, np.int8), source(shape, storage, space)
    device.program(text)["walk"](1, 1, path, np.int32(len(turns)))
    assert path.tobytes().decode() == want
    if device.name == "sm_80":
        ptxas(device.gpu.compile(text, devices.OPTIONS), tmp_path)
