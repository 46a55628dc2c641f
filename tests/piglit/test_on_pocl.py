"""Piglit's program tests, from our SPIR-V: a fixed sample, and under `slow` all the others."""

import functools

import numpy as np
import pytest

import clcforge
from support import pocl
from support.piglit import every_file, installed
from tools.piglit import reader, runner


def build(options, file):
    code = clcforge.compile(file.source, "spirv64", options=[*file.options, *options])

    def launch(case):
        name, memory = case.settings["kernel_name"], runner.initial_memory(case)
        null = {each.position for each in case.arguments("arg_in") if each.is_null}
        buffers = {
            int(text.split()[0]) for _, text in case.argument_lines if text.split()[1] == "buffer"
        }
        given = (*case.arguments("arg_out"), *case.arguments("arg_in"))
        handles = {each.position: each for each in given if each.settings}
        values = []
        for position, data in sorted(memory.items()):
            if position in handles:
                values.append(handles[position].handle(data))
            elif position in null:
                parameter = clcforge.Program(file.source, file.options)[name].parameters[position]
                values.append(clcforge.Local(data.size) if parameter.space == "local" else None)
            elif position in buffers:
                memory[position] = np.pad(data, (0, runner.SPARE_BYTES))
                values.append(memory[position])
            else:
                values.append(data.tobytes())
        sizes = case.sizes("global_size"), case.local_size
        try:
            pocl.launch(code, name, *sizes, *values, offset=case.sizes("global_offset"))
        except RuntimeError as failure:
            raise clcforge.Error(str(failure)) from None
        return memory

    return launch


@pytest.mark.parametrize("options", [[], ["--link-builtins"]], ids=["own", "linked"])
@pytest.mark.parametrize("name", every_file(step=160, runnable=True))
def test_passes(built, name, options):
    if "cl_khr_fp16" in (installed() / name).read_text():
        pytest.skip("PoCL has no half")
    results = runner.run_file(installed() / name, functools.partial(build, options))
    assert results and not [each for each in results if each.status == runner.FAILED]


@pytest.mark.parametrize("options", [[], ["--link-builtins"]], ids=["own", "linked"])
@pytest.mark.parametrize("name", every_file(step=53, runnable=True))
def test_kernels_become_valid_spirv(built, name, options):
    file = reader.read(installed() / name)
    code = clcforge.compile(file.source, "spirv64", options=[*file.options, *options])
    pocl.validate(code, None if "-cl-std=CL2.0" in file.options else "opencl1.2")
