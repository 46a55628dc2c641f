"""SPIR-V for an OpenCL runtime."""

from clcforge.backends.steps import Steps

STEPS = Steps()
