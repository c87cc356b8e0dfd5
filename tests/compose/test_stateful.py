"""Terms with state: their hooks, commands, events and curricula, alone and in a batch."""

import copy
import pickle

import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks import compose
from physics_tasks.compose import (
    ComposedTask,
    Scene,
    actions,
    arenas,
    commands,
    curricula,
    events,
    initializers,
    props,
    terms,
    terrains,
)
from tests.compare import assert_close, assert_same_future, assert_same_step, row
from tests.compose.models import environment, hopper

ACTIONS = np.random.RandomState(0).uniform(-1.5, 1.5, (45, 3, 2))
STILL = np.zeros(2)


class Odometer(compose.Stateful):
    def __init__(self, part):
        self.position = terms.position(part)

    def start(self, physics, state, random):
        state.ever = 0.0

    def reset(self, physics, state, random):
        state.last, state.metres = self.position(physics), 0.0

    def update(self, physics, state, random):
        moved = np.linalg.norm(self.position(physics) - state.last, axis=-1)
        state.last = self.position(physics)
        state.metres += moved
        state.ever += moved

    def value(self, physics, state):
        return np.stack([state.metres, state.ever], axis=-1)


def everything(seed=0):
    """A task with one of each kind of part, whose episodes end in each way."""
    scene = Scene(
        arenas.terrain_grid([terrains.stairs, terrains.bumps], levels=3, size=2, cell=0.2)
    )
    scene.attach("r", hopper())
    scene.attach("step", props.box([0.1, 0.1, 0.02]), position=(0.5, 0, 0.02))
    feet, encoders = scene.feet("r/front", "r/back"), terms.encoders("r", bias=0.05, around="home")
    growing = curricula.schedule({0: 0.2, 30: 1})
    aim = commands.velocity(x=(-1, 1), turn=(0, 1), every=(0.05, 0.1), standing=0.3, scale=growing)
    senses = terms.joined(terms.gravity("r"), encoders, terms.height_scan("r", (1, 0.5), 0.5))
    push = events.push("r", every=(0.05, 0.2), speed=0.5, spin=1)
    level = curricula.terrain_levels("r", aim, first=2)
    task = ComposedTask(
        actions=actions.joint_targets("r", scale=0.5, limit=1, delay=(0, 0.05), encoders=encoders),
        observations={
            "senses": terms.noisy(senses, 0.1),
            "spin": terms.noisy(terms.angular_velocity("r", "z", "r"), 0.1, "normal"),
            "others": terms.joined(aim, push, level, terms.last_action(), Odometer("r")),
            "feet": terms.joined(feet.air_time, feet.landing, feet.slip, feet.height),
        },
        reward=terms.total(
            track=terms.near(terms.velocity("r", "xy", "r"), aim[:2]),
            smooth=-growing * terms.action_rate(),
            jerk=np.sum(terms.change(terms.torques("r")) ** 2) / 1000,
            limits=-np.sum(terms.limit_nearness("r", zone=0.3)),
        ),
        terminations={"tilted": terms.upright("r") < 0.993},
        truncations={"fast": terms.velocity("r", "x") > 0.3},
        initializers=[initializers.keyframe("r/home", noise=0.1, shift=0.05, turn=1)],
        events=[push],
        curriculum=level,
        random=seed,
    )
    env = pt.Environment(scene.compile(), task, time_limit=0.24, control_timestep=0.02)
    return pt.randomize(env, mass=(0.8, 1.2), friction={"r/*_leg": pt.shared(1.1, 1.5)})


def test_a_task_of_every_part_is_sound():
    pt.check_task(everything())


@pytest.mark.parametrize("backend", ["mujoco", pytest.param("compiled", marks=pytest.mark.slow)])
def test_each_row_equals_a_single_environment(backend):
    envs = pt.batch(everything(), 3, seed=1, num_threads=1, backend=backend)
    singles, reasons = [everything(seed) for seed in envs.seeds], set()
    for env in singles:
        env.configure(backend=backend)
    for step_actions in ACTIONS:
        time_step, info = envs.step(step_actions), envs.info
        reasons |= {name for name, rows in info["ended_by"].items() if rows[time_step.last()].any()}
        for i, env in enumerate(singles):
            assert_same_step(row(time_step, i), env.step(step_actions[i]), atol=1e-12)
            own = {key: {n: v[i] for n, v in part.items()} for key, part in info.items()}
            for key, part in env.info.items():
                assert_close(own[key], part, atol=1e-12)
    assert reasons == {"tilted", "fast", "time_limit"}
    assert envs.untraced() is None
    assert singles[0].untraced() is None


@pytest.mark.slow
def test_the_kernel_gives_what_the_hooks_give_on_mujoco():
    ours, theirs = (
        pt.batch(everything(), 3, seed=1, backend=name) for name in ("compiled", "mujoco")
    )
    for step_actions in ACTIONS[:20]:
        assert_same_step(ours.step(step_actions), theirs.step(step_actions), atol=1e-5)


def through_file(env, tmp_path):
    env.snapshot().save(tmp_path / "saved")
    other = pt.batch(everything(5), 3) if env.batch_shape else everything(5)
    other.restore(pt.Snapshot.load(tmp_path / "saved"))
    return other


CLONES = {
    "deepcopy": lambda env, _: copy.deepcopy(env),
    "pickle": lambda env, _: pickle.loads(pickle.dumps(env)),
    "snapshot": through_file,
}


@pytest.mark.parametrize("clone", CLONES.values(), ids=CLONES)
@pytest.mark.parametrize("rows", [0, slice(None)], ids=["alone", "batch"])
def test_a_copy_has_the_same_future(clone, rows, tmp_path):
    env = everything() if rows == 0 else pt.batch(everything(), 3, seed=0)
    for action in ACTIONS[:18, rows]:
        env.step(action)
    other = clone(env, tmp_path)
    assert_close(other.info["reward_sums"], env.info["reward_sums"], atol=0)
    assert_same_future(env, other, ACTIONS[18:, rows])


def test_a_variable_that_reset_leaves_alone_outlives_the_episode_until_the_next_seed():
    env = environment(hopper(), {"way": Odometer("r")})
    env.reset()
    fallen = [env.step(STILL).observation["way"] for _ in range(5)][-1]
    assert fallen[0] == fallen[1] > 0.04
    assert env.reset().observation["way"].tolist() == [0, fallen[1]]
    assert env.reset(seed=0).observation["way"].tolist() == [0, 0]


GLOBAL = commands.uniform(3)


def reads_a_global(physics):
    return GLOBAL(physics)


def test_terms_are_found_in_closures_and_globals_and_can_be_read_from_outside():
    local = commands.uniform(4)
    seen = {"global": reads_a_global, "closure": lambda physics: local(physics)}
    envs = pt.batch(environment(hopper(), seen), 2)
    assert_close(
        envs.reset().observation, {"global": np.full((2, 1), 3.0), "closure": np.full((2, 1), 4.0)}
    )
    assert local(envs.physics).tolist() == [[4], [4]]
    with pytest.raises(ValueError, match="list it in the task's events"):
        commands.uniform(5)(envs.physics)
    with pytest.raises(ValueError, match="only within a task"):
        local(Scene().compile())


def remembers_in_a_dict():
    kept = {}

    def rate(physics):
        now = physics.data.qpos[..., 2]
        change, kept["last"] = now - kept.get("last", now), now
        return change

    return rate


def caches_a_view():
    kept = {}
    return lambda physics: kept.setdefault("qpos", physics.data.qpos)[..., 2]


class Filter:
    level = 0.0

    def __call__(self, physics):
        self.level = 0.5 * self.level + physics.data.qpos[..., 2]
        return self.level


@pytest.mark.parametrize(
    "make",
    [remembers_in_a_dict, caches_a_view, Filter, lambda: lambda p: np.random.rand(*p.batch_shape)],
)
def test_a_batch_refuses_a_function_that_keeps_undeclared_state(make):
    env = environment(hopper(), reward=terms.total(odd=2 * terms.noisy(make(), 0.1)))
    with pytest.raises(ValueError, match=r"reward gives different values .*compose\.Stateful"):
        pt.batch(env, 2)


def test_a_term_with_state_cannot_keep_it_on_itself():
    class Careless(Odometer):
        def update(self, physics, state, random):
            self.last = self.position(physics)

    env = environment(hopper(), {"way": Careless("r")})
    env.reset()
    with pytest.raises(ValueError, match=r"keep it in state\.last"):
        env.step(STILL)


def test_a_command_is_seen_before_it_counts_and_changes_on_its_timer():
    aim = commands.uniform((1, 2), (-3, -3), every=(0.05, 0.1))
    env = environment(hopper(), {"aim": aim}, aim[0])
    steps = [env.step(STILL) for _ in range(100)]
    seen = np.array([step.observation["aim"] for step in steps])
    assert [step.reward for step in steps[1:]] == seen[:-1, 0].tolist()
    assert set(np.diff(np.flatnonzero(np.diff(seen[:, 0])))) == {3, 4, 5}
    assert 1 <= seen[:, 0].min() < seen[:, 0].max() <= 2
    assert (seen[:, 1] == -3).all()


def test_a_program_can_give_the_command_itself():
    aim = commands.velocity(x=(-1, 1), every=0.02)
    envs = pt.batch(environment(hopper(), {"aim": aim}), 2)
    envs.reset()
    state = envs.task.state_of("command")
    state.command, state.due = [0.5, 0, 0.1], np.inf
    for _ in range(3):
        assert envs.step(np.zeros((2, 2))).observation["aim"].tolist() == [[0.5, 0, 0.1]] * 2


def test_a_share_of_the_commands_is_to_stand():
    envs = pt.batch(
        environment(hopper(), {"aim": commands.velocity(1, 2, 3, standing=0.25)}), 400, 0
    )
    seen, counts = np.unique(envs.reset().observation["aim"], axis=0, return_counts=True)
    assert seen.tolist() == [[0, 0, 0], [1, 2, 3]]
    assert 70 < counts[0] < 130


def test_a_push_changes_the_velocity_at_its_intervals_and_at_no_other_time():
    push = events.push("r", every=0.1, speed=0.5)
    env = environment(props.ball(0.1), {"v": terms.velocity("r"), "hit": push}, events=push)
    env.physics.model.opt.gravity[:], env.physics.model.geom_conaffinity[:] = 0, 0
    seen = [env.step([]).observation for _ in range(17)]
    kicks = np.diff([one["v"] for one in seen], axis=0)
    assert np.flatnonzero(abs(kicks).max(axis=1) > 1e-12).tolist() == [5, 10, 15]
    assert np.flatnonzero([one["hit"] for one in seen[1:]]).tolist() == [5, 10, 15]
    assert 0.1 < abs(kicks).max() <= 0.5
    assert abs(kicks[:, 2]).max() < 1e-12


def test_a_schedule_counts_the_steps_of_all_episodes():
    env = environment(hopper(), reward=curricula.schedule({2: 1, 4: 3, 8: 1}))
    env.configure(time_limit=0.06)
    rewards = [step.reward for step in (env.step(STILL) for _ in range(12)) if not step.first()]
    assert rewards == [1, 1, 2, 3, 2.5, 2, 1.5, 1, 1]


def test_a_robot_goes_up_a_level_for_leaving_its_tile_and_down_for_failing_or_lagging():
    grid = arenas.terrain_grid([terrains.slopes], levels=3, size=3, cell=0.25)
    aim = commands.velocity()
    level = curricula.terrain_levels("r", aim)
    seen = {
        "level": level,
        "at": terms.position("r"),
        "below": terms.terrain_heights("r", [(0, 0)]),
    }
    parts = {
        "terminations": [terms.change(terms.height("r")) > 5],
        "initializers": [initializers.keyframe("r/home")],
    }
    env = environment(hopper(), seen, arena=grid, curriculum=level, **parts)

    def level_after(shift=(0, 0, 0), command=0):
        env.physics.data.qpos[:3] += shift
        env.task.state_of(aim).command = [command, 0, 0]
        env.step(STILL)
        first = env.reset().observation
        assert env.info["curriculum"] == {"terrain_levels": first["level"]}
        assert first["at"][0] == 3 * first["level"]
        assert first["below"] == pytest.approx(-0.23, abs=1e-6)
        return first["level"]

    env.reset()
    away, up = (0, 1.6, 0), (0, 0, 9)
    levels = [level_after(away), level_after(away), level_after(), level_after(up)]
    assert [*levels, level_after(command=1), level_after(up)] == [1, 2, 2, 1, 0, 0]


def test_noise_has_its_scale_and_stays_the_same_within_a_step():
    zeros = terms.joined(terms.constant(0), terms.constant(0))
    flat, bell = terms.noisy(zeros, [0.1, 2]), terms.noisy(zeros, 3, "normal")
    envs = pt.batch(environment(hopper(), {"flat": flat, "bell": bell}, flat[0]), 500, 0)
    first, step = envs.reset(), envs.step(np.zeros((500, 2)))
    assert abs(step.observation["flat"]).max(axis=0) == pytest.approx([0.1, 2], rel=0.02)
    assert step.observation["bell"].std() == pytest.approx(3, rel=0.1)
    assert (step.reward == step.observation["flat"][:, 0]).all()
    assert (step.observation["flat"] != first.observation["flat"]).all()


def test_the_last_action_its_rate_and_a_change():
    seen = {
        "last": terms.last_action(),
        "rate": terms.action_rate(),
        "dt": terms.change(terms.time()),
    }
    env = environment(hopper(), seen, actions=actions.joint_targets(limit=2))
    assert_close(env.reset().observation, {"last": STILL, "rate": 0.0, "dt": 0.0})
    env.step([1, 0.5])
    assert_close(
        env.step([9, -1.5]).observation,
        {"last": np.array([2, -1.5]), "rate": 5.0, "dt": 0.02},
        atol=1e-12,
    )


def test_a_foots_air_time_landing_slip_and_height():
    scene = Scene(timestep=0.005)
    scene.attach("ball", props.ball(0.1), position=(0, 0, 0.32))
    feet = scene.feet("ball", ground="floor")
    names = ("contact", "air_time", "landing", "slip", "height")
    task = ComposedTask({name: getattr(feet, name)[0] for name in names}, terms.constant(0))
    env = pt.Environment(scene.compile(), task, control_timestep=0.02)
    assert env.reset().observation["height"] == pytest.approx(0.32)
    env.physics.data.qvel[0] = 2
    steps = [env.step([]).observation for _ in range(13)]
    contact, air_time, landing, slip = (np.array([s[name] for s in steps]) for name in names[:4])
    assert contact.tolist() == [False] * 10 + [True] * 3  # It falls 0.22 m in 0.21 s.
    np.testing.assert_allclose(air_time, [*0.02 * np.arange(1, 11), 0, 0, 0])
    np.testing.assert_allclose(landing, [0] * 10 + [0.2, 0, 0])
    assert not slip[:10].any()
    assert slip[-1] == pytest.approx(env.physics.data.qvel[0])


def test_info_has_each_parts_sum_and_why_the_episode_ended():
    reward = terms.total(one=terms.constant(1), clock=terms.time())
    ends = {
        "terminations": {"never": terms.time() < 0},
        "truncations": {"late": terms.time() > 0.07},
    }
    env = environment(hopper(), reward=reward, **ends)
    for time_limit, steps, reason in ((9, 4, "late"), (0.04, 2, "time_limit")):
        env.configure(time_limit=time_limit)
        env.reset()
        assert env.info["reward_sums"] == {"one": 0, "clock": 0}
        for _ in range(steps):
            last = env.step(STILL)
            env.task.get_reward(env.physics)  # It counts no step twice.
        assert (last.last(), last.discount) == (True, 1)
        assert env.info["reward_sums"] == pytest.approx(
            {"one": steps, "clock": 0.01 * steps * (steps + 1)}
        )
        assert [name for name, holds in env.info["ended_by"].items() if holds] == [reason]


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: commands.velocity(x=(1, -1)), ValueError, r"x takes a number or a range"),
        (lambda: commands.velocity(every=-1), ValueError, "every takes .* from 0 up"),
        (lambda: commands.velocity(standing=2), ValueError, "from 0 to 1"),
        (lambda: curricula.schedule({0: 1}), ValueError, "two or more"),
        (lambda: terms.noisy(terms.time(), -1), ValueError, "from 0 up"),
        (lambda: terms.noisy(terms.time(), 1, "gaussian"), ValueError, "uniform, normal"),
        (
            lambda: environment(hopper(), {"x": terms.noisy(terms.position("r"), [1, 2])}).reset(),
            ValueError,
            r"scale of shape \(2,\)",
        ),
        (lambda: environment(hopper(), events=[len]), TypeError, "compose.events"),
        (
            lambda: environment(hopper(), terminations={"time_limit": terms.time() > 1}),
            ValueError,
            "called 'time_limit'",
        ),
        (
            lambda: environment(props.marker(1), events=events.push("r", 1, 1)).reset(),
            ValueError,
            "no free joint",
        ),
        (
            lambda: environment(hopper(), curriculum=curricula.terrain_levels("r", GLOBAL)),
            ValueError,
            "terrain_grid",
        ),
    ],
)
def test_mistakes_are_named(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()


def test_a_reset_in_a_batch_can_draw():
    seen = {
        "moved": terms.change(terms.image(-1, 8, 8)),
        "grain": terms.noisy(terms.image(-1, 8, 8), 1),
    }
    env = environment(hopper(), seen)
    envs = pt.batch(env, 2, seed=[0, 1])
    for _ in range(3):
        assert_same_step(row(envs.step(np.zeros((2, 2))), 0), env.step(STILL))
