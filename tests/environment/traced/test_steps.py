"""A task's hooks as a kernel give what they give in Python, alone and in a batch."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.backends import on_demand
from physics_tasks.backends.compiled.readings.outputs import WRITTEN
from physics_tasks.environment.array_batch import ArrayBatch
from physics_tasks.rewards import tolerance
from tests import toys
from tests.compare import assert_close, assert_same_future, assert_same_step, row

SEEDS = [3, 1, 4, 15, 9]
EVERY_TASK = [pair for pair in suite.ALL_TASKS if pair[0] != "dog"]
QUICK_TASKS = [("cartpole", "swingup"), ("reacher", "easy"), ("cheetah", "run")]


def compiled(task=toys.Reach, **settings):
    return toys.make(task, backend="compiled", **settings)


def in_python(envs):
    """The same batch, kept from tracing."""
    envs._traced = None
    return envs


class Rich(toys.Reach):
    """Pushes, counts, draws in several hooks, and observes numbers of every type."""

    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        self.episode.steps, self.episode.touched = 0, False
        self.episode.before = np.zeros(2, np.float32)

    def before_step(self, action, physics):
        super().before_step(action + self.random.uniform(-1, 1, action.shape) / 9, physics)
        self.episode.before = physics.data.qvel.astype(np.float32)
        physics.data.qvel[..., 0] += 0.1 * (self.episode.steps % 3 == 0)

    def after_step(self, physics):
        self.episode.steps += 1
        self.episode.touched |= physics.data.sensordata[..., 0] > 0

    def get_observation(self, physics):
        episode, die = self.episode, self.random.randint(6, size=physics.batch_shape or None)
        counts = {"steps": episode.steps, "touched": episode.touched, "die": die}
        damping = physics.model.dof_damping[..., 0]
        more = {"counts": counts, "before": episode.before, "damping": damping}
        return super().get_observation(physics) | more | {"time": physics.time()}


@pytest.mark.parametrize("task", [toys.Reach, Rich])
@pytest.mark.parametrize("settings", [{}, {"legacy_step": False}])
def test_a_kernel_gives_the_time_steps_of_the_python_hooks(task, settings):
    envs, plain = (pt.batch(compiled(task, **settings), 5, SEEDS, 2) for _ in range(2))
    in_python(plain)
    masks = np.random.default_rng(0).random((60, 5)) < 0.7
    for i, action in enumerate(toys.actions(60, 5)):
        if i % 20 == 19:
            assert_same_step(envs.reset(masks[i]), plain.reset(masks[i]))
        mask = masks[i] if i % 3 == 2 else None
        assert_same_step(envs.step(action, mask), plain.step(action, mask))
        assert_close(vars(envs.task.episode), vars(plain.task.episode))
        assert_close(envs.physics.data.xpos, plain.physics.data.xpos)
    assert envs.untraced() is None


@pytest.mark.parametrize(
    "pair",
    [p if p in QUICK_TASKS else pytest.param(p, marks=pytest.mark.slow) for p in EVERY_TASK],
    ids="-".join,
)
def test_every_task_is_traced_and_one_environment_equals_its_row(pair):
    envs = suite.load_batch(*pair, 3, SEEDS[:3], 1, backend="compiled")
    env, on_mujoco = (suite.load(*pair, {"random": 1}, backend=b) for b in ("compiled", "mujoco"))
    plain = in_python(copy.deepcopy(envs))
    assert isinstance(envs, ArrayBatch)
    assert_same_step(row(envs.reset(), 1), env.reset())
    plain.reset(), on_mujoco.reset()
    simulates = pair[0] in ("cheetah", "rope")
    assert_close(env.physics.get_state(), on_mujoco.physics.get_state(), 1e-6 * simulates)
    for action in np.random.default_rng(0).uniform(-1, 1, (5, 3, *env.action_spec().shape)):
        assert_same_step(step := envs.step(action), plain.step(action), atol=1e-12)
        assert_same_step(row(step, 1), env.step(action[1]))
    assert envs.untraced() is env.untraced() is None


def test_one_environment_equals_its_row_over_episodes_and_flattened():
    envs = pt.batch(env := compiled(random=4, flat_observation=True), 5, SEEDS)
    for action in toys.actions(40, 5):
        assert_same_step(row(envs.step(action), 2), env.step(action[2]))
    assert envs.untraced() is env.untraced() is None


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_and_a_snapshot_of_one_environment_go_on_alike(duplicate):
    (env := compiled(Rich)).reset(), env.step(toys.actions())
    saved, other, restored = env.snapshot(), duplicate(env), compiled(Rich)
    restored.restore(saved)
    assert other.backend == other.physics.backend.name == "compiled"
    assert_same_future(other, env, toys.actions(25))
    env.restore(saved)
    assert_same_future(restored, env, toys.actions(25))


def test_time_steps_and_variables_that_a_program_keeps_stay_as_they_were():
    (envs := pt.batch(compiled(Rich), 5, SEEDS)).reset()
    step, before = envs.step(toys.actions(5)), envs.task.episode.before
    kept = copy.deepcopy((step, before))
    envs.step(toys.actions(5, seed=1))
    assert_same_step(step, kept[0])
    assert_close(before, kept[1])


def test_a_row_that_diverges_ends_as_in_python_and_alone_raises():
    envs, plain = (pt.batch(compiled(Rich), 5, SEEDS) for _ in range(2))
    actions = toys.actions(5, 5)
    actions[2, 3] = toys.EXPLOSIVE
    for i, action in enumerate(actions):
        assert_same_step(envs.step(action), in_python(plain).step(action))
        assert envs.diverged[3] == (i == 2)
    (env := compiled()).reset()
    with pytest.raises(pt.PhysicsError):
        env.step(toys.EXPLOSIVE)
    assert env.step(toys.actions()).first()


class ReadsRareField(toys.Reach):
    def get_reward(self, physics):
        return physics.data.cdof_dot.sum(axis=(-1, -2)) + physics.data.crb[..., 1, 2]


@pytest.mark.parametrize("rows", [0, 5])
def test_a_field_that_only_mujoco_computes_is_up_to_date(rows):
    envs = [toys.make(ReadsRareField, backend=name) for name in ("compiled", "mujoco")]
    envs = [pt.batch(env, rows, 0) if rows else env for env in envs]
    for action in toys.actions(15, *envs[0].batch_shape):
        assert_same_step(*(env.step(action) for env in envs), atol=1e-7)
    assert envs[0].untraced() is None


def test_one_environments_physics_is_whole_after_each_step():
    envs = [suite.load("hopper", "stand", {"random": 0}, backend=b) for b in ("compiled", "mujoco")]
    for step in range(40):
        for env in envs:
            env.step(np.zeros(4))
        if step == 35:
            views = [env.physics.data.cam_xpos for env in envs]
    ours, theirs = (env.physics.data for env in envs)
    assert ours.ncon == theirs.ncon > 0
    assert_close(ours.contact_force(0), theirs.contact_force(0), 1e-3)
    assert_close(*views, 1e-6)
    pictures = [env.physics.render(24, 24, 0).astype(int) for env in envs]
    assert abs(pictures[0] - pictures[1]).max() <= 1


@pytest.mark.slow
@pytest.mark.parametrize("legacy_step", [True, False])
@pytest.mark.parametrize("name", sorted(WRITTEN - {"ncon"}))
def test_a_field_is_the_same_whenever_it_is_first_read(name, legacy_step):
    early, late = envs = [compiled(legacy_step=legacy_step) for _ in range(2)]
    for env in envs:
        env.reset(seed=0)
    view = getattr(early.physics.data, name)
    for step, action in enumerate(toys.actions(4)):
        for env in envs:
            env.step(action)
            if name not in on_demand.FIELDS:  # What follows from a write waits for the next step.
                env.physics.data.qpos[0] += 0.01
        if step > 1:
            np.testing.assert_array_equal(getattr(late.physics.data, name), view)


def test_an_edit_to_one_environments_model_takes_effect_at_the_next_step():
    envs = [toys.make(time_limit=9, backend=name) for name in ("compiled", "mujoco")]
    edits = [
        lambda model: model.body_mass.put(1, 3),
        lambda model: model.opt.gravity.put(0, 2),
        lambda model: setattr(model.opt, "integrator", 1),
        lambda model: model.body_mass.put(1, 0.5),
    ]
    for edit in edits:
        for env in envs:
            env.task.reach = 9
            edit(env.physics.model)
        for action in toys.actions(3):
            assert_same_step(*(env.step(action) for env in envs), atol=1e-7)


@dataclasses.dataclass
class ShrinkingMargin(toys.Reach):
    def get_reward(self, physics):
        return tolerance(physics.data.qpos[..., 0], margin=0.05 - physics.data.time)


def test_an_error_that_depends_on_the_state_is_raised_from_the_kernel():
    (envs := pt.batch(compiled(lambda: ShrinkingMargin(reach=9)), 5)).reset()
    envs.step(toys.actions(5)), envs.step(toys.actions(5))
    assert envs.untraced() is None
    with pytest.raises(ValueError, match="margin must not be negative"):
        envs.step(toys.actions(5))


@dataclasses.dataclass
class Hashing(toys.Reach):
    start: int = 1

    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        self.episode.key = np.full(1, self.start)

    def after_step(self, physics):
        self.episode.key = self.episode.key * 1001 + 1


@pytest.mark.parametrize(("start", "exact_steps"), [(np.int64(1), 5), (np.int32(1), 3)])
def test_a_whole_number_is_exact_until_it_is_refused(start, exact_steps):
    (envs := pt.batch(compiled(lambda: Hashing(reach=9, start=start)), 5)).reset()
    key = 1
    for _ in range(exact_steps):
        envs.step(toys.actions(5))
        assert envs.task.episode.key.tolist() == [[key := key * 1001 + 1]] * 5
    assert envs.untraced() is None
    with pytest.raises(OverflowError, match="too large"):
        envs.step(toys.actions(5))


@pytest.mark.parametrize("start", [np.int64(2**53 + 1), np.uint64(2**53 + 1)])
def test_hooks_that_start_with_a_huge_whole_number_run_in_python(start):
    (envs := pt.batch(compiled(lambda: Hashing(reach=9, start=start)), 5)).reset()
    envs.step(toys.actions(5))
    assert envs.task.episode.key.tolist() == [[(2**53 + 1) * 1001 + 1]] * 5


class WritesUnderAnAlias(toys.Reach):
    """The write makes no difference at the start, where a new kernel is compared with Python."""

    def get_reward(self, physics):
        speeds = np.asarray(physics.data.qvel)
        physics.data.qvel[..., 0] += physics.data.time > 0.03
        return speeds[..., 0] + 0 * physics.data.time


def test_what_np_asarray_gave_shows_a_later_write():
    (envs := pt.batch(compiled(lambda: WritesUnderAnAlias(reach=9)), 5)).reset()
    for action in toys.actions(4, 5):
        assert_close(envs.step(action).reward, envs.physics.data.qvel[:, 0])
    assert "np.asarray" in envs.untraced()


def test_a_step_of_the_physics_own_is_not_skipped():
    class Braking(pt.Physics):
        def step(self, nstep=1):
            super().step(nstep)
            self.data.qvel[...] = 0

    physics = Braking.from_xml_string(toys.SLIDER)
    (env := pt.Environment(physics, toys.Reach(), backend="compiled")).reset()
    env.step(toys.actions())
    assert not physics.data.qvel.any()
    assert "a step of its own" in env.untraced()
