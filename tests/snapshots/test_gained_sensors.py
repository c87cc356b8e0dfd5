"""Scenes have gained sensors since format 1, whose files must still fit them."""

from pathlib import Path

import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks.compose import Scene
from tests.stored import recipes

STORED = Path(recipes.__file__).parent


@pytest.fixture
def env(monkeypatch):
    compile_scene = Scene.compile

    def with_more_sensors(scene):
        scene.contact_force("ball")
        return compile_scene(scene)

    monkeypatch.setattr(Scene, "compile", with_more_sensors)
    return recipes.composed_task(seed=1)


@pytest.mark.parametrize("batched", [False, True])
def test_a_file_of_format_1_has_the_future_that_it_had(env, batched):
    snapshot = pt.Snapshot.load(STORED / "version_1/composed_task.snapshot")
    if batched:
        (envs := pt.batch(env, 2)).restore(snapshot)
        snapshot = envs.snapshot().row(1)
    env.restore(snapshot)
    with np.load(STORED / "version_1/composed_task.npz") as expected:
        for key, value in recipes.play(env, recipes.STEPS_AFTER).items():
            np.testing.assert_allclose(value, expected[key], 1e-9, 1e-9, err_msg=key)


def test_a_later_file_must_have_every_sensor(env):
    with pytest.raises(ValueError, match="nsensordata"):
        env.restore(pt.Snapshot.load(STORED / "version_3/composed_task.snapshot"))


def test_any_other_difference_is_still_refused(env):
    snapshot = pt.Snapshot.load(STORED / "version_1/composed_task.snapshot")
    snapshot.identity["checksums"]["body_mass"] += 1
    with pytest.raises(ValueError, match="body_mass"):
        env.restore(snapshot)
