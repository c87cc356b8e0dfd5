"""Every entry point takes the same seeds."""

import copy
import random

import dm_env
import numpy as np
import pytest
from dm_env import specs

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.compose import arenas
from physics_tasks.seeds import as_seed
from physics_tasks.wrappers import action_noise
from tests import reference, toys

SEEDS = {
    "large": lambda: 2**80 + 5,
    "NumPy's": lambda: np.uint64(2**40),
    "Generator": lambda: np.random.default_rng(0),
    "SeedSequence": lambda: np.random.SeedSequence(3),
}


def load(seed=None):
    return suite.load("pendulum", "swingup", {"random": seed})


def rows(seed=None):
    return suite.load_batch("pendulum", "swingup", 2, seed)


def after(env, seeding):
    seeding(env)
    return env.reset()


def planned(seed):
    env = load(0)
    return pt.Planner(env, seed, samples=4)(env.reset())


ENTRY_POINTS = {
    "load": lambda seed: load(seed).reset(),
    "make": lambda seed: pt.make("pendulum-swingup", random=seed).reset(),
    "make, foreign": lambda seed: pt.make("Pendulum-v1", random=seed).reset(),
    "Task": lambda seed: pt.Environment(toys.slider(), toys.Classic(seed)).reset(),
    "reset": lambda seed: load().reset(seed=seed),
    "wrapper": lambda seed: action_noise.Wrapper(load()).reset(seed=seed),
    "load_batch": lambda seed: rows(seed).reset(),
    "batch, one a row": lambda seed: pt.batch(load(), 2, [1, seed]).reset(),
    "batch's reset": lambda seed: rows().reset(seed=seed),
    "Gymnasium": lambda seed: pt.to_gymnasium(load()).reset(seed=seed),
    "Gymnasium's vector": lambda seed: pt.to_gymnasium(rows()).reset(seed=seed)[0]["orientation"][
        0
    ],
    "PettingZoo": lambda seed: pt.to_pettingzoo(load(), {"only": ["torque"]}).reset(seed=seed),
    "team": lambda seed: after(
        pt.to_team(load(), {"only": ["torque"]}), lambda team: team.seed(seed)
    ),
    "Planner": planned,
    "collect": lambda seed: pt.collect("pendulum-swingup", 1, seed, max_steps=300, progress=False),
    "iter_frames": lambda seed: next(pt.iter_frames(load(), 1, seed=seed))[0].tobytes(),
    "terrain": lambda seed: arenas.rough_terrain(seed=seed).compile().hfield_data.tobytes(),
}


@pytest.mark.slow
@pytest.mark.parametrize("entry", ENTRY_POINTS)
def test_each_kind_of_seed_acts_as_the_small_number_that_it_stands_for(entry):
    start = ENTRY_POINTS[entry]
    for make in SEEDS.values():
        assert repr(start(make())) == repr(start(as_seed(make())))
    for bad in (-1, 1.5, "7"):
        with pytest.raises(ValueError, match="a seed must be"):
            start(bad)


def test_a_generator_gives_each_use_a_seed_of_its_own():
    generator = np.random.default_rng(0)
    assert rows(generator).seeds != rows(generator).seeds
    assert rows(np.random.RandomState(0)).seeds == rows(np.random.RandomState(0)).seeds


def test_a_random_state_is_the_tasks_stream_at_every_door_to_one_environment():
    expected = load(np.random.RandomState(3)).reset().observation["orientation"]
    wrapped = action_noise.Wrapper(load()).reset(seed=np.random.RandomState(3)).observation
    adapted, _ = pt.to_gymnasium(load()).reset(seed=np.random.RandomState(3))
    assert wrapped["orientation"].tolist() == adapted["orientation"].tolist() == expected.tolist()


SEEDED = {
    "a number": lambda: load(7),
    "a stream": lambda: load(np.random.RandomState(7)),
    "wrapped": lambda: action_noise.Wrapper(load(7)),
    "a factory": lambda: lambda: load(7),
    "a plain Task": lambda: toys.make(toys.Classic, 7),
    "Gymnasium's": lambda: pt.make("Pendulum-v1", random=7),
    "dm_control's": lambda: reference.load("pendulum", "swingup", 7),
}


@pytest.mark.parametrize("kind", SEEDED)
def test_a_batch_of_a_seeded_environment_is_reproducible(kind):
    first, second = (pt.batch(SEEDED[kind](), 2) for _ in range(2))
    assert first.seeds == second.seeds
    assert repr(first.reset()) == repr(second.reset())
    assert len(set(first.seeds)) == 2


@pytest.mark.parametrize("make", [load, lambda: pt.make("Pendulum-v1")])
def test_batches_of_an_unseeded_environment_differ(make):
    env = make()
    env.reset()
    assert pt.batch(env, 2).seeds != pt.batch(env, 2).seeds


class DrawsGlobally(dm_env.Environment):
    def reset(self):
        return dm_env.restart(np.random.rand())

    def step(self, action):
        return dm_env.transition(0.0, random.random())

    def observation_spec(self):
        return specs.Array((), float)

    action_spec = observation_spec


def test_a_seed_takes_effect_in_an_environment_that_draws_from_the_global_generators():
    before = copy.deepcopy((np.random.get_state()[2], random.getstate()))
    envs = [pt.make(DrawsGlobally(), random=seed) for seed in (0, 0, 1)]
    first, again, other = (repr([env.reset(), env.step(0.0), env.step(0.0)]) for env in envs)
    assert first == again != other
    assert (np.random.get_state()[2], random.getstate()) == before
