import os
import signal
import subprocess
import sys

import pytest
from hypothesis import settings

from support import tiers
from support.tools import ROOT, missing
from tools.simulator.errors import MissingTool

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


# A shell starts a background job with this ignored, and the tests' children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--no-build", action="store_true", help="test the libraries as they are")
    parser.addoption("--quick", action="store_true", help="run the quick tier")
    parser.addoption("--not-quick", action="store_true", help="leave out the quick tier")
    parser.addoption("--share", type=int, metavar="N", help="run only N of the selected tests")
    parser.addoption("--share-seed", default="", metavar="TEXT", help="what chooses the N tests")


def pytest_configure(config):
    if config.getoption("--quick"):
        if config.args_source == config.ArgsSource.ARGS:
            raise pytest.UsageError("--quick chooses its own files, so it takes no paths")
        config.args = [str(ROOT / name) for name in tiers.QUICK]


@pytest.hookimpl(trylast=True)  # A share is of what `-m` and `-k` have left.
def pytest_collection_modifyitems(config, items):
    kept = list(items)
    if not os.path.exists("/dev/nvidiactl"):
        kept = [item for item in kept if not item.get_closest_marker("nvidia_gpu")]
    if config.getoption("--not-quick"):
        quick = {ROOT / name for name in tiers.QUICK}
        kept = [item for item in kept if item.path not in quick]
    if (count := config.getoption("--share")) is not None:
        kept = tiers.share(kept, count, config.getoption("--share-seed"))
    config.hook.pytest_deselected(items=list(set(items) - set(kept)))
    items[:] = kept


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Any test that runs AMD's code needs the disassembler, however it reaches the simulator."""
    try:
        return (yield)
    except MissingTool as failure:
        missing(str(failure))


pytest_runtest_setup = pytest_runtest_call


@pytest.fixture(scope="session")
def built(request, tmp_path_factory):
    """Brings the checkout's libraries up to date, once for all of pytest-xdist's processes."""
    from filelock import FileLock

    if not request.config.getoption("--no-build"):
        run = os.environ.get("PYTEST_XDIST_TESTRUNUID", str(os.getpid()))
        done = tmp_path_factory.getbasetemp().parent / f"built-{run}"
        with FileLock(f"{done}.lock"):
            if not done.exists():
                command = [sys.executable, "-m", "SCons", "-Q", "target=all"]
                result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
                assert result.returncode == 0, result.stdout[-2000:] + result.stderr
                done.touch()
    return ROOT / "build"


@pytest.fixture(scope="session", autouse=True)
def _private_caches(tmp_path_factory):
    """PoCL and pyopencl would keep programs in the user's own cache, and use them again."""
    folder = tmp_path_factory.mktemp("pocl")
    os.environ |= {"POCL_CACHE_DIR": str(folder), "PYOPENCL_NO_CACHE": "1"}
