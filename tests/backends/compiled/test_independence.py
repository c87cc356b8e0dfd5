"""A row's results have the same bytes, whatever else is in its batch."""

import functools

import numpy as np
import pytest

from physics_tasks import suite
from tests.backends.compiled import agreement, edits, generated

ROWS, STEPS = 37, 3
MODELS = {
    **{name: functools.partial(generated.model, n) for name, n in generated.EVERYDAY.items()},
    "RK4": functools.partial(generated.model, 27),
    "elliptic cones": functools.partial(generated.model, 25),
    "height field": functools.partial(generated.model, 9),
    "humanoid": lambda: suite.load("humanoid", "run").physics.backend.model,
}
each_model = pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=() if n in generated.EVERYDAY else pytest.mark.slow) for n in MODELS],
)


def made(model, rows, **settings):
    backend = agreement.batch(model, rows, **settings)
    for name in agreement.FIELDS:
        backend.field(name)
    return backend


def results(backend):
    """For each row, the bytes of its state and of each field."""
    arrays = {name: backend.field(name) for name in agreement.FIELDS}
    arrays["state"] = backend.read_state()
    rows = range(*backend.batch_shape)
    return [{name: array[row].tobytes() for name, array in arrays.items()} for row in rows]


def stepped(backend, states):
    backend.write_state(states)
    backend.step(STEPS, refresh=True)
    return results(backend)


def assert_same(actual, expected, rows):
    """`rows` holds the places in both lists, or pairs of a place in each."""
    for row in rows:
        here, there = np.broadcast_to(row, 2)
        differing = [name for name, value in expected[there].items() if actual[here][name] != value]
        assert not differing, f"row {here}"


@functools.cache
def together(name):
    """A model, some states, and their results in one batch on one thread."""
    model = MODELS[name]()
    states = np.random.default_rng(0).permutation(agreement.mixed(model, ROWS))
    backend = made(model, ROWS)
    expected = stepped(backend, states)
    assert not backend.diverged.any()
    assert len(set(backend.field("ncon"))) > 3
    return model, states, expected


@each_model
@pytest.mark.parametrize("rows", [1, 3, 4, 9, ROWS])
def test_neither_neighbours_nor_place_nor_the_number_of_rows_matter(name, rows):
    model, states, expected = together(name)
    backend, random = made(model, rows), np.random.default_rng(rows)
    for _ in range(6):
        chosen = random.permutation(ROWS)[:rows]
        assert_same(stepped(backend, states[chosen]), expected, enumerate(chosen))


@each_model
@pytest.mark.parametrize("threads", [2, 5])
def test_the_number_of_threads_does_not_matter(name, threads):
    model, states, expected = together(name)
    chosen = np.arange(8 * ROWS) % ROWS  # Enough rows to be worth sharing out.
    backend = made(model, len(chosen), threads=threads)
    assert_same(stepped(backend, states[chosen]), expected, enumerate(chosen))


@each_model
def test_masking_its_neighbours_changes_nothing_for_a_row(name):
    model, states, expected = together(name)
    backend, chosen = made(model, ROWS), np.arange(ROWS) % 3 == 1
    backend.write_state(states)
    backend.forward()
    backend.write_state(states)
    before = results(backend)
    with backend.masked(chosen):
        backend.step(STEPS, refresh=True)
    assert_same(results(backend), expected, np.flatnonzero(chosen))
    assert_same(results(backend), before, np.flatnonzero(~chosen))


@each_model
def test_steps_give_the_same_state_in_one_call_or_in_several(name):
    model, states, expected = together(name)
    backend = made(model, ROWS)
    backend.write_state(states)
    for _ in range(STEPS):
        backend.step(1, refresh=True)
    assert_same(results(backend), expected, range(ROWS))


@each_model
@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("qpos", np.nan), ("qpos", 1e30), ("qvel", np.nan), ("qvel", -np.inf), ("qvel", 1e30)),
        *(("ctrl", np.nan), ("qfrc_applied", 1e30)),
    ],
)
def test_a_bad_value_marks_its_row_and_reaches_no_other(name, field, value):
    model, states, expected = together(name)
    backend, bad = made(model, ROWS), np.isin(np.arange(ROWS), (0, 6, ROWS - 1))
    backend.write_state(states)
    backend.field(field)[bad] = value
    backend.step(STEPS, refresh=True)
    np.testing.assert_array_equal(backend.diverged, bad)
    assert_same(results(backend), expected, np.flatnonzero(~bad))

    backend.diverged[:] = False
    assert_same(stepped(backend, states), expected, range(ROWS))
    assert not backend.diverged.any()


def assert_unmoved_by_neighbours(kind, per_row):
    model = edits.model()
    states, edited = agreement.scattered(model, ROWS), np.arange(ROWS) % 4 == 1
    expected = stepped(made(model, ROWS, per_row=per_row), states)
    backend = made(model, ROWS, per_row=per_row)
    edits.apply(backend, kind, edited)
    actual = stepped(backend, states)
    assert_same(actual, expected, np.flatnonzero(~edited))
    assert any(actual[row]["state"] != expected[row]["state"] for row in np.flatnonzero(edited))


@pytest.mark.parametrize(
    "kind",
    [pytest.param(k, marks=() if k == "common" else pytest.mark.slow) for k in edits.EDITS],
)
def test_a_neighbours_edits_to_declared_fields_change_nothing(kind):
    assert_unmoved_by_neighbours(kind, per_row=edits.EDITS[kind])


@pytest.mark.slow
@pytest.mark.parametrize("kind", edits.EDITS)
def test_a_neighbours_edits_to_fields_that_were_shared_change_nothing(kind):
    assert_unmoved_by_neighbours(kind, per_row=())
