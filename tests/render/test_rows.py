"""A batch's pictures are those of its rows, each with its own model."""

import threading

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.backends.data_fields import integration_state
from physics_tasks.render import render_rows
from physics_tasks.render.workspace import Workspace
from tests.render.scenes import SCENES, model_xml, option_with

VIEW = (30, 40, 0)


@pytest.mark.parametrize(
    ("domain", "task", "renderer"),
    [
        ("reacher", "easy", "builtin"),
        ("finger", "turn_hard", "builtin"),
        ("swimmer", "swimmer6", "builtin"),
        ("quadruped", "escape", "builtin"),
        pytest.param("dog", "stand", "builtin", marks=pytest.mark.slow),
        pytest.param("quadruped", "escape", "opengl", marks=pytest.mark.slow),
    ],
)
def test_each_row_looks_like_one_environment_with_its_seed(domain, task, renderer):
    envs, env = suite.load_batch(domain, task, 3, seed=0, num_threads=2), suite.load(domain, task)
    action = np.full(env.action_spec().shape, 0.1)
    envs.reset()
    envs.step(np.tile(action, (3, 1)))
    kinds = ({"renderer": renderer}, {"renderer": renderer, "depth": True})
    pictures = [envs.render(*VIEW, **kind) for kind in kinds]
    assert (pictures[0][0] != pictures[0][1]).any()
    for row, seed in enumerate(envs.seeds):
        env.reset(seed)
        env.step(action)
        for kind, batched in zip(kinds, pictures, strict=True):
            assert_array_equal(batched[row], env.render(*VIEW, **kind))


@pytest.mark.parametrize("field", ["tex_data", "hfield_data", "geom_rgba", "cam_fovy"])
def test_an_edit_to_one_row_shows_in_that_row_alone(field):
    single = pt.Physics.from_xml_string(SCENES["height_field"])
    batch, plain = single.batched(3, 1, per_row=[field]), single.render(*VIEW)
    values = getattr(single.model, field)
    values[...] = values / 2
    batch.backend.rows.store(1, field, values)
    edited = single.render(*VIEW)
    assert (edited != plain).any()
    assert_array_equal(batch.render(*VIEW), [plain, edited, plain])


def test_a_write_to_a_batchs_state_shows_at_once():
    single = pt.Physics.from_xml_string(model_xml())
    batch, plain = single.batched(2), single.render(*VIEW)
    batch.render(*VIEW)
    batch.data.qpos[1, 0] = single.data.qpos[0] = 0.5
    assert_array_equal(batch.render(*VIEW), [plain, single.render(*VIEW)])


def test_an_edit_to_the_shared_models_settings_shows_at_once():
    single = pt.Physics.from_xml_string(model_xml())
    batch = single.batched(2, 1)
    for struct, name, value in (("headlight", "diffuse", [0.1] * 3), ("quality", "offsamples", 0)):
        before = batch.render(*VIEW)
        for physics in (single, batch):
            setattr(getattr(physics.model.ptr.vis, struct), name, value)
        assert (batch.render(*VIEW) != before).any()
        assert_array_equal(batch.render(*VIEW)[1], single.render(*VIEW))


@pytest.mark.parametrize(
    ("field", "value"),
    [("vis.headlight.diffuse", [0.1] * 3), ("vis.quality.offsamples", 0), ("cam_fovy", [20])],
)
def test_the_edits_of_one_call_are_gone_in_the_next(field, value):
    single = pt.Physics.from_xml_string(model_xml())
    states, plain = integration_state(single.data.ptr)[None], single.render(*VIEW)
    edits = {field: np.array([value])}
    assert (render_rows(single.model.ptr, states, edits, *VIEW, num_threads=1) != plain).any()
    assert_array_equal(render_rows(single.model.ptr, states, {}, *VIEW, num_threads=1), [plain])


def test_a_misspelt_field_is_refused_with_the_right_name():
    single = pt.Physics.from_xml_string(model_xml())
    states, edits = integration_state(single.data.ptr)[None], {"opt.gravty": np.zeros((1, 3))}
    with pytest.raises(ValueError, match=r"unknown model field.*opt\.gravity"):
        render_rows(single.model.ptr, states, edits, *VIEW, num_threads=1)


@pytest.mark.parametrize("rows", [slice(2), [3, 0], np.array([False, True, True, False]), []])
def test_rows_chooses_which_are_drawn(rows):
    envs = suite.load_batch("reacher", "easy", 4, seed=0)
    envs.reset()
    assert_array_equal(envs.render(*VIEW, rows=rows), envs.render(*VIEW)[rows])


def test_a_batch_is_drawn_on_all_its_threads_at_once(monkeypatch):
    meeting, draw = threading.Barrier(3, timeout=120), Workspace.draw
    monkeypatch.setattr(Workspace, "draw", lambda *args: (meeting.wait(), draw(*args))[1])
    batch = pt.Physics.from_xml_string(model_xml()).batched(3, num_threads=3)
    assert batch.render(*VIEW).shape == (3, 30, 40, 3)


def test_an_error_on_any_thread_is_raised():
    batch = pt.Physics.from_xml_string(model_xml()).batched(4, num_threads=2)
    with pytest.raises(ValueError, match="cannot draw"):
        batch.render(*VIEW, render_flag_overrides={"wireframe": True}, renderer="builtin")


@pytest.mark.parametrize(
    "options",
    [{}, {"camera_id": -1}, {"render_flag_overrides": {"shadow": False}}, {"segmentation": True}],
    ids=str,
)
@pytest.mark.parametrize("name", ["transparency", "skin", "cloth"])
def test_the_rows_that_the_kernel_poses_are_those_that_python_does(name, options):
    model = pt.Physics.from_xml_string(SCENES[name]).model.ptr
    random, count = np.random.default_rng(0), 40
    states = np.tile(integration_state(mujoco.MjData(model)), (count, 1))
    states[:, 1:4] += random.uniform(-0.3, 0.3, (count, 3))
    edits = {
        "stat.extent": random.uniform(2, 4, count),
        "geom_rgba": random.uniform(0.5, 1.5, (count, 1, 4)).astype(np.float32),
    }

    def draw(rows):
        view = {"height": 12, "width": 16, "camera_id": 0} | options
        return render_rows(model, states, edits, **view, num_threads=2, rows=rows)

    assert_array_equal(draw(None), np.concatenate([draw([row]) for row in range(count)]))


def test_a_near_plane_that_would_end_the_process_is_refused_in_any_row():
    batch = pt.Physics.from_xml_string(model_xml()).batched(3, 1)
    batch.expand("vis.map.znear")[2] = 0
    with pytest.raises(ValueError, match=r"znear \* stat.extent is 0"):
        batch.render(*VIEW)


@pytest.mark.slow
@pytest.mark.parametrize("task", [("pendulum", "swingup"), ("cartpole", "swingup")])
def test_a_compiled_batchs_depths_are_mujocos_bit_for_bit(task):
    envs = suite.load_batch(*task, 64, seed=0, backend="compiled")
    envs.reset()
    for _ in range(10):
        envs.step(np.ones((64, 1)))
        rows = envs.physics.model.ptr, envs.physics.backend.read_state(), {}
        expected = render_rows(*rows, 30, 40, 1, num_threads=1, depth=True)
        assert_array_equal(envs.render(30, 40, 1, depth=True), expected)


def test_python_draws_only_a_threads_first_row(monkeypatch):
    batch, calls, draw = suite.load_batch("reacher", "easy", 30, num_threads=1), [], Workspace.draw
    batch.reset()
    monkeypatch.setattr(Workspace, "draw", lambda *args: (calls.append(0), draw(*args))[1])
    assert len(batch.render(*VIEW)) == 30
    assert len(calls) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "task", [("walker", "walk"), ("reacher", "easy"), ("ball_in_cup", "catch")]
)
def test_a_compiled_batch_draws_from_its_kernels_poses_and_leaves_its_data_alone(task, monkeypatch):
    envs = suite.load_batch(*task, 9, seed=0, backend="compiled")
    envs.reset()
    envs.step(np.ones((9, *envs.action_spec().shape)))
    physics, option = envs.physics, option_with("JOINT", "COM")
    before = physics.data.geom_xpos.copy(), physics.data.sensordata.copy()
    physics.data.qpos[4] += 0.1
    with monkeypatch.context() as patch:
        if task[0] != "ball_in_cup":  # Its string is MuJoCo's to lay.
            patch.delattr(mujoco, "mj_fwdKinematics")
        pictures = envs.render(*VIEW, scene_option=option)
    backend = physics.backend
    rows = backend.model, backend.read_state(), backend.row_fields.values
    assert_array_equal(pictures, render_rows(*rows, *VIEW, num_threads=1, scene_option=option))
    assert_array_equal(physics.data.geom_xpos, before[0])
    assert_array_equal(physics.data.sensordata, before[1])
