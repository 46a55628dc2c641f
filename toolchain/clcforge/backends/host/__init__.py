"""The CPU: SPIR input, lowered to an object whose kernels `clcforge.Program` launches."""

from clcforge.backends.steps import Steps

STEPS = Steps()
