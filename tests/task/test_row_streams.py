"""Each row of a batch draws, bit for bit, what its own stream would."""

import numpy as np
import pytest

from physics_tasks.table import Table
from physics_tasks.task.rejection import uniform_until
from physics_tasks.task.row_generators import RowGenerators
from physics_tasks.task.row_twisters import OneTwister, RowTwisters

SEEDS = [0, 7, 2**32 - 1, [3, 1], 12345]
ROWS = len(SEEDS)
PER_ROW = np.arange(1.0, ROWS + 1)[:, None]
DRAWS = [
    ("random", ()),
    ("standard_normal", ()),
    ("uniform", (-0.3, 2)),
    ("uniform", (-PER_ROW, PER_ROW * [1, 2, 3])),
    ("normal", (1, 0.1)),
    ("normal", (PER_ROW, [0, 1, 2])),
    ("randint", (10,)),
    ("randint", (4, 5)),
    ("randint", (-3, 3 * PER_ROW.astype(int))),
    ("randint", (0, [1, 2**32, 2**32 + 1])),
    ("randint", (-(2**62), 2**62 + 9)),
    ("randint", (2**63,)),
]


def make():
    streams = RowTwisters(ROWS)
    streams.seed_rows(dict(enumerate(SEEDS)))
    return streams, [np.random.RandomState(seed) for seed in SEEDS]


def assert_same_states(streams, alone):
    for row, one in enumerate(alone):
        np.testing.assert_equal(streams.get_states()[row]["state"], one.get_state(legacy=False))


@pytest.mark.parametrize("seed", range(3))
def test_any_mix_of_draws_masks_and_resets_gives_each_row_its_own_numbers(seed):
    (streams, alone), choose, scratch = make(), np.random.default_rng(seed), OneTwister()
    for _ in range(600):  # Each stream goes through its 624 words several times.
        method, parameters = DRAWS[choose.integers(len(DRAWS))]
        rows = choose.random(ROWS) < choose.choice([0.5, 1])
        with streams.masked(rows):
            drawn = getattr(streams, method)(*parameters, size=(ROWS, 3))
        assert not drawn[~rows].any()
        for row in np.flatnonzero(rows):
            own = [np.broadcast_to(parameter, (ROWS, 3))[row] for parameter in parameters]
            expected = getattr(alone[row], method)(*own, size=3)
            np.testing.assert_array_equal(drawn[row], expected, strict=True)
        row, count = choose.integers(ROWS), choose.integers(4)
        streams.load(row, scratch)
        assert scratch.random.randn(count).tolist() == alone[row].randn(count).tolist()
        streams.store(row, scratch)
    assert_same_states(streams, alone)


@pytest.mark.parametrize("shape", [(), (0,), (2, 700)])
def test_a_row_may_draw_any_shape(shape):
    streams, alone = make()
    for method in ("rand", "randn"):
        expected = [getattr(one, method)(*shape) for one in alone]
        np.testing.assert_array_equal(getattr(streams, method)(ROWS, *shape), expected)
    np.testing.assert_array_equal(
        streams.randint(6, size=(ROWS, *shape)), [one.randint(6, size=shape) for one in alone]
    )


def test_a_state_moves_between_a_row_and_a_random_state():
    streams, alone = make()
    alone[1].randn(3)
    streams.set_states(Table.of([{"state": one.get_state(legacy=False)} for one in alone]))
    assert_same_states(streams, alone)
    with pytest.raises(ValueError, match="PCG64"):
        streams.set_states(Table.of([{"state": np.random.PCG64(0).state}] * ROWS))


@pytest.mark.parametrize(
    ("method", "parameters", "message"),
    [
        ("normal", (0, 2 - PER_ROW), "scale from 0 up"),
        ("uniform", (0, np.where(PER_ROW > 2, np.inf, 1)), "finite bounds"),
        ("randint", (PER_ROW.astype(int), 3), "below high"),
    ],
)
def test_a_bad_parameter_is_refused_only_in_a_row_that_draws(method, parameters, message):
    streams, alone = make()
    with pytest.raises(ValueError, match=message):
        getattr(streams, method)(*parameters)
    assert_same_states(streams, alone)
    with streams.masked(np.arange(ROWS) < 2), np.errstate(invalid="ignore"):
        assert not getattr(streams, method)(*parameters)[2:].any()


def make_generators():
    streams = RowGenerators(ROWS)
    streams.seed_rows(dict(enumerate(SEEDS)))
    return streams, [np.random.default_rng(seed) for seed in SEEDS]


@pytest.mark.parametrize("made", [make, make_generators])
def test_either_kind_of_stream_rejects_and_draws_as_it_would_alone(made):
    (streams, alone), choose = made(), np.random.default_rng(0)
    bounds, is_rare = ((0, -1), (1, 2)), lambda point: point.sum(-1) > 2
    for _ in range(20):
        rows = choose.random(ROWS) < 0.6
        with streams.masked(rows):
            drawn = np.c_[uniform_until(streams, *bounds, is_rare), streams.normal(1, 2, (ROWS, 3))]
        assert not drawn[~rows].any()
        for row in np.flatnonzero(rows):
            expected = [*uniform_until(alone[row], *bounds, is_rare), *alone[row].normal(1, 2, 3)]
            assert drawn[row].tolist() == expected


def test_a_draw_without_the_batch_axis_is_refused():
    with pytest.raises(ValueError, match=r"size=physics\.batch_shape"):
        make()[0].uniform(size=3)
