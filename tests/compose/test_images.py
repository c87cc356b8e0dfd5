"""A task's cameras draw once a step, and only in the rows that it is working on."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import physics_tasks as pt
from physics_tasks import compose, render
from physics_tasks.compose import arenas, initializers, props, terms

VIEW = (12, 16, "eye")


def make(backend="mujoco"):
    scene = compose.Scene(arenas.floor(size=2))
    scene.attach("cube", props.box([0.2] * 3), position=(0, 0, 0.5))
    scene.add_camera("eye", (0, -2, 1), look_at=(0, 0, 0.3))
    task = compose.ComposedTask(
        observations=terms.images("eye", *VIEW[:2]),
        reward=terms.height("cube"),
        initializers=[initializers.place("cube", (-0.5, -0.5, 0.5), (0.5, 0.5, 0.5))],
    )
    return pt.Environment(scene.compile(), task, control_timestep=0.1, backend=backend)


@pytest.fixture
def drawn(monkeypatch):
    """The number of rows in each pass."""
    counts, render_rows = [], render.render_rows

    def counting(*args, **options):
        counts.append(len((pictures := render_rows(*args, **options))["rgb"]))
        return pictures

    monkeypatch.setattr(render, "render_rows", counting)
    return counts


@pytest.mark.parametrize("backend", ["mujoco", pytest.param("compiled", marks=pytest.mark.slow)])
def test_one_pass_gives_them_all_for_the_rows_in_a_mask(backend, drawn):
    envs, actions = pt.batch(make(backend), 4, seed=0), np.zeros((4, 0))
    envs.reset()
    envs.step(actions)
    for call, count in (
        (lambda: envs.step(actions), 4),
        (lambda: envs.reset(np.arange(4) == 2), 1),
        (lambda: envs.step(actions, np.arange(4) < 3), 3),
    ):
        drawn.clear()
        seen = call().observation
        assert drawn == [count]
        for kind, pictures in envs.render(*VIEW, outputs=list(seen)).items():
            assert_array_equal(seen[kind], pictures, strict=True)


def test_a_batch_that_takes_one_environments_snapshot_sees_it_in_every_row():
    env, envs = make(), pt.batch(make, 3, seed=0)
    seen = env.reset(seed=5).observation
    envs.restore(env.snapshot())
    waiting = envs.reset(np.arange(3) == 0).observation
    assert_array_equal(waiting["depth"][1:], [seen["depth"]] * 2)


def test_an_unknown_output_is_refused_at_once():
    with pytest.raises(ValueError, match="did you mean 'rgb'"):
        terms.images("eye", outputs=["rbg"])
