"""One call on the compiled back end gives what MuJoCo gives, over models that mix every feature."""

import functools

import mujoco
import numpy as np
import pytest

from tests.backends.compiled import agreement, generated

SEEDS = range(30)
STATES = 256
each_everyday = pytest.mark.parametrize("seed", generated.EVERYDAY.values(), ids=generated.EVERYDAY)
in_one_process = pytest.mark.xdist_group("generated models")


@functools.cache
def comparisons(seed):
    """By call. A model is tried with derived fields that lag or with fresh ones, in turn."""
    model, lagging = generated.model(seed), seed % 2 == 1
    states = agreement.mixed(model, STATES, seed)
    pair = agreement.Pair(model, STATES, lagging=lagging)
    calls = ["lagging step"] if lagging else ["step", "forward"]
    results = {call: pair.compare(states, call) for call in calls}
    assert not pair.reference.diverged.any()
    return results


def test_the_models_have_every_feature_between_them():
    assert {name for seed in SEEDS for name in generated.features_of(seed)} == {*generated.FEATURES}


@pytest.mark.parametrize("group", generated.GROUPS)
def test_a_model_can_be_made_without_some_features(group):
    left_out = generated.GROUPS[group]
    for seed in SEEDS[:3]:
        assert generated.model(seed, left_out).nv
        fallbacks = {"hinge", "sphere"}  # A body needs some joint and some shape.
        assert {*generated.features_of(seed, left_out)} & {*left_out} <= fallbacks


@each_everyday
def test_scattered_states_reach_limits_and_make_moving_bodies_touch(seed):
    model = generated.model(seed)
    data, counts = mujoco.MjData(model), []
    for state in agreement.scattered(model, 64):
        mujoco.mj_setState(model, data, state, mujoco.mjtState.mjSTATE_INTEGRATION)
        mujoco.mj_forward(model, data)
        moving = model.body_treeid[model.geom_bodyid[data.contact.geom]] >= 0
        counts.append((data.nl, moving.all(axis=1).sum(), (~moving).any(axis=1).sum()))
    assert (np.mean(np.array(counts) > 0, axis=0) > 0.4).all()


@each_everyday
@pytest.mark.parametrize("call", agreement.CALLS)
def test_a_call_gives_mujocos_state_fields_and_sensors(seed, call):
    model = generated.model(seed)
    agreement.assert_agrees(agreement.compare(model, agreement.mixed(model, 64), call))


@each_everyday
def test_rare_fields_are_mujocos_too(seed):
    model = generated.model(seed)
    states = agreement.scattered(model, 8)
    comparison = agreement.compare(model, states, fields=agreement.RARE_FIELDS)
    assert comparison.errors.keys() >= {*agreement.RARE_FIELDS}
    agreement.assert_agrees(comparison)


@each_everyday
def test_several_steps_in_one_call_are_mujocos(seed):
    model = generated.model(seed)
    states, pair = agreement.mixed(model, 32), agreement.Pair(model, 32)
    for backend in pair:
        backend.write_state(states)
        backend.step(4, refresh=True)
    for name in ("time", "qpos", "qvel", "xpos", "qacc", "sensordata"):
        error = agreement.relative_error(*(backend.field(name) for backend in pair))
        assert np.median(error) < 100 * agreement.MEDIAN, name


@pytest.mark.slow
@in_one_process
@pytest.mark.parametrize("seed", SEEDS)
def test_any_mix_of_features_gives_mujocos_numbers(seed):
    for comparison in comparisons(seed).values():
        agreement.assert_agrees(comparison)


@pytest.mark.slow
@in_one_process
def test_outliers_are_rare_over_all_the_models():
    steps = [one for seed in SEEDS for call, one in comparisons(seed).items() if call != "forward"]
    agreement.assert_outliers_are_rare(agreement.pooled(steps))
