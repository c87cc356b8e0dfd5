import copy

import numpy as np

from physics_tasks.task.noise import NoiseStreams
from physics_tasks.task.state import State

SIZE, BLOCK, SALT = 500, 4, 2


def vector(seed, count):
    block = np.random.default_rng([SALT, seed, count // BLOCK]).standard_normal((BLOCK, SIZE))
    return block[count % BLOCK]


def test_a_vector_follows_from_its_seed_and_count_whatever_came_before():
    random, state = np.random.default_rng(0), State((3,))
    noise = NoiseStreams(state, [5, 6, 7], SIZE, SALT)
    saved = copy.deepcopy(vars(state))
    for event in random.choice(["all", "some", "restart", "save", "restore", "copy"], 300):
        rows = random.random(3) < 0.5
        if event in ("all", "some"):
            noise.advance(1 if event == "all" else rows)
        elif event == "restart":
            noise.restart(random.integers(9, size=3).tolist(), rows & (random.random() < 0.3))
        elif event == "save":
            saved = copy.deepcopy(vars(state))
        elif event == "restore":
            vars(state).update(copy.deepcopy(saved))
        else:
            noise, state = copy.deepcopy((noise, state))
        expected = [*map(vector, state.seeds, state.counts)]
        np.testing.assert_array_equal(noise.peek(), expected)
