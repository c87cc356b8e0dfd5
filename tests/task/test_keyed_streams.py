import numpy as np

from physics_tasks.task import keyed_streams


def test_each_key_gives_numpys_own_numbers():
    drawn = np.random.default_rng(0).integers(2**32, size=(200, 3))
    keys = np.r_[drawn, drawn % 3, [[2**32 - 1] * 3]]
    expected = [np.random.default_rng(key.tolist()).random(70) for key in keys]
    assert np.array_equal(keyed_streams.fractions(keys, 70), expected)
