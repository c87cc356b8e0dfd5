import math
import pickle
import runpy
from pathlib import Path

import mujoco
import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks.adapters.model_file import reset_to
from physics_tasks.environment.array_batch import ArrayBatch
from physics_tasks.environment.base import core_of
from physics_tasks.wrappers import frame_stack
from tests.compare import assert_close, assert_same_future, assert_same_step, row

INIT_QPOS = [0, 0, 0.105, 1, 0, 0, 0, 0.2, -0.1]
HOPPER = """
<mujoco>
  <option timestep=".005" integrator="${opts.get('integrator', 'Euler')}"/>
  <custom>
    <numeric name="frame_skip" data="${opts.get('skip', 3)}"/>
    <numeric name="init_qpos" data="${opts.get('qpos', '0 0 .105 1 0 0 0 .2 -.1')}"/>
  </custom>
  <default><geom margin=".01"/><joint damping=".3" armature=".02" frictionloss=".01"/></default>
  <worldbody>
    <geom name="floor" type="plane" size="3 3 1"/>
    <body name="torso" pos="0 0 1">
      <freejoint/>
      <geom size=".1"/>
      <geom size=".2" contype="0" conaffinity="0" mass="0" margin=".03"/>
      <body name="thigh" pos=".1 0 0">
        <joint name="hip" axis="0 1 0"/>
        <geom type="capsule" fromto="0 0 0 .3 0 0" size=".05"/>
        <body name="shin" pos=".3 0 0">
          <joint name="knee" axis="0 1 0"/>
          <geom type="capsule" fromto="0 0 0 .3 0 0" size=".04"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor name="hip" joint="hip" gear="10" ctrlrange="-1 1"/>
    <motor name="knee" joint="knee" ctrlrange="-4 6"/>
  </actuator>
  <sensor><jointpos name="knee" joint="knee"/></sensor>
</mujoco>"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "hopper.mako").write_text(HOPPER)
    return tmp_path / "hopper.mako"


def actions(*leading):
    return np.random.default_rng(0).uniform(-1, 1, (*leading, 2))


def reward(physics):
    return {
        "speed": physics.get_body_comvel("torso")[..., 0],
        "effort": -(physics.data.ctrl[..., 0] ** 2),
        "alive": 0.05,
    }


def bent(physics):
    return abs(physics.named.data.qpos["hip"][..., 0]) > 0.3


def busy(path, random=0, **kwargs):
    settings = {"reward": reward, "termination": bent, "reset_noise": True, "time_limit": 0.15}
    return pt.load_model(path, random=random, **settings | kwargs)


def test_the_model_gives_the_substeps_and_the_first_pose(path, tmp_path):
    env = pt.load_model(path)
    assert_close(env.reset().observation["qpos"], np.array(INIT_QPOS, float))
    assert (env.control_timestep(), env.step_limit) == (0.015, 1000)
    assert env.step([0, 0]).reward == 0
    assert pt.load_model(path, frame_skip=2, time_limit=0.07).step_limit == 7
    assert pt.load_model(path, time_limit=math.inf).step_limit == math.inf
    flat = pt.load_model(path, environment_kwargs={"flat_observation": True, "n_sub_steps": 1})
    assert (list(flat.reset().observation), flat.step_limit) == (["observations"], 1000)


@pytest.mark.parametrize(
    "xml",
    [
        "<mujoco/>",
        '<mujoco><option><flag sensor="disable"/></option><worldbody><body pos="0 0 2">'
        '<freejoint/><geom size="1"/></body></worldbody></mujoco>',
        '<robot name="r"><link name="a"><visual><geometry><box size="1 1 1"/></geometry></visual>'
        '<collision><geometry><box size="1 1 1"/></geometry></collision></link></robot>',
    ],
)
def test_a_model_needs_no_entries_actuators_or_joints(tmp_path, xml):
    (tmp_path / "bare.xml").write_text(xml)
    env = pt.load_model(tmp_path / "bare.xml", reset_noise=True)
    assert env.control_timestep() == 0.002
    assert_close(env.physics.init_qpos, env.physics.model.qpos0)
    pt.check_task(env, steps=2)


@pytest.mark.parametrize("integrator", ["Euler", "implicitfast"])
def test_the_full_observation_is_what_plain_mujoco_gives(path, integrator):
    env = pt.load_model(path, {"integrator": integrator})
    model = pt.Physics.from_xml_path(
        path, {"integrator": integrator}
    ).model.ptr  # No added sensors.
    data = mujoco.MjData(model)
    data.qpos = INIT_QPOS
    mujoco.mj_forward(model, data)
    assert not env.reset().observation["com_change"].any()
    touched, pushed = np.zeros(model.ngeom, bool), 0
    for action in actions(30):
        before, data.ctrl = data.subtree_com[0].copy(), action
        mujoco.mj_step(model, data, 2)
        mujoco.mj_forward(model, data)
        mujoco.mj_rnePostConstraint(model, data)
        external = data.cfrc_ext.ravel().copy()
        mujoco.mj_step(model, data)
        mujoco.mj_step1(model, data)
        distances = model.geom_margin.copy()
        for contact in data.contact:
            distances[contact.geom] = np.minimum(distances[contact.geom], contact.dist)
        expected = {
            "qpos": data.qpos,
            "qvel": data.qvel,
            "cinert": data.cinert.ravel(),
            "cvel": data.cvel.ravel(),
            "qfrc_actuator": data.qfrc_actuator,
            "cfrc_ext": external,
            "qfrc_constraint": data.qfrc_constraint,
            "geom_distance": distances,
            "com_change": data.subtree_com[0] - before,
        }
        seen = env.step(action).observation
        assert_close(seen, expected)
        touched |= distances < model.geom_margin
        pushed = max(pushed, abs(external).max())
    assert touched[[0, 1, 4]].all()  # The floor too, which is the first geom of its contacts.
    assert pushed > 10
    size = model.nq + 3 * model.nv + 22 * model.nbody + model.ngeom + 3
    assert sum(part.size for part in seen.values()) == size


@pytest.mark.parametrize(
    "settings", [{}, {"action_noise": 0.2}, {"template_args": {"integrator": "RK4"}}]
)
def test_rows_on_the_fast_path_equal_single_environments(path, settings):
    envs = pt.batch(busy(path, **settings), 4, seed=1, num_threads=2)
    assert isinstance(core_of(envs), ArrayBatch)
    singles, ends = [busy(path, seed, **settings) for seed in envs.seeds], set()
    for action in actions(40, 4):
        time_step = envs.step(action)
        ends |= set(time_step.discount[time_step.last()])
        for i, env in enumerate(singles):
            assert_same_step(row(time_step, i), env.step(action[i]))
    assert ends == {0, 1}


def test_it_can_be_randomised(path):
    pt.check_task(pt.randomize(busy(path), mass=(0.5, 2), size=(0.9, 1.1)), steps=3)


@pytest.mark.parametrize("rows", [(), (3,)])
def test_snapshots_and_copies_are_exact(path, tmp_path, rows):
    def make(seed):
        env = busy(path, seed, action_noise=0.2)
        return pt.batch(env, *rows, seed=seed) if rows else env

    env, other = make(0), make(1)
    for action in actions(4, *rows):
        env.step(action)
    env.snapshot().save(tmp_path / "saved")
    other.restore(pt.Snapshot.load(tmp_path / "saved"))
    assert_same_future(pickle.loads(pickle.dumps(env)), other, actions(15, *rows))


def test_the_functions_give_the_reward_its_parts_the_end_and_the_observation(path):
    env = busy(path, time_limit=9, observation=lambda physics: physics.data.qvel[..., :2])
    assert_close(env.reset().observation, {"observations": env.physics.data.qvel[:2]})
    while not (time_step := env.step([1, 0])).last():
        assert not bent(env.physics)
    assert (time_step.discount, bent(env.physics)) == (0, True)
    parts = env.info["reward_parts"]
    assert (parts["effort"], parts["alive"]) == (-1, 0.05)
    assert time_step.reward == sum(parts.values())


@pytest.mark.parametrize(
    "functions",
    [
        {"reward": lambda p: p.data.qvel[..., 0] - np.sum(p.data.ctrl**2)},
        {"reward": lambda p: {"effort": np.sum(p.data.qpos > 99)}},
        {"reward": lambda p: p.data.qpos[8]},
        {"reward": lambda p: p.get_body_com("torso")[0]},
        {"termination": lambda p: np.any(p.data.qpos > 99)},
        {"observation": lambda p: p.data.qpos - p.data.qpos.mean()},
    ],
)
def test_a_function_for_one_environment_works_there_and_is_refused_in_a_batch(path, functions):
    env = pt.load_model(path, **functions)
    env.reset()
    assert env.step([0, 0]).mid()
    envs = pt.batch(env, 3)
    with pytest.raises(ValueError, match=f"the {next(iter(functions))} function.*axis=-1"):
        [envs.step(np.zeros((3, 2))) for _ in range(2)]


def test_noise_has_the_stated_size(path):
    envs = pt.batch(pt.load_model(path, reset_noise=True, action_noise=0.1), 500, seed=0)
    first = envs.reset().observation
    assert np.std(first["qpos"][:, [0, 1, 7, 8]] - [0, 0, 0.2, -0.1]) == pytest.approx(0.01, 0.06)
    assert np.std(first["qvel"]) == pytest.approx(0.1, 0.05)
    assert np.allclose(np.linalg.norm(first["qpos"][:, 3:7], axis=-1), 1)
    envs.step(np.zeros((500, 2)))
    assert envs.physics.data.ctrl.std(axis=0) == pytest.approx([0.1, 0.5], 0.1)


def test_a_reset_takes_a_state_or_its_leading_parts(path):
    env = frame_stack.Wrapper(busy(path), 2)
    for action in actions(3):
        env.step(action)
    state = env.physics.full_state()
    for size, qvel, ctrl in [(9, 0, 0), (17, 1, 0), (25, 1, 0), (27, 1, 1)]:
        first = reset_to(env, state[:size])
        assert first.first()
        assert_close(first.observation["qpos"], np.stack([state[:9]] * 2))
        assert_close(env.physics.data.qvel, qvel * state[9:17])
        assert_close(env.physics.data.ctrl, ctrl * state[25:])
    assert_same_step(env.reset(seed=4), frame_stack.Wrapper(busy(path, 4), 2).reset())
    for bad in (state[:10], 0, [state], state * np.nan):
        with pytest.raises(ValueError, match="the state"):
            reset_to(env, bad)


def test_a_batch_resets_to_one_state_or_one_a_row(path):
    envs, single = pt.batch(busy(path), 3, seed=0), busy(path)
    before = envs.reset().observation["qpos"]
    states = np.tile(INIT_QPOS, (3, 1)) + np.outer([1, 2, 3], np.eye(9)[2])
    first = reset_to(envs, states, mask=np.array([True, False, True]))
    assert_close(first.observation["qpos"], np.stack([states[0], before[1], states[2]]))
    assert_same_step(row(reset_to(envs, states[1]), 2), reset_to(single, states[1]))
    assert (envs.reset().observation["qpos"][:, 2] < 0.2).all()


def test_the_body_helpers_agree_with_mujoco(path):
    env = busy(path, time_limit=9, termination=None)
    for action in actions(10):
        env.step(action)
    physics = env.physics
    mujoco.mj_subtreeVel(physics.model.ptr, physics.data.ptr)
    for name in ("world", "torso", "thigh", "shin"):
        body = physics.data.ptr.body(name)
        assert_close(physics.get_body_comvel(name), body.subtree_linvel, 1e-12)
        assert_close(physics.get_body_com(name), body.subtree_com)
        assert_close(physics.get_body_xmat(name), body.xmat.reshape(3, 3))
    with pytest.raises(ValueError, match="did you mean 'shin'"):
        physics.get_body_comvel("chin")


def test_the_loaded_joint_properties_are_kept(path):
    physics = pt.load_model(path).physics
    for name, value in {"damping": 0.3, "armature": 0.02, "frictionloss": 0.01}.items():
        getattr(physics.model, f"dof_{name}")[:] = 9
        assert getattr(physics, f"init_{name}").tolist() == [0] * 6 + [value] * 2


@pytest.mark.parametrize("rows", [(), (3,)])
def test_a_temporary_state_leaves_no_trace_even_on_an_exception(path, rows):
    env, twin = (pt.batch(busy(path), *rows, seed=0) if rows else busy(path) for _ in range(2))
    assert_same_future(env, twin, actions(4, *rows))

    def fail():
        with env.physics.temporary_state([0, 0, 5, 1, 0, 0, 0, 0, 0]):
            assert np.allclose(env.physics.get_body_com("torso")[..., 2], 5)
            env.physics.step(5)
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert_close(env.physics.full_observation(), twin.physics.full_observation())
    assert_close(env.physics.full_state(), twin.physics.full_state())
    assert_same_future(env, twin, actions(15, *rows))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"template_args": {"skip": 2.5}}, r"hopper.mako: frame_skip .* got \[2.5\]"),
        ({"template_args": {"skip": 0}}, "frame_skip"),
        ({"template_args": {"qpos": "1 2"}}, "hopper.mako: init_qpos has 2 numbers"),
        ({"template_args": {"integrator": "fast"}}, "hopper.mako, line 3"),
        ({"frame_skip": 0}, "frame_skip"),
        ({"action_noise": -1}, "action_noise"),
        ({"reset_noise": 0.1}, "reset_noise"),
        ({"reward": 1}, "reward must be a function"),
    ],
)
def test_bad_settings_are_refused_by_name(path, settings, words):
    with pytest.raises((ValueError, TypeError), match=words):
        pt.load_model(path, **settings)


def test_the_example_finds_a_gait_that_moves_forward(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples/model_file.py"), run_name="__main__")
    assert float(capsys.readouterr().out.split()[-1]) > 0.1
