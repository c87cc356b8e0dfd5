"""Every Control Suite task gives dm_control's numbers, alone and in a batch."""

import inspect
import math

import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.environment.array_batch import ArrayBatch
from physics_tasks.models import fields
from tests import reference
from tests.compare import assert_close, assert_same_step, row

every_task = pytest.mark.parametrize(
    ("domain", "task"),
    [
        pytest.param(d, t, marks=pytest.mark.slow if d == "dog" and t != "fetch" else ())
        for d, t in reference.suite.ALL_TASKS
    ],
)


def follow(theirs, ours, envs, steps):
    """Steps all three, the batch's last row having the same seed as the other two."""
    lasts = 0
    for actions in reference.random_actions(ours.action_spec(), 0, steps, envs.num_envs):
        expected, alone = theirs.step(actions[-1]), ours.step(actions[-1])
        batched = row(envs.step(actions), -1)
        assert_same_step(alone, expected, 1e-9)
        assert_same_step(batched, alone, 1e-12)
        assert_close(ours.physics.get_state(), theirs.physics.get_state())
        assert_close(envs.physics.get_state()[-1], ours.physics.get_state())
        lasts += expected.last()
    return lasts


def trio(domain, task, num_envs, **kwargs):
    envs = suite.load_batch(domain, task, num_envs, seed=7, task_kwargs=kwargs)
    seed = envs.seeds[-1]
    ours = suite.load(domain, task, {"random": seed, **kwargs})
    return reference.load(domain, task, seed, **kwargs), ours, envs


def helpers(physics):
    """The public methods, without arguments, that a dm_control domain adds to Physics."""
    for name, method in vars(type(physics)).items():
        if name[0] != "_" and callable(method) and len(inspect.signature(method).parameters) == 1:
            yield name


@every_task
def test_short_episodes_specs_models_and_helpers_match(domain, task):
    theirs, ours, envs = trio(domain, task, 2)
    assert isinstance(envs, ArrayBatch)
    assert ours.step_limit == (math.inf if domain == "lqr" else math.ceil(theirs._step_limit))
    assert ours.control_timestep() == theirs.control_timestep()
    for env in (ours, envs):
        assert env.action_spec() == theirs.action_spec()
        assert type(env.action_spec()) is type(theirs.action_spec())
        assert repr(env.observation_spec()) == repr(theirs.observation_spec())

    theirs._step_limit = ours._step_limit = envs._template._step_limit = 5
    assert follow(theirs, ours, envs, steps=6 * 6) == 6

    model = theirs.physics.model.ptr
    assert ours.physics.model.names == model.names
    for name in sorted(fields.small() | {"hfield_data"}):
        assert_close(fields.read(ours.physics.model.ptr, name), fields.read(model, name), 0, name)
    for name in helpers(theirs.physics):
        try:
            expected = getattr(theirs.physics, name)()
        except (KeyError, IndexError):  # It reads a part that only another task's model has.
            continue
        assert_close(getattr(ours.physics, name)(), expected, 1e-9, name)
        assert_close(getattr(envs.physics, name)()[-1], expected, 1e-9, name)


@pytest.mark.slow
@every_task
def test_whole_episodes_match(domain, task):
    limit = {"time_limit": 30} if domain == "lqr" else {}
    assert follow(*trio(domain, task, 2, **limit), steps=2 * 1001 + 10) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("domain", "task"),
    [
        ("ball_in_cup", "catch"),
        ("finger", "turn_hard"),
        ("humanoid", "run"),
        ("manipulator", "insert_peg"),
        ("point_mass", "hard"),
        ("quadruped", "fetch"),
        ("quadruped", "walk"),
        ("stacker", "stack_4"),
        ("swimmer", "swimmer6"),
    ],
)
def test_resets_that_reject_or_branch_match_many_times_over(domain, task):
    theirs, ours = reference.load(domain, task, 3), suite.load(domain, task, {"random": 3})
    for _ in range(50):
        assert_same_step(ours.reset(), theirs.reset(), 1e-9)
        assert_close(ours.physics.get_state(), theirs.physics.get_state())


@pytest.mark.parametrize(
    "name", ["ALL_TASKS", "BENCHMARKING", "EASY", "HARD", "EXTRA", "REWARD_VIZ", "NO_REWARD_VIZ"]
)
def test_task_lists_match(name):
    control_suite = [pair for pair in getattr(suite, name) if pair in reference.suite.ALL_TASKS]
    assert tuple(control_suite) == getattr(reference.suite, name)
    if name not in ("ALL_TASKS", "EXTRA"):
        assert getattr(suite, name) == getattr(reference.suite, name)


@pytest.mark.parametrize("domain", reference.suite.TASKS_BY_DOMAIN)
def test_a_domain_has_dm_controls_classes_and_functions(domain):
    theirs = getattr(reference.suite, domain)
    defined = {
        n for n, v in vars(theirs).items() if getattr(v, "__module__", "") == theirs.__name__
    }
    assert {name for name in defined if name[0] != "_"} <= vars(getattr(suite, domain)).keys()


def test_tasks_by_domain_match():
    assert reference.suite.TASKS_BY_DOMAIN.items() <= suite.TASKS_BY_DOMAIN.items()


@pytest.mark.parametrize(
    ("domain", "task", "kwargs"),
    [
        ("cartpole", "three_poles", {"num_poles": 5, "sparse": True}),
        ("manipulator", "bring_peg", {"fully_observable": False}),
        ("stacker", "stack_2", {"fully_observable": False}),
        ("walker", "run", {"time_limit": 0.1}),
    ],
)
def test_task_keywords_match(domain, task, kwargs):
    follow(*trio(domain, task, 2, **kwargs), steps=12)


@pytest.mark.parametrize("settings", [{"flat_observation": True}, {"legacy_step": False}])
@pytest.mark.parametrize(("domain", "task"), [("hopper", "hop"), ("cartpole", "swingup")])
def test_environment_keywords_match(domain, task, settings):
    theirs = reference.suite.load(domain, task, {"random": 1}, settings)
    ours = suite.load(domain, task, {"random": 1}, settings)
    envs = suite.load_batch(domain, task, 2, [0, 1], environment_kwargs=settings)
    assert repr(ours.observation_spec()) == repr(theirs.observation_spec())
    follow(theirs, ours, envs, steps=30)


def test_cheetah_settles_as_in_dm_control_without_legacy_step():
    arguments = ("cheetah", "run", {"random": 1}, {"legacy_step": False})
    assert_same_step(suite.load(*arguments).reset(), reference.suite.load(*arguments).reset(), 1e-9)


def test_swimmer_of_any_length_matches():
    theirs = reference.suite.swimmer.swimmer(n_links=4, random=5)
    ours = suite.swimmer.swimmer(n_links=4, random=5)
    follow(theirs, ours, pt.batch(ours, 2, [0, 5]), steps=20)


def test_a_random_state_is_used_and_may_be_replaced():
    ours = suite.load("lqr", "lqr_6_2", {"random": np.random.RandomState(4)})
    theirs = reference.load("lqr", "lqr_6_2", np.random.RandomState(4))
    assert_same_step(ours.reset(), theirs.reset())
    ours.task._random, theirs.task._random = np.random.RandomState(9), np.random.RandomState(9)
    assert_same_step(ours.reset(), theirs.reset())


@pytest.mark.parametrize(
    ("domain", "task"),
    [("walker", "stand"), ("finger", "turn_easy"), ("fish", "swim"), ("quadruped", "escape")],
)
def test_reward_colours_match(domain, task):
    theirs = reference.suite.load(domain, task, {"random": 2}, visualize_reward=True)
    ours = suite.load(domain, task, {"random": 2}, visualize_reward=True)
    envs = suite.load_batch(domain, task, 2, [1, 2], visualize_reward=True)
    for _ in range(8):
        follow(theirs, ours, envs, steps=1)
        assert_close(ours.physics.model.mat_rgba, theirs.physics.model.mat_rgba, 1e-6)
        assert_close(envs.physics.model.mat_rgba[1], theirs.physics.model.mat_rgba, 1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("task", ["lqr_2_1", "lqr_6_2"])
def test_the_lqr_solver_matches_and_ends_the_episode_at_the_predicted_cost(task):
    from dm_control.suite import lqr_solver as their_solver

    from physics_tasks.suite import lqr_solver

    theirs, ours = reference.load("lqr", task, 0), suite.load("lqr", task, {"random": 0})
    hessian, gain, _ = solution = lqr_solver.solve(ours)
    for actual, expected in zip(solution, their_solver.solve(theirs), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-8)

    step, _ = ours.reset(), theirs.reset()
    start = ours.physics.state()
    cost = ours.physics.position() @ ours.physics.position() / 2
    while not step.last():
        action = gain @ ours.physics.state()
        step = ours.step(action)
        assert_same_step(step, theirs.step(action), 1e-9)
        cost += 1 - step.reward
    assert step.discount == 0
    assert cost == pytest.approx(start @ hessian @ start / 2, rel=1e-6)


@pytest.mark.parametrize(
    ("domain", "task"),
    [(d, tasks[-1]) for d, tasks in reference.suite.TASKS_BY_DOMAIN.items()]
    + [("quadruped", "run"), ("dog", "run")],
)
@pytest.mark.slow
def test_a_private_setting_of_dm_controls_acts_as_it_does_there_or_is_refused(domain, task):
    theirs = reference.load(domain, task, 0)
    theirs.reset()
    shared = ("_random", "_visualize_reward", "_timeout_progress")
    for name in vars(theirs.task).keys() - shared:
        theirs, ours, envs = trio(domain, task, 1)
        old = getattr(theirs.task, name, None)
        new = not old if isinstance(old, bool) else 0.01
        try:
            setattr(ours.task, name, new)
        except AttributeError as error:
            assert "cannot be set" in str(error)  # noqa: PT017
            continue
        for env in (theirs, envs):
            setattr(env.task, name, new)
        assert getattr(ours.task, name) == new
        follow(theirs, ours, envs, steps=3)
