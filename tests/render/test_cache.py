"""The renderer's use of the code cache."""

import concurrent.futures
import shutil
from pathlib import Path

import pytest

import physics_tasks
from tests.render.scenes import run_python

COMPILING = "Compiling the built-in renderer"
DRAW = """
from physics_tasks.render import render
from tests.render.scenes import Physics
assert render(Physics(), 8, 8).any()
"""
pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Draws in a new process, and gives its log."""
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return lambda **variables: run_python(DRAW, **variables).stderr


def test_a_damaged_cache_is_compiled_afresh_and_mended(run, tmp_path):
    assert COMPILING in run()
    (file,) = tmp_path.glob("cache/physics_tasks/*")
    file.write_bytes(file.read_bytes()[:-100])
    assert f"{file} is damaged" in run()
    assert run() == ""


def test_code_for_another_cpu_is_not_used(run):
    run(NUMBA_CPU_NAME="generic")
    assert "another CPU or version" in run()


def test_processes_may_compile_at_the_same_time(run):
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        logs = list(pool.map(lambda _: run(), range(3)))
    assert COMPILING in "".join(logs)
    assert run() == ""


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
    assert "another CPU or version" in run(**installed)
    assert set(package.rglob("*")) == files
