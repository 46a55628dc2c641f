"""What `clcforge run` does to the command itself, and what it says."""

import signal
import subprocess
import sys

import pytest

import clcforge
from support import checkouts
from support.checkouts import write
from support.consumers import BITCODE, holds_our_sine, need_package, under_run
from support.tools import clcforge_command, need
from tools.consumers.triton_compiler import Kernel, compile_all

pytestmark = pytest.mark.usefixtures("built")


def python(*arguments, options=(), **variables):
    done = clcforge_command("run", *options, sys.executable, *arguments, env=variables)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(autouse=True)
def _own_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))


@pytest.mark.parametrize("separator", [[], ["--"]])
def test_words_streams_and_status_pass_through(separator):
    words = ["--help", "--version", "-v", "--", "--math", "a b", ""]
    script = 'cat; printf "%s|" "$@"; exit 7'
    done = clcforge_command("run", *separator, "sh", "-c", script, "sh", *words, input="in ")
    assert (done.returncode, done.stdout, done.stderr) == (7, f"in {'|'.join(words)}|", "")


def test_a_signal_reaches_the_command():
    script = "trap 'exit 9' TERM; echo ready; while :; do sleep 0.1; done"
    with subprocess.Popen([*under_run(), "sh", "-c", script], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
    assert process.returncode == 9


@pytest.mark.parametrize("name", ["INT", "PIPE", "XFSZ"])
def test_death_by_a_signal_is_the_commands_own(name, tmp_path):
    done = clcforge_command("run", "sh", "-c", f"ulimit -c 0; kill -{name} $$", cwd=tmp_path)
    assert done.returncode == -getattr(signal, f"SIG{name}")


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("", 2, "a command is needed"),
        ("-v --", 2, "a command is needed"),
        ("--math portible true", 2, "did you mean 'portable'?"),
        ("--mth portable true", 2, "--mth"),
        ("no-such-program", 127, "cannot run no-such-program: No such file"),
        ("/", 126, "cannot run /: Permission denied"),
    ],
)
def test_bad_commands_are_named(words, status, message):
    done = clcforge_command("run", *words.split())
    assert done.returncode == status and message in done.stderr and done.stdout == ""


def test_the_command_does_not_start_without_the_libraries(tmp_path):
    checkout = checkouts.small_copy(tmp_path / "checkout")
    write(checkout / "templates/factor.j2", "{% broken %}")
    environment = {"PYTHONPATH": str(checkout / "toolchain")}
    done = clcforge_command("run", "touch", tmp_path / "started", env=environment)
    assert done.returncode == 1 and "libraries failed" in done.stderr
    assert not (tmp_path / "started").exists()


def test_the_users_sitecustomize_and_path_keep_working(tmp_path):
    write(tmp_path / "ü a/sitecustomize.py", "print('theirs'); value = 3")
    write(tmp_path / "ü a/mine.py", "")
    script = "import mine, sitecustomize; print(sitecustomize.value)"
    done = python("-c", script, PYTHONPATH=str(tmp_path / "ü a"), PYTHONUNBUFFERED="")
    assert (done.stdout, done.stderr) == ("theirs\ntheirs\n3\n", "")  # clcforge is Python too


def test_an_inner_run_takes_the_place_of_the_outer():
    done = clcforge_command("run", "--math=portable", *under_run(), "env")
    assert "-portable-" not in done.stdout and "cuda-" in done.stdout
    (search,) = (line for line in done.stdout.splitlines() if line.startswith("PYTHONPATH="))
    assert search.count("run/site") == 1


def test_what_cannot_be_switched_is_named_once_and_still_imports(tmp_path):
    write(tmp_path / "cupy/__init__.py", "")
    write(tmp_path / "triton/__init__.py", "")  # as a release that we do not know
    child = "import cupy, triton; assert 'SourceFile' in repr(triton.__loader__)"
    script = f"import os, sys; {child}; os.execv(sys.executable, [sys.executable, '-c', {child!r}])"
    said = python("-c", script, PYTHONPATH=str(tmp_path)).stderr.splitlines()
    assert [line.split()[1] for line in said] == ["CuPy", "Triton"]
    assert all("keeps its own math" in line for line in said)


@pytest.mark.parametrize(
    ("flags", "is_named"), [("-I", True), ("-X dev -uE", True), ("-u", False), ("-WignorE", False)]
)
def test_a_python_that_loads_no_hooks_is_named(flags, is_named):
    said = python(*flags.split(), "-c", "pass", "-I").stderr
    assert ("cannot be switched" in said) == is_named


def test_verbose_says_who_took_our_math():
    need_package("triton")
    script = """from triton.compiler import make_backend
from triton.backends.compiler import GPUTarget
for _ in range(2): make_backend(GPUTarget("hip", "gfx942", 64)).parse_options({})"""
    said = python("-c", script, options=["-v"]).stderr.splitlines()
    library = clcforge.path("rocm", over="none") / BITCODE / "ocml.bc"
    assert [line for line in said if "took" in line] == [f"clcforge: Triton for AMD took {library}"]


def test_a_package_and_a_cache_may_be_anywhere(built, tmp_path, monkeypatch):
    """These variables are lists of words, and cannot hold such a path."""
    need_package("triton")
    package = checkouts.as_installed(checkouts.copy(tmp_path / "a ü,b"))
    (package / "clcforge/built").symlink_to(built)
    monkeypatch.setenv("PYTHONPATH", str(package))
    monkeypatch.setenv("CLCFORGE_CACHE", str(tmp_path / "c ü,d"))
    source = write(tmp_path / "k.cu", "__global__ void k(float *x) { *x = sinf(*x); }")
    done = subprocess.run(
        [*under_run("-v"), need("nvcc"), "-ptx", source], capture_output=True, cwd=tmp_path
    )
    assert b"nvcc takes" in done.stderr and holds_our_sine((tmp_path / "k.ptx").read_text())
    sine = Kernel("sine", {"p": "*fp32"}, "  tl.store(p, libdevice.sin(tl.load(p)))")
    made = compile_all([sine], "sm_90", None, python=[*under_run(), sys.executable])
    assert holds_our_sine(made["sine"].listing)


@pytest.mark.parametrize(
    "command", ["run", "path", "cc", "link", "legalize", "build", "install", "info"]
)
def test_each_command_has_its_own_help(command):
    done = clcforge_command(command, "--help")
    assert done.returncode == 0 and done.stdout.startswith(f"usage: clcforge {command} ")
    assert f"\n  {command} " in clcforge_command("--help").stdout
