"""The renderer's use of the code cache, with a kernel that compiles at once."""

import concurrent.futures
import shutil
from pathlib import Path

import pytest

import physics_tasks
from tests.render.scenes import run_python

COMPILING = "Compiling the built-in renderer"
KERNEL = """
import os, numba
settings = lambda: (dict(os.environ), numba.config.CACHE_DIR, numba.config.CACHE_LOCATOR_CLASSES)
before = settings()
from physics_tasks.render.builtin.compilation import entry_point

@entry_point
def double(number):
    return 2 * number

assert double(21) == 42
assert settings() == before
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the kernel in a new process, and gives its log."""
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return lambda **variables: run_python(KERNEL, **variables).stderr


@pytest.mark.slow
def test_a_damaged_cache_is_compiled_afresh_and_mended(run, tmp_path):
    assert COMPILING in run()
    (file,) = tmp_path.glob("cache/physics_tasks/*")
    file.write_bytes(file.read_bytes()[:-100])
    assert f"{file} is damaged" in run()
    assert run() == ""


@pytest.mark.slow
@pytest.mark.parametrize("change", [{"NUMBA_CPU_NAME": "generic"}, {"NUMBA_OPT": "0"}], ids=str)
def test_code_for_another_cpu_or_setting_is_not_used(run, change):
    run(**change)
    assert "another CPU or version" in run()


@pytest.mark.slow
def test_processes_may_compile_at_the_same_time(run):
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        logs = list(pool.map(lambda _: run(), range(3)))
    assert COMPILING in "".join(logs)
    assert run() == ""


@pytest.mark.slow
def test_an_installation_is_never_written_to_and_an_edit_to_any_kernel_counts(run, tmp_path):
    package = tmp_path / "site" / "physics_tasks"
    unwanted = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(physics_tasks.__file__).parent, package, ignore=unwanted)
    files = set(package.rglob("*"))
    installed = {"PYTHONPATH": str(package.parent), "PYTHONDONTWRITEBYTECODE": "1"}
    run()
    assert run(**installed) == ""
    with (package / "render" / "builtin" / "maths.py").open("a") as source:
        source.write("# An edit.\n")
    draw = "from physics_tasks import suite; suite.load('pendulum', 'swingup').physics.render(8, 8)"
    assert "another CPU or version" in run(**installed)
    assert COMPILING in run_python(draw, **installed).stderr
    assert set(package.rglob("*")) == files


def test_with_numbas_compiler_off_the_error_says_so(run):
    with pytest.raises(AssertionError, match="unset NUMBA_DISABLE_JIT"):
        run(NUMBA_DISABLE_JIT="1")
