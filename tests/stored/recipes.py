"""The environments behind the stored files, and the script that writes those of a new format.

`python -m tests.stored.recipes FOLDER` writes a snapshot of each, the steps that followed it, and
a dataset. Never write a folder again: it stands for the files that users keep.
"""

import collections
import dataclasses
import os
import random
import sys
from pathlib import Path

import numpy as np

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.compose import ComposedTask, Scene, arenas, initializers, props, terms
from physics_tasks.wrappers import action_noise, frame_stack, observation_noise

STEPS_BEFORE, STEPS_AFTER, EPISODE = 3, 9, 5  # What follows a snapshot has a reset in it.
DATASET = "stored/cartpole-v0"
JOB = {"tasks": "cartpole-swingup", "episodes": 3, "seed": 4, "max_steps": 6, "progress": False}
CART = Path(__file__).with_name("cart.xml")


class Chase(pt.Task):
    """Keeps its state in attributes of several kinds, as a task for dm_control does."""

    def __init__(self, random):
        super().__init__(random)
        self.counts = {"steps": 0}

    def initialize_episode(self, physics):
        self._wind = np.random.default_rng(self.random.randint(1000))
        self._trail = collections.deque(maxlen=3)
        self.counts = {"steps": 0}
        physics.named.model.site_pos["goal", "x"] = self.random.uniform(-1, 1)

    def get_observation(self, physics):
        return {"goal": physics.named.data.site_xpos["goal"], "steps": self.counts["steps"]}

    def get_reward(self, physics):
        self.counts["steps"] += 1
        self._trail.append(physics.data.qpos[0] + self._wind.normal())
        return float(np.mean(self._trail))


@dataclasses.dataclass(slots=True)
class Jitter(pt.Task):
    """Has slots, which format 1 left out, and one of Python's own streams."""

    size: float = 0.5

    def initialize_episode(self, physics):
        self.stream = random.Random(self.random.randint(1000))

    def get_observation(self, physics):
        return {"time": physics.time()}

    def get_reward(self, physics):
        return self.size * self.stream.random()


def _short(env):
    env.configure(time_limit=EPISODE * env.control_timestep())
    return env


def suite_task(seed):
    return _short(suite.load("reacher", "easy", {"random": seed}))


def plain_task(seed):
    return _short(pt.Environment(pt.Physics.from_xml_path(CART), Chase(seed)))


def slotted_task(seed):
    env = _short(pt.Environment(pt.Physics.from_xml_path(CART), Jitter()))
    env.reseed(seed)
    return env


def looped_batch(seed):
    return pt.batch(plain_task(seed), 2, seed)


def randomised_wrapped_batch(seed):
    env = _short(suite.load("hopper", "stand"))
    pt.randomize(env, mass=(0.8, 1.2), friction=(0.5, 1.5), size=(0.9, 1.1), colour=(-0.1, 0.1))
    env = frame_stack.Wrapper(observation_noise.Wrapper(action_noise.Wrapper(env, 0.1)), 2)
    return pt.batch(env, 2, seed)


def _set_gravity(physics, random):
    physics.model.opt.gravity[2] = -random.uniform(5, 10)


def composed_task(seed):
    scene = Scene(arenas.floor())
    scene.attach("cart", CART)
    scene.attach("ball", props.ball(radius=0.07), position=(0.5, 0, 0.07))
    task = ComposedTask(
        {"ball": terms.position("ball"), "cart": terms.joint_velocities("cart")},
        terms.total(near=terms.near("cart", "ball"), effort=-0.1 * terms.effort("cart")),
        initializers=[initializers.place("ball", (0.3, -1, 0.1), (1, 1, 0.2)), _set_gravity],
        model_edits=["opt.gravity"],
        random=seed,
    )
    return _short(pt.Environment(scene.compile(), task, control_timestep=0.02))


def model_file(seed):
    return _short(pt.load_model(CART, reset_noise=True, random=seed))


RECIPES = {
    make.__name__: make
    for make in (
        suite_task,
        plain_task,
        slotted_task,
        looped_batch,
        randomised_wrapped_batch,
        composed_task,
        model_file,
    )
}


def play(env, steps):
    """Every number of these steps under fixed actions, by name."""
    shape = (*([env.num_envs] if hasattr(env, "num_envs") else []), *env.action_spec().shape)
    played = collections.defaultdict(list)
    for action in np.random.RandomState(steps).uniform(-1, 1, (steps, *shape)):
        kind, reward, _, observation = env.step(action)
        seen = {"kind": kind, "reward": 0.0 if reward is None else reward, **observation}
        for name, value in (seen | {"state": env.physics.get_state()}).items():
            played[name].append(value)
    return {name: np.array(values) for name, values in played.items()}


def write(folder):
    for name, make in RECIPES.items():
        env = make(0)
        env.reset()
        play(env, STEPS_BEFORE)
        env.snapshot().save(folder / f"{name}.snapshot")
        np.savez_compressed(folder / f"{name}.npz", **play(env, STEPS_AFTER))
    os.environ["MINARI_DATASETS_PATH"] = str(folder / "datasets")
    pt.collect(dataset=DATASET, **JOB)
    for lock in folder.glob("datasets/.*.lock"):
        lock.unlink()


if __name__ == "__main__":
    write(Path(sys.argv[1]).resolve())
