"""Whole programs under `physics-tasks exec` and `patch_dm_control`, each in its own process."""

import importlib.util
import json
import os
import re
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import physics_tasks as pt
from physics_tasks.adapters.dm_patch import children
from physics_tasks.cli.main import main

ROOT = str(Path(pt.__file__).parents[1])
EXEC = ("-m", "physics_tasks", "exec")
IS_PATCHED = """
def is_patched():
    from dm_control import mujoco
    return "physics_tasks" in mujoco.Physics.render.__globals__["__name__"]
"""


@pytest.fixture
def python(tmp_path):
    """Writes `program.py`, and runs Python with the given words in its folder."""

    def run(code, *words, status=0, path=(), **variables):
        (tmp_path / "program.py").write_text(IS_PATCHED + textwrap.dedent(code))
        variables["PYTHONPATH"] = os.pathsep.join([*map(str, path), ROOT])
        environment = {k: v for k, v in os.environ.items() if k != "PYOPENGL_PLATFORM"} | variables
        done = subprocess.run(
            [sys.executable, *words],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


def test_exec_needs_a_program(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["exec"])
    assert "name a file, or a module after -m" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("program", [("program.py",), ("-m", "program")], ids=" ".join)
def test_a_program_starts_and_ends_as_it_does_alone(python, tmp_path, program):
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "sitecustomize.py").write_text("mine = 'ran'")
    code = """
        import json, os, sys, sitecustomize
        early = {"numpy", "mujoco", "physics_tasks"} & sys.modules.keys()
        del os.environ["PYTHONPATH"]
        seen = sys.argv, __name__, __file__, sys.path, sitecustomize.mine, dict(os.environ)
        print(json.dumps([*seen, list(early)]))
        sys.exit(7)
    """
    words, options = (*program, "--help", "--json", "-m", "a b"), {"path": [tmp_path / "own"]}
    alone, under = (
        python(code, *start, *words, status=7, MUJOCO_GL="egl", **options) for start in ((), EXEC)
    )
    assert (json.loads(under.stdout), under.stderr) == (json.loads(alone.stdout), "")


@pytest.mark.slow
def test_ctrl_c_ends_it_as_it_would_alone(python):
    code = "import signal; signal.raise_signal(signal.SIGINT)"
    done = python(code, *EXEC, "program.py", status=-signal.SIGINT)
    assert done.stderr.endswith("KeyboardInterrupt\n")


@pytest.mark.slow
def test_it_reaches_every_kind_of_child_and_so_does_undoing(python):
    code = """
        import multiprocessing, subprocess, sys

        def ask_children():
            for method in ("fork", "spawn", "forkserver"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(pool.apply(is_patched), flush=True)
            subprocess.run([sys.executable, "-c", "import program; print(program.is_patched())"])

        if __name__ == "__main__":
            import physics_tasks as pt
            patch = pt.patch_dm_control()
            assert "dm_control" not in sys.modules
            ask_children()
            assert is_patched()
            patch.undo()
            ask_children()
    """
    answers = python(code, "program.py", MUJOCO_GL="off").stdout.split()
    assert answers == ["True"] * 4 + ["False"] * 4


@pytest.mark.slow
def test_a_python_without_our_package_runs_unpatched_and_says_so(python, tmp_path):
    for package in ("physics_tasks", "dm_control", "dm_control/mujoco"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").touch()
    startup = children.environment({})["PYTHONPATH"]
    done = python("import dm_control.mujoco", "program.py", path=[startup])
    assert "dm_control is not patched" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("dm_control-9.1.dist-info/METADATA", "Name: dm_control\nVersion: 9.1", "9.1 is installed"),
        ("dm_control/__init__.py", "", "a copy of unknown version"),
    ],
)
def test_exec_refuses_an_untested_dm_control(python, tmp_path, file, text, words):
    (tmp_path / file).parent.mkdir()
    (tmp_path / file).write_text(text)
    done = python("print('ran')", *EXEC, "program.py", status=1)
    assert (done.stdout, len(done.stderr.splitlines())) == ("", 1)
    assert words in done.stderr


@pytest.mark.slow
def test_a_pixel_program_runs_with_no_opengl_and_its_memory_stays_flat(python, tmp_path):
    for library in ("EGL", "GL", "OpenGL", "GLX", "OSMesa"):  # The loader meets these first.
        for ending in ("", ".0", ".1", ".8"):
            (tmp_path / f"lib{library}.so{ending}").touch()
    code = """
        import os
        os.environ["MUJOCO_GL"] = "egl"
        import psutil
        from dm_control import manipulation, mujoco, suite
        suite.load("quadruped", "escape").reset()  # It uploads its terrain.
        env, sizes = manipulation.load("reach_duplo_vision", seed=0), []
        for _ in range(30):
            assert env.reset().observation["front_close"].std() > 10
            sizes.append(psutil.Process().memory_info().rss)
        assert sizes[-1] - sizes[9] < 10e6, sizes
        try:
            env.physics.render(overlays=[mujoco.TextOverlay("a")])
        except RuntimeError as error:
            print(error)
    """
    hidden = {"LD_LIBRARY_PATH": str(tmp_path)}
    assert "EGL" in python(code, "program.py", status=1, **hidden).stderr
    done = python(code, *EXEC, "program.py", **hidden)
    assert re.search("cannot draw text overlays.*could not be started", done.stdout)
    assert done.stderr.count("draws with the built-in renderer") == 1


@pytest.mark.slow
def test_with_no_display_what_needs_glfw_raises_every_time(python):
    code = """
        from dm_control import mujoco, suite
        physics = suite.load("pendulum", "swingup").physics
        for _ in range(2):
            try:
                physics.render(overlays=[mujoco.TextOverlay("a", "b")])
            except RuntimeError as error:
                print(error)
    """
    done = python(code, *EXEC, "program.py", DISPLAY="", WAYLAND_DISPLAY="")
    assert done.stdout.count("GLFW found no display") == 2


@pytest.mark.slow
def test_pictures_are_like_opengls_and_opengl_draws_what_only_it_can(python):
    code = """
        import os
        import physics_tasks as pt
        patch = pt.patch_dm_control()
        os.environ["MUJOCO_GL"] = "egl"
        os.environ["LIBGL_ALWAYS_SOFTWARE"] = "1"
        import numpy as np
        from dm_control import _render, mujoco, suite
        from physics_tasks.render.opengl import gpu
        from tests.render.scenes import psnr
        gpu._DEVICES = ()

        def pictures():
            physics, calls = suite.load("walker", "walk").physics, []
            physics.render(60, 80, 0)
            physics.model.tex_height[0] = 800  # As Distracting Control shows a video.
            physics.model.tex_data[: 800 * 800 * 3] = np.arange(800 * 800 * 3) // 9600
            with physics.contexts.gl.make_current() as context:
                pointers = physics.model.ptr, physics.contexts.mujoco.ptr
                context.call(mujoco.mjr_uploadTexture, *pointers, 0)
            physics.data.cam_xpos[0] += 0.3
            physics.data.cam_xmat[0] = [0.8, 0, 0.6, 0.6, 0, -0.8, 0, 1, 0]
            text = {"overlays": [mujoco.TextOverlay("a", "b")]}
            text["scene_callback"] = lambda *_: calls.append(1)
            kinds = ({}, text, {"render_flag_overrides": {"wireframe": True}})
            drawn = np.array([physics.render(60, 80, 0, **kind) for kind in kinds])
            assert calls == [1]
            return drawn

        ours = pictures()
        gpu.find = lambda backend: gpu.Finding(True, "draws on a GPU")
        on_gpu = pictures()
        patch.undo()
        theirs = pictures()
        assert _render.BACKEND == "egl"
        assert 32 < psnr(ours[0], theirs[0]) < 80
        assert (ours[1:] == theirs[1:]).all() and (on_gpu == theirs).all()
    """
    python(code, "program.py")


@pytest.mark.slow
def test_dm_controls_own_tests_pass(python, tmp_path):
    folder = Path(importlib.util.find_spec("dm_control").origin).parent
    names = "mujoco/engine mujoco/index mjcf/physics utils/rewards suite/wrappers/pixels"
    names += (
        " suite/wrappers/mujoco_profiling composer/environment composer/observation/observable/mjcf"
    )
    files = [str(folder / f"{name}_test.py") for name in names.split()]
    (tmp_path / "pytest.ini").touch()
    # Unseeded, their test of tolerance fails one run in fifty, with or without the patch.
    code = """
        import sys, types, numpy, pytest
        seeding = types.ModuleType("seeding")
        seeding.pytest_runtest_setup = lambda: numpy.random.seed(0)
        status = pytest.main(plugins=[seeding])
        assert is_patched()
        sys.exit(status)
    """
    words = ("program.py", "-q", "-c", "pytest.ini", "-p", "no:cacheprovider", *files)
    done = python(code, *EXEC, *words, MUJOCO_GL="egl", PYTEST_ADDOPTS="")
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > 300
