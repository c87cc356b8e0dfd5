"""The package works when installed, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def sources(folder):
    suffixes = (".py", ".xml", ".mako", ".typed")
    walk = os.walk(folder, followlinks=True)
    files = (Path(parent, name) for parent, _, names in walk for name in names)
    return {path.relative_to(folder) for path in files if path.suffix in suffixes}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_main_job_runs_from_an_installation(source, tmp_path):
    clone, site = tmp_path / "clone", tmp_path / "site"
    unwanted = shutil.ignore_patterns(".*", "build", "dist", "__pycache__", "*.egg-info")
    shutil.copytree(ROOT, clone, symlinks=True, ignore=unwanted)
    if source == "wheel":  # By way of the sdist, and without the links, as on Windows.
        for link in ("suite", "xml"):
            (clone / "physics_tasks" / link).unlink()
        run(sys.executable, "-m", "build", clone)
        (wanted,) = clone.glob("dist/*.whl")
    else:
        git = ("git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
        run(*git, "init"), run(*git, "add", "."), run(*git, "commit", "-m", "test")
        wanted = f"git+{clone.as_uri()}"
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-compile",
        "--target",
        site,
        wanted,
    )
    assert sources(site / "physics_tasks") == sources(ROOT / "physics_tasks")

    env = os.environ | {"PYTHONPATH": str(site)}
    where = run(sys.executable, "-c", "from physics_tasks import suite; print(suite)", env=env)
    assert str(site) in where
    task = ("walker", "walk", "--envs", 256) if source == "wheel" else ("ant", "hill", "--envs", 2)
    result = json.loads(run(site / "bin" / "physics-tasks", "run", *task, "--json", env=env))
    assert len(result["returns"]) == task[-1]
    assert source == "git" or set(result["lengths"]) == {1000}
