"""Velocity commands, steered from the keyboard."""

import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks import compose
from physics_tasks.compose import commands, terms
from physics_tasks.tools.viewer import overlay
from physics_tasks.wrappers import action_repeat, frame_stack
from tests.tools.test_onnx_policy import linear
from tests.tools.viewer import puck
from tests.tools.viewer.test_session import ctrl, hinted, start, tap

BACKENDS = ["mujoco", pytest.param("compiled", marks=pytest.mark.slow)]


def make(*aims, every=0.02, backend=None, time_limit=0.06):
    """The reward is for a first control that equals the first speed."""
    aims = aims or [commands.velocity((-1, 1), (-0.5, 0.5), (-0.3, 1.2), every=every)]
    east = compose.term(lambda physics: physics.data.ctrl[..., 0])()
    task = compose.ComposedTask({"aim": terms.joined(*aims)}, -((east - aims[0][0]) ** 2))
    physics = pt.Physics.from_xml_string(puck.XML)
    return pt.Environment(physics, task, time_limit, backend=backend)


class Watcher:
    def __init__(self):
        self.seen = []

    def __call__(self, time_step):
        self.seen.append(time_step.observation["aim"].tolist())
        return np.zeros(2)


def watch(env, presses, **settings):
    session = start(env, policy=(policy := Watcher()), **settings)
    tap(session, *presses)
    return session, policy.seen


@pytest.mark.parametrize("every", [0.02, None])
@pytest.mark.parametrize("backend", BACKENDS)
def test_the_policy_sees_the_steered_command_through_timers_and_resets(backend, every):
    presses = ["up", "up", "e", "left", *"." * 16, "n", ".", "r", "."]
    session, seen = watch(make(every=every, backend=backend), presses)
    assert session.seed == 3
    assert seen[1:] == [[0.4, -0.1, 0.15]] * 15  # The first was observed before the keys.
    assert session.history[-1]["reward"] == pytest.approx(-0.16)
    assert backend == "mujoco" or session.subject.env.untraced() is None


@pytest.mark.parametrize("backend", BACKENDS)
def test_wrappers_start_an_episode_with_the_steered_command(backend):
    env = frame_stack.Wrapper(action_repeat.Wrapper(make(backend=backend), 3), 2)
    _, seen = watch(env, ["down", "n", *"....."])
    assert np.reshape(seen, (-1, 3)).tolist() == [[-0.2, 0, 0]] * 8


def test_a_network_sees_the_steered_command(tmp_path):
    session = start(
        make(), policy=linear(tmp_path / "policy.onnx", np.eye(3, 2, dtype="f4")).as_posix()
    )
    tap(session, "up", "q", *"." * 8)
    assert (session.seed, ctrl(session)) == (1, pytest.approx([0.2, 0.1]))


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_planner_plans_for_the_steered_command_and_then_for_the_task_s(backend):
    env = make(commands.velocity((-1, -0.5), every=0.02), time_limit=9)
    options = {"samples": 64, "horizon": 0.1, "backend": backend}
    session = start(env, policy="plan", planner_options=options)
    tap(session, ".", *["down"] * 10, *"." * 12)
    assert ctrl(session)[0] == pytest.approx(-1, abs=0.05)
    tap(session, "x", *"." * 12)
    assert ctrl(session)[0] == pytest.approx(-0.5, abs=0.05)
    tap(session, "c", *"." * 12)
    assert -0.95 < ctrl(session)[0] < -0.55


def test_it_stays_within_the_ranges_and_comes_back_to_zero_exactly():
    session = start(make())
    tap(session, *["up", "q", "right"] * 20)
    assert session.steering.speeds.tolist() == [1, 0.5, -0.3]
    tap(session, *["down", "e"] * 5, "left", "left")
    assert session.steering.speeds.tolist() == [0, 0, 0]


def test_a_stop_is_as_slow_as_the_ranges_allow():
    session = start(make(commands.velocity((0.5, 1), 0.1)))
    tap(session, "up", "q", "left", "x")
    assert session.steering.speeds.tolist() == [0.5, 0.1, 0]
    assert {"Up / Down", "Q / E", "Left / Right"} & set(hinted(session)) == {"Up / Down"}


@pytest.mark.parametrize("every", [0.02, None])
def test_handed_back_it_is_the_episode_of_its_seed_again(every):
    _, left_alone = watch(make(every=every), "n" + "." * 12)
    _, seen = watch(make(every=every), ["up", "n", "c", *"." * 12])
    assert seen[0] == [0.2, 0, 0]
    assert seen[1:] == left_alone[1:]


def test_the_timer_runs_again_once_it_is_handed_back():
    _, seen = watch(make(time_limit=9), ["up", *".....c....."])
    assert len({tuple(one) for one in seen[6:]}) == 2
    assert [0.2, 0, 0] not in seen[6:]


def test_the_panels_show_the_command_and_who_sets_it():
    session = start(make())
    assert overlay.describe(session).command[0] == ("command", "set by the task")
    assert "C" not in hinted(session)
    tap(session, "up", "right")
    assert [value for _, value in overlay.describe(session).command] == [
        "steered by you",
        "+0.20 m/s",
        "+0.00 m/s",
        "-0.15 rad/s",
    ]
    assert hinted(session)["C"] == "hand the command back"


def test_a_task_s_own_keys_keep_their_use_and_steering_takes_others():
    session = start(make(), key_actions={"up": {"north": 1}})
    assert "0 / Down" in hinted(session)
    assert "0" in session.used_keys
    tap(session, "up", ".")
    assert (ctrl(session), session.steering.is_steered) == ([0, 1], False)
    tap(session, "0")
    assert session.steering.speeds.tolist() == [0.2, 0, 0]


def test_each_of_several_commands_is_steered_apart():
    env = make(commands.velocity((0, 1)), commands.velocity(turn=(0, 2)))
    session, seen = watch(env, ["up", "v", "up", "left", "n", "."])
    assert seen == [[0.1, 0, 0, 0, 0, 0.2]]
    assert overlay.describe(session).command[0][0] == "command 2 of 2"


def test_other_commands_are_not_steered():
    assert start(make(commands.uniform((0, 1), (0, 1), (0, 1)))).steering is None


def test_the_environment_is_left_as_it_was_found(monkeypatch):
    def run(driver, make_viewer):
        tap(driver._session, "up", ".")
        raise KeyboardInterrupt

    monkeypatch.setattr("physics_tasks.tools.viewer.driver.Driver.run", run)
    with pytest.raises(KeyboardInterrupt):
        pt.view(env := make(), web=True)
    seen, expected = (one.reset(5).observation["aim"] for one in (env, make()))
    np.testing.assert_array_equal(seen, expected)


def test_steering_from_a_program_refuses_what_it_cannot_do():
    env = make(aim := commands.velocity((-1, 1)))
    env.reset()
    for speeds in ([1, 0], [np.nan, 0, 0]):
        with pytest.raises(ValueError, match="three numbers"):
            aim.steer(env.task, speeds)
    (envs := pt.batch(env, 2)).reset()
    with pytest.raises(ValueError, match="one environment"):
        aim.steer(envs.task, [1, 0, 0])
