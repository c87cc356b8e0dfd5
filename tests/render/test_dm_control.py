"""Both renderers against dm_control's pictures. It needs MUJOCO_GL set before it is imported."""

import json
from pathlib import Path

import pytest

from tests.render.scenes import run_python

pytestmark = pytest.mark.slow
BENCHMARKS = str(Path(__file__).parents[2] / "benchmarks")


def test_every_domain_looks_like_dm_controls():
    code = """
        import json
        from render_fidelity import ALL_TASKS, compare
        tasks = {*dict(reversed(ALL_TASKS)).items(), ("quadruped", "escape")}
        print(json.dumps({" ".join(task): compare(*task, frames=1).tolist() for task in tasks}))
    """
    scores = json.loads(run_python(code, MUJOCO_GL="egl", PYTHONPATH=BENCHMARKS).stdout)
    assert len(scores) == 20
    for task, (psnr, segmentation, depth) in scores.items():
        assert psnr > 32, task
        assert min(segmentation, depth) > 0.995, task


def test_opengl_gives_dm_controls_pixels_and_the_camera_its_matrix():
    code = """
        import numpy as np
        from dm_control import mujoco, suite
        from physics_tasks import render
        env = suite.load("walker", "walk", {"random": 0})
        env.reset()
        env.step(np.ones(6))
        text = {"overlays": [mujoco.TextOverlay("a", "b")]}
        flags = {"render_flag_overrides": {"wireframe": True}}
        for kind in ({}, {"depth": True}, {"segmentation": True}, text, flags, {"camera_id": -1}):
            view = {"height": 60, "width": 80, "camera_id": 0} | kind
            theirs = env.physics.render(**view)
            np.testing.assert_array_equal(render.render(env.physics, **view), theirs, strict=True)
        ours, theirs = (each.Camera(env.physics, 60, 80, 0).matrix for each in (render, mujoco))
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-4)
    """
    run_python(code, MUJOCO_GL="egl", PHYSICS_TASKS_RENDERER="opengl")
