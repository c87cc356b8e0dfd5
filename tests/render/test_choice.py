"""MUJOCO_GL chooses OpenGL only where that draws on a GPU."""

import subprocess

import pytest

from physics_tasks.render import choice, choose_renderer
from physics_tasks.render.opengl import backends, gpu
from physics_tasks.render.opengl.thread import WORKER

GPU = "print('NVIDIA H100 80GB HBM3/PCIe/SSE2')"


@pytest.fixture
def driver(monkeypatch):
    """Sets MUJOCO_GL=egl on a machine with a device file, and takes the code of its driver."""
    caches = (gpu._find, choice._announced)
    monkeypatch.setenv("MUJOCO_GL", "egl")
    monkeypatch.setattr(gpu, "_DEVICES", ("null",))
    for cache in caches:
        cache.cache_clear()
    yield lambda code: monkeypatch.setattr(backends, "_PROBE", code)
    for cache in caches:
        cache.cache_clear()


@pytest.mark.parametrize(
    ("code", "chosen", "words"),
    [
        (GPU, "opengl", "draws on a GPU (NVIDIA H100"),
        ("print('llvmpipe (LLVM 15.0.6, 256 bits)')", "builtin", "in software (llvmpipe"),
        ("exit('no display')", "builtin", "does not start (no display)"),
        ("import os; os.kill(os.getpid(), 9)", "builtin", "does not start (exit status -9)"),
    ],
)
def test_it_says_once_which_draws_and_how_to_choose_the_other(driver, caplog, code, chosen, words):
    driver(code)
    assert [choose_renderer(), choose_renderer()] == [chosen, chosen]
    (message,) = caplog.messages
    assert words in message
    assert f"Set PHYSICS_TASKS_RENDERER={'builtin' if chosen == 'opengl' else 'opengl'}" in message


def test_the_patch_leaves_a_gpu_to_dm_control_even_with_the_variable_unset(driver, monkeypatch):
    from physics_tasks.adapters.dm_patch import drawing

    driver(GPU)
    monkeypatch.delenv("MUJOCO_GL")
    monkeypatch.setattr(drawing.their_opengl, "BACKEND", "egl")
    assert drawing.uses_opengl()
    assert choose_renderer() == "builtin"


def test_a_driver_that_hangs_is_given_up(driver, monkeypatch, caplog):
    driver(f"import time; time.sleep(600); {GPU}")
    monkeypatch.setattr(gpu, "_SECONDS", 0.05)
    assert choose_renderer() == "builtin"
    assert "did not finish" in caplog.text


@pytest.mark.parametrize(("backend", "devices"), [("osmesa", ("null",)), ("egl", ("no-such*",))])
def test_nothing_is_tried_where_there_can_be_no_gpu(driver, monkeypatch, backend, devices):
    monkeypatch.setenv("MUJOCO_GL", backend)
    monkeypatch.setattr(gpu, "_DEVICES", devices)
    monkeypatch.delattr(subprocess, "run")
    assert choose_renderer() == "builtin"


def test_a_gpu_that_a_fork_has_put_out_of_reach_is_not_chosen(driver, monkeypatch):
    driver(GPU)
    assert choose_renderer() == "opengl"
    monkeypatch.setattr(WORKER, "was_forked_too_late", True)
    assert choose_renderer() == "builtin"


@pytest.mark.parametrize(
    ("argument", "ours", "mujoco_gl", "chosen"),
    [
        (None, "", "", "builtin"),
        (None, "", "disable", "builtin"),
        (None, "builtin", "egl", "builtin"),
        (None, "opengl", "osmesa", "opengl"),
        (None, "opengl", "", "opengl"),
        ("builtin", "opengl", "egl", "builtin"),
    ],
)
def test_the_argument_outranks_our_variable_which_outranks_mujocos(
    driver, monkeypatch, caplog, argument, ours, mujoco_gl, chosen
):
    driver(GPU)
    monkeypatch.setenv("PHYSICS_TASKS_RENDERER", ours)
    monkeypatch.setenv("MUJOCO_GL", mujoco_gl)
    assert choose_renderer(argument) == chosen
    assert not caplog.messages


@pytest.mark.slow
def test_the_real_mesa_is_known_for_software(driver, monkeypatch):
    monkeypatch.setenv("LIBGL_ALWAYS_SOFTWARE", "1")
    monkeypatch.delenv("PYOPENGL_PLATFORM", raising=False)
    works, name = backends.probe("osmesa", 60)
    if not works:
        pytest.skip("there is no OSMesa")
    driver(f"print({name!r})")
    assert choose_renderer() == "builtin"
    assert "llvmpipe" in name
