"""Why a launch ends early."""

from collections.abc import Sequence

from clcforge import Error
from tools.simulator.printing import Message


class Stop(Error):
    """The code did what a GPU would not allow, or what the simulator does not know."""


class Trapped(Stop):
    """The kernel stopped itself, as a failed `assert` does."""

    def __init__(self, printed: Sequence[Message]) -> None:
        super().__init__("the kernel trapped")
        self.printed = list(printed)


class MissingTool(Exception):
    """It is no `Error`, so that a test which expects a refusal cannot take it for one."""
