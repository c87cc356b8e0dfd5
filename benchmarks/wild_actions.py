"""Plays a task with wild actions, and looks for anything non-finite in what is returned."""

import itertools
from collections.abc import Iterable, Iterator

import dm_env
import numpy as np

import physics_tasks as pt
from physics_tasks import tree
from physics_tasks.environment.factory import Factory
from physics_tasks.errors import RefusalError
from physics_tasks.physics.action_specs import usable_bounds


def wild_actions(spec: dm_env.specs.BoundedArray, steps: int) -> Iterator[np.ndarray]:
    """For three rows: one acts at random, one at its bounds, and one far beyond them."""
    random, (low, high) = np.random.default_rng(0), usable_bounds(spec)
    for step in range(steps):
        unit = random.uniform(-1, 1, (3, len(low)))
        if step % 10 == 0:
            held = np.sign(unit[1])
        unit[1], unit[2] = held, unit[2] * 10 ** random.uniform(0.5, 8)
        yield low + (high - low) * (unit + 1) / 2


def is_finite(time_step: dm_env.TimeStep) -> bool:
    returned = {"reward": time_step.reward, "discount": time_step.discount}
    leaves = itertools.chain(tree.walk(returned), tree.walk(time_step.observation))
    return all(leaf is None or np.isfinite(leaf).all() for _, leaf in leaves)


def play_batch(envs: pt.BatchEnvironment, actions: Iterable[np.ndarray]) -> tuple[bool, int]:
    """Whether all was sound, and how often a row diverged."""
    sound, diverged = is_finite(envs.reset()), 0
    for action in actions:
        before = envs.physics.time()
        time_step = envs.step(action)
        # MuJoCo puts a diverged row's clock back to 0, which shows it without our flag.
        late = envs.physics.time() - before - envs.control_timestep()
        restarted = (abs(late) > 1e-6) & ~time_step.first()
        sound &= is_finite(time_step) and not (restarted & ~envs.diverged).any()
        diverged += np.count_nonzero(envs.diverged)
    return sound, diverged


def play_one(env: pt.Env, actions: Iterable[np.ndarray]) -> tuple[bool, int]:
    """As `play_batch`. It takes the actions of each row in turn, a hundred at a time."""
    sound, diverged = is_finite(env.reset()), 0
    for step, action in enumerate(actions):
        try:
            sound &= is_finite(env.step(action[step // 100 % 3]))
        except pt.PhysicsError:
            sound &= is_finite(env.reset())
            diverged += 1
    return sound, diverged


def abuse(target: Factory, backend: str, steps: int) -> bool:
    """A batch takes that many steps, and one environment a tenth as many."""
    try:
        env = target(random=0, backend=backend)
    except RefusalError as refusal:
        print(f"{target.name:36}{refusal}", flush=True)
        return True
    with env, target.batch(3, 0, num_threads=1, backend=backend) as envs:
        rows_sound, in_rows = play_batch(envs, wild_actions(env.action_spec(), steps))
        one_sound, alone = play_one(env, wild_actions(env.action_spec(), steps // 10))
    verdict = "sound" if rows_sound and one_sound else "FAULT"
    print(f"{target.name:36}diverged {in_rows} times in rows, {alone} alone: {verdict}", flush=True)
    return rows_sound and one_sound
