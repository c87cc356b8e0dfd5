"""Starting, compiling, forking and exiting, each in a process of its own."""

import os
import platform
import textwrap

import numpy as np
import pytest

from physics_tasks.render import render
from physics_tasks.render.builtin import program
from physics_tasks.render.opengl import backends
from tests.jit.running import assert_builds_for_other_cpus
from tests.render.scenes import SCENES, Physics, psnr, run_python

START = """
import os, sys, threading
from physics_tasks.render import render
from tests.render.scenes import Physics
physics = Physics()

def draw(renderer=None):
    return render(physics, 20, 20, 0, renderer=renderer).tobytes()

def in_child(work):
    pid = os.fork()
    if not pid:
        try:
            print(work(), flush=True)
        except RuntimeError as error:
            print(error, flush=True)
        # OSMesa's own exit handler crashes in a child. multiprocessing skips those handlers.
        (os._exit if os.environ.get("MUJOCO_GL") == "osmesa" else sys.exit)(0)
    assert os.waitpid(pid, 0)[1] == 0
"""


def run(code, **environment):
    return run_python(START + textwrap.dedent(code), **environment)


@pytest.fixture(scope="module")
def picture():
    """Drawing it also fills the cache."""
    return render(Physics(), 20, 20, 0, renderer="builtin").tobytes().hex()


def test_a_later_process_draws_the_same_picture_with_no_compiling_and_no_opengl(picture):
    code = """
        assert "llvmlite" not in sys.modules
        print(draw().hex())
        assert "physics_tasks.render.builtin.tiles" not in sys.modules
        assert "OpenGL" not in sys.modules
        assert threading.active_count() == 1
    """
    done = run(code)
    assert (done.stdout.strip(), done.stderr) == (picture, "")


@pytest.mark.slow
def test_the_first_frame_says_why_it_is_slow(tmp_path, picture):
    done = run("print(draw().hex())", NUMBA_CACHE_DIR=str(tmp_path))
    assert "Compiling the built-in renderer" in done.stderr
    assert str(tmp_path) in done.stderr
    assert done.stdout.strip() == picture


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="it runs x86 code")
@pytest.mark.parametrize(("cpu", "features"), [("generic", ""), ("haswell", "+avx2,+fma")])
def test_the_code_for_other_cpus_draws_the_same_scenes(tmp_path, cpu, features):
    code = f"""
        import numpy as np
        from tests.render.scenes import SCENES
        pictures = [render(Physics(xml), 45, 62, 0) for xml in SCENES.values()]
        np.save({str(tmp_path / "pictures.npy")!r}, pictures)
    """
    run(code, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES=features, NUMBA_CACHE_DIR=str(tmp_path))
    for name, theirs in zip(SCENES, np.load(tmp_path / "pictures.npy"), strict=True):
        assert psnr(theirs, render(Physics(SCENES[name]), 45, 62, 0)) > 45, name


@pytest.mark.slow
def test_it_builds_for_cpus_that_this_machine_may_lack():
    assert_builds_for_other_cpus(program.trace, real_size=4)


@pytest.mark.slow
def test_the_builtin_renderer_works_after_a_fork_in_the_midst_of_drawing(picture):
    done = run("""
        import physics_tasks as pt
        from tests.render.scenes import model_xml
        batch = pt.Physics.from_xml_string(model_xml()).batched(4, num_threads=2)
        batch.render(20, 20, 0)
        stop = threading.Event()

        def keep_drawing():
            while not stop.is_set():
                draw()

        thread = threading.Thread(target=keep_drawing)
        thread.start()
        try:
            in_child(lambda: draw().hex())
            in_child(lambda: batch.render(20, 20, 0)[3].tobytes().hex())
        finally:
            stop.set()
    """)
    assert done.stdout.split() == [picture, picture]


@pytest.mark.slow
def test_it_works_after_a_fork_while_another_thread_sets_up_its_first_picture(picture):
    done = run("""
        import signal
        from physics_tasks.render import workspace
        poser, inside, forked = workspace.Poser, threading.Event(), threading.Event()

        def waiting(model):
            workspace.Poser = poser
            inside.set()
            forked.wait()
            return poser(model)

        workspace.Poser = waiting
        threading.Thread(target=draw).start()
        inside.wait()
        try:
            in_child(lambda: (signal.alarm(20), draw().hex())[1])
        finally:
            forked.set()
    """)
    assert done.stdout.split() == [picture]


@pytest.mark.slow
@pytest.mark.parametrize("chosen", [{}, {"MUJOCO_GL": "osmesa"}], ids=str)
def test_opengl_starts_on_any_thread_works_or_raises_after_a_fork_and_exits_quietly(chosen):
    code = """
        in_child(lambda: any(draw("opengl")))
        thread = threading.Thread(target=draw, args=["opengl"])
        thread.start()
        thread.join()
        first = draw("opengl")
        in_child(lambda: draw("opengl"))
        print(draw("opengl") == first)
    """
    done = run(code, **chosen)
    before, after, parent = done.stdout.splitlines()
    assert (before, parent, done.stderr) == ("True", "True", "")
    assert 'Use renderer="builtin"' in after


@pytest.mark.slow
def test_opengl_honours_the_choice_of_gpu():
    code = """
        try:
            draw("opengl")
        except RuntimeError as error:
            print(error)
    """
    assert "MUJOCO_EGL_DEVICE_ID" in run(code, MUJOCO_GL="egl", MUJOCO_EGL_DEVICE_ID="99").stdout


def test_glfw_with_no_display_raises_every_time():
    code = """
        for _ in range(2):
            try:
                draw("opengl")
            except RuntimeError as error:
                print(error)
    """
    done = run(code, MUJOCO_GL="glfw", DISPLAY="", WAYLAND_DISPLAY="")
    assert done.stdout.count("GLFW found no display") == 2


@pytest.fixture
def fresh_choice():
    backends.choose.cache_clear()
    yield
    backends.choose.cache_clear()


@pytest.mark.usefixtures("fresh_choice")
def test_with_no_back_end_the_error_lists_what_was_tried(monkeypatch):
    monkeypatch.setattr(backends, "_PROBE", "import os; exit('no ' + os.environ['MUJOCO_GL'])")
    with pytest.raises(RuntimeError, match=r'(?s)egl: no egl.*osmesa: no osmesa.*"builtin"'):
        render(Physics(), renderer="opengl")
    assert "MUJOCO_GL" not in os.environ


@pytest.mark.usefixtures("fresh_choice")
def test_a_back_end_that_fails_is_passed_over(monkeypatch):
    monkeypatch.setattr(backends, "_PROBE", "import os; exit(os.environ['MUJOCO_GL'] != 'osmesa')")
    backend, failures = backends.choose()
    assert (backend, len(failures)) == ("osmesa", 2)
