"""The keys' logic, with no Studio."""

import gymnasium
import mujoco
import numpy as np
import pytest
from dm_env import specs

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.cli.main import main
from physics_tasks.tools import episodes, policies
from physics_tasks.tools.viewer import cameras, keys, overlay
from physics_tasks.tools.viewer.scene import Scene
from physics_tasks.tools.viewer.session import Session
from physics_tasks.tools.viewer.subjects import Subject
from physics_tasks.wrappers import action_noise
from tests.tools.viewer import puck


class Mixed(puck.Puck):
    key_actions = {"1": {"gear": 0}}  # noqa: RUF012

    def action_spec(self, physics):
        return {
            "motors": pt.action_spec(physics),
            "gear": specs.DiscreteArray(4, name="gear"),
            "switches": specs.BoundedArray((2,), np.int64, [0, -3], [2, -1], "lamp\thorn"),
        }

    def before_step(self, action, physics):
        self.action = action


def start(env=None, **settings):
    return Session(Subject(env or puck.make()), **settings)


def mixed():
    return start(pt.Environment(pt.Physics.from_xml_string(puck.XML), Mixed()))


def tap(session, *names):
    for name in names:
        session.press(name)
        session.release(name)


def shown(session):
    described = overlay.describe(session)
    return dict(described.facts + described.selection)


def hinted(session):
    return {keys: effect for group in overlay.describe(session).hints for keys, effect in group}


def ctrl(session):
    return session.subject.data.ctrl.tolist()


@pytest.mark.parametrize(
    ("presses", "seed"), [("", 0), ("nnn", 3), ("nnp", 1), ("pp", 0), ("nr", 1)]
)
def test_the_seed_shown_is_the_one_that_made_the_episode(presses, seed):
    session = start()
    tap(session, *presses)
    assert shown(session)["seed"] == str(seed)
    assert session.subject.env.task.drawn == np.random.RandomState(seed).uniform()


def test_an_episode_that_ends_is_followed_by_the_next_seed():
    session = start(puck.make(time_limit=0.02), seed=4)
    tap(session, "z", ".", ".")
    assert (shown(session)["seed"], shown(session)["return"]) == ("4", "0.60")
    tap(session, ".")
    assert (shown(session)["seed"], shown(session)["step"]) == ("5", "0")
    assert session.subject.env.task.drawn == np.random.RandomState(5).uniform()
    assert overlay.describe(session).notice == "seed 4 returned 0.60 in 2 steps"


@pytest.mark.parametrize("policy", ["random", "plan"])
def test_an_episode_is_the_one_that_run_gives_for_its_seed(policy):
    def load(seed):
        env = suite.load("reacher", "easy", {"random": seed, "time_limit": 0.06})
        return action_noise.Wrapper(env, 0.1)

    session = start(load(99), policy=policy, seed=6)
    tap(session, ".", "n", ".", ".", ".")
    env = load(7)
    episodes.run_episodes(env, policies.make_policy(policy, env, 7))
    np.testing.assert_array_equal(session.subject.data.qpos, env.physics.data.qpos)


def test_the_action_is_held_until_a_reset():
    session = start()
    tap(session, *"zzka..")
    assert ctrl(session) == [0.1, -0.05]
    assert overlay.describe(session).action == [("east", "+0.10"), ("north", "-0.05")]
    assert shown(session)["action"] == "2 of 2"
    tap(session, *"n.")
    assert ctrl(session) == [0, 0]


def test_an_action_set_by_hand_ends_with_its_episode():
    session = start(puck.make(time_limit=0.01))
    tap(session, *"z..")
    assert (session.seed, overlay.describe(session).action[0]) == (1, ("east", "+0.00"))
    tap(session, ".")
    assert ctrl(session) == [0, 0]


def test_only_keys_that_do_something_are_hinted(tmp_path):
    (path := tmp_path / "ball.xml").write_text("<mujoco/>")
    always = set(hinted(start(path)))
    assert {"Period", "Drag / Wheel", "Right drag", "Ctrl + drag", "Esc"} <= always
    assert always.isdisjoint(["A / Z", "J / K", "G / B", "Y / U", "M", "Up / Down"])
    team = pt.to_pettingzoo(puck.make(), [["north"], ["east"]])
    for session, more in [
        (start(), {"Hold Right", "A / Z", "J / K"}),
        (start(team, policy="zero"), {"Hold Right", "A / Z", "Y / U", "M"}),
        (mixed(), {"Hold 1", "A / Z", "J / K", "G / B"}),
    ]:
        assert set(hinted(session)) == always | more


def test_a_continuous_action_stops_at_its_bounds_and_returns_to_zero_exactly():
    session = start()
    tap(session, *"z" * 30, ".")
    assert ctrl(session) == [1, 0]
    tap(session, *"a" * 20, ".")
    assert ctrl(session) == [0, 0]


def test_the_index_wraps_round():
    session = start()
    tap(session, *"jzkzz.")
    assert ctrl(session) == [0.1, 0.05]


@pytest.mark.parametrize(
    ("presses", "gear", "switches"),
    [
        ("", 2, [1, -2]),
        ("gz", 3, [1, -2]),
        ("gzz", 0, [1, -2]),
        ("gaaa", 3, [1, -2]),
        ("bz", 2, [2, -2]),
        ("ggkaa", 2, [1, -1]),
        ("kgzn", 2, [1, -2]),
        ("1", 0, [1, -2]),
    ],
)
def test_discrete_actions_start_in_the_middle_and_wrap_round(presses, gear, switches):
    session = mixed()
    tap(session, *presses, ".")
    action = session.subject.env.task.action
    assert (action["gear"], action["switches"].tolist()) == (gear, switches)


def test_the_overlay_names_the_type_and_its_elements():
    session = mixed()
    tap(session, "b", "k")
    described = overlay.describe(session)
    assert (described.action, described.selected) == ([("lamp", "1"), ("horn", "-2")], 1)
    assert shown(session)["group"] == "3 of 3: switches"
    assert shown(session)["mean reset"] == f"{1000 * session.mean_reset_seconds:.1f} ms"


@pytest.mark.parametrize("split", [pt.to_pettingzoo, pt.to_team])
def test_each_agent_has_its_own_action(split):
    session = start(split(puck.make(), {"sideways": ["north"], "ahead": ["east"]}))
    tap(session, *"zyaa.")
    assert ctrl(session) == [-0.1, 0.05]
    assert shown(session)["agent"].endswith("ahead")
    tap(session, "y", "u", "u")
    assert overlay.describe(session).action == [("north", "+0.05")]


@pytest.mark.parametrize(
    ("split", "policy"),
    [
        (pt.to_pettingzoo, lambda seen: {"a": seen["a"][:1] + 0.5, "b": [0.25]}),
        (pt.to_team, lambda seen: seen["agent_state"][:, :1] + [[0.5], [0.25]]),
    ],
)
def test_a_policy_for_agents_sees_and_acts_as_in_their_own_loop(split, policy):
    session = start(split(puck.make(), {"a": ["north"], "b": ["east"]}), policy=policy)
    session.step()
    assert ctrl(session) == [0.25, 0.5]


def test_our_own_policies_drive_all_agents():
    alone = start(policy="random")
    team = start(pt.to_pettingzoo(puck.make(), [["north"], ["east"]]), policy="random")
    alone.step()
    team.step()
    assert ctrl(team) == ctrl(alone) != [0, 0]


def test_a_foreign_environment_runs_as_its_own_library_runs_it():
    session, reference = start(gymnasium.make("Ant-v5"), seed=2), gymnasium.make("Ant-v5")
    scene = Scene(session.subject.model, lambda message: None)
    reference.reset(seed=2)
    session.press("z")
    total = 0
    for _ in range(20):
        scene.show(session.subject.model, session.subject.data)
        session.step()
        total += reference.step(np.array([0.05, *[0] * 7], np.float32))[1]
    assert session.episode_return == total
    assert overlay.describe(session).action[0] == ("hip_4", "+0.05")


def test_an_environment_without_mujoco_is_refused():
    with pytest.raises(TypeError, match="CartPole-v1 shows no MuJoCo simulation"):
        pt.view("CartPole-v1")


def test_a_model_file_without_actuators_takes_every_key(tmp_path):
    path = tmp_path / "ball.xml"
    path.write_text("<mujoco><worldbody><body><joint/><geom size='1'/></body></worldbody></mujoco>")
    session = start(path)
    tap(session, *keys.OWN)
    assert (shown(session)["action"], shown(session)["step"]) == ("none", "1")


def test_a_model_file_runs_without_end_unless_it_is_given_one(tmp_path, monkeypatch):
    (path := tmp_path / "puck.xml").write_text(puck.XML)
    limits = [Subject(path).env.step_limit]
    monkeypatch.setattr(pt, "view", lambda env, _, **settings: limits.append(env.step_limit))
    main(["view", str(path)])
    main(["view", str(path), "--set", "time_limit=1"])
    main(["view", "cartpole-swingup"])
    assert limits == [np.inf, np.inf, 100, 1000]


def test_pause_and_speed():
    session = start()
    tap(session, "space", "-")
    assert shown(session)["speed"] == "0.5x, paused"
    tap(session, "space", *"=" * 20)
    assert shown(session)["speed"] == "8x"
    tap(session, ".")
    assert (session.paused, session.subject.data.time) == (True, 0.01)


def test_the_rewards_and_their_parts_are_kept_for_the_plot():
    session = start()
    tap(session, *".z.")
    assert [list(rewards.values()) for rewards in session.history] == [[0, 0.25], [0.05, 0.3]]


def test_a_key_of_the_task_acts_while_it_is_down_and_a_tap_for_one_step():
    session = start(key_actions={"up": {"north": 0.5}})
    session.press("right")
    tap(session, ".", "up", ".")
    assert ctrl(session) == [1, 0.5]
    session.release("right")
    tap(session, ".")
    assert ctrl(session) == [0, 0]
    assert hinted(session)["Hold Up"] == "set north to 0.5"


def test_the_arrows_push_the_cart():
    session = start("cartpole-swingup")
    tap(session, "left", ".")
    assert ctrl(session) == [-1]


def test_hands_take_over_from_the_policy_and_give_back():
    session = start(policy=lambda time_step: np.array([0.5, -0.5]))
    tap(session, ".", "z", ".")
    assert (ctrl(session), shown(session)["driven by"]) == ([0.55, -0.5], "hand")
    tap(session, "m", "right", ".")
    assert (ctrl(session), shown(session)["driven by"]) == ([1, -0.5], "the policy")


def test_a_bad_action_is_blamed_on_the_policy():
    with pytest.raises(ValueError, match=r"policy gave a bad action at step 0.*'north' is nan"):
        start(policy=lambda time_step: [0, np.nan]).step()


def test_a_divergence_pauses_and_says_so():
    session = start()
    session.subject.data.qvel[:] = 1e30
    session.step()
    assert session.paused
    assert "diverged" in overlay.describe(session).notice
    tap(session, ".", ".")
    assert (session.seed, session.steps) == (1, 1)


@pytest.mark.parametrize("backend", ["mujoco", pytest.param("compiled", marks=pytest.mark.slow)])
def test_a_push_moves_the_body_and_leaves_the_forces_that_were_there(backend):
    session = start(puck.make(backend=backend))
    data, perturb = session.subject.data, session.perturb
    data.xfrc_applied[1, 2] = 3
    perturb.select, perturb.active, perturb.localmass = 1, mujoco.mjtPertBit.mjPERT_TRANSLATE, 1
    perturb.refselpos[:] = [0, 1, 0]
    session.step()
    assert data.qpos[0] == 0 < data.qpos[1]
    assert data.xfrc_applied[1].tolist() == [0, 0, 3, 0, 0, 0]


@pytest.mark.parametrize(("camera", "place"), [(None, 0), ("above", 0), ("follow", 1), (-1, 2)])
def test_a_camera_is_found_by_name_or_id(camera, place):
    model, aimed = puck.make().physics.model.ptr, mujoco.MjvCamera()
    cameras.aim(aimed, model, cameras.find(model, camera))
    kinds = mujoco.mjtCamera
    assert aimed.type == [kinds.mjCAMERA_FIXED, kinds.mjCAMERA_TRACKING, kinds.mjCAMERA_FREE][place]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"key_actions": {"a": {"east": 1}}}, "uses the key 'a' itself"),
        ({"key_actions": {"lefft": {"east": 1}}}, "did you mean 'left'"),
        ({"key_actions": {"left": {"eats": 1}}}, "did you mean 'east'"),
        ({"key_actions": {"left": {"east": np.nan}}}, "'east' is nan"),
        ({"camera": "abov"}, "did you mean 'above'"),
        ({"policy": "plam"}, "did you mean 'plan'"),
        ({"planner_options": {"samples": 4}}, "only the policy 'plan' takes samples"),
        ({"policy": "plan", "planner_options": {"samples": 1}}, "samples must be at least 2"),
        ({"seed": -1}, "seed must be"),
        ({"port": 70_000}, "port must be"),
        ({"port": 8080, "web": False}, "a window has no port"),
    ],
)
def test_bad_settings_are_refused_before_anything_opens(settings, message):
    with pytest.raises(ValueError, match=message):
        pt.view(puck.make(), **settings)


def test_a_title_must_be_a_string():
    with pytest.raises(TypeError, match="title must be a string, got 3"):
        pt.view(puck.make(), title=3)


def test_a_window_needs_a_display(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(OSError, match="no display"):
        pt.view(puck.make(), web=False)


def test_a_batch_is_refused():
    with pytest.raises(ValueError, match="this is a batch"):
        pt.view(pt.batch(puck.make, 2))
