"""A row with model fields of its own gives what MuJoCo gives with those values."""

import numpy as np
import pytest

from physics_tasks.table import Table
from tests.backends.compiled import agreement, edits

ROWS = 48
KINDS = [
    pytest.param(kind, marks=() if kind == "common" else pytest.mark.slow) for kind in edits.EDITS
]


def assert_edits_count(pair, states):
    """They agree, in states in which the edits make a difference."""
    agreement.assert_agrees(pair.compare(states))
    unedited = agreement.batch(pair.reference.model, ROWS, "mujoco")
    for backend in (unedited, pair.compiled):
        backend.write_state(states)
        backend.step(1, refresh=True)
    change = agreement.relative_error(pair.compiled.field("qvel"), unedited.field("qvel"))
    assert (change > 1e-4).mean() > 0.3


@pytest.mark.parametrize("kind", KINDS)
def test_each_row_steps_with_its_own_values(kind):
    model = edits.model()
    pair = agreement.Pair(model, ROWS, per_row=edits.EDITS[kind])
    for backend in pair:
        edits.apply(backend, kind)
    assert_edits_count(pair, agreement.scattered(model, ROWS))


@pytest.mark.slow
def test_a_field_can_get_rows_after_steps_and_be_edited_again():
    model = edits.model()
    pair, states = agreement.Pair(model, ROWS), agreement.scattered(model, ROWS)
    agreement.assert_agrees(pair.compare(states))
    for _ in range(2):
        for backend in pair:
            edits.apply(backend, "common")
        assert_edits_count(pair, states)


@pytest.mark.slow
def test_each_row_rests_on_its_own_terrain():
    model = edits.model("hills")
    pair = agreement.Pair(model, ROWS, per_row=["hfield_data"])
    rows, random = list(pair.reference.read_rows([])), np.random.default_rng(0)
    for row in rows:
        row["model"]["hfield_data"] = random.random(model.nhfielddata, np.float32)
    for backend in pair:
        backend.write_rows(Table.of(rows))
    assert_edits_count(pair, agreement.scattered(model, ROWS))
