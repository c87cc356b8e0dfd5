"""Arithmetic and NumPy's functions on terms give what they give on one environment's values."""

import pickle

import numpy as np
import pytest

from physics_tasks.compose import Scene, props, terms
from tests.compose.models import environment, hopper

FORMULAS = {
    "arithmetic": lambda v, w, x, m: (
        1 - (2 * v + w / 3) ** 2 - x / (2 + abs(w)) + 2**x % 0.7 // 0.1
    ),
    "a number against a vector": lambda v, w, x, m: x * v + x,
    "a constant vector": lambda v, w, x, m: np.array([1.0, 2, 3]) * x - [3, 2, 1] * v,
    "a constant matrix": lambda v, w, x, m: np.ones((3, 1)) * v + x,
    "a NumPy number first": lambda v, w, x, m: np.float64(2) * v + np.float32(1),
    "conditions": lambda v, w, x, m: ((v < w) | (x >= 0.1)) & ~(v < 0.2) ^ (w <= x),
    "equality": lambda v, w, x, m: np.stack([np.sign(v) == 1, np.sign(v) != np.sign(w)]),
    "indexing": lambda v, w, x, m: v[1:] * v[0] + w[[2, 0]] + m[-1, ::2] + m[[0, 1], [1, 2]],
    "new axes": lambda v, w, x, m: v[:, None] * w[..., None, :] + m[np.array([True, True, True])],
    "ufuncs": lambda v, w, x, m: np.maximum(np.arctan2(v, x), np.exp(-w)),
    "where": lambda v, w, x, m: np.where(x > 0, v, -1.0),
    "clip": lambda v, w, x, m: np.clip(v, -abs(x), None) + w.clip(-0.1, 0.1) + np.clip(v, max=0),
    "interp": lambda v, w, x, m: np.interp(x, [-1, 0, 1], [3, 0, 5]) + np.round(v, 1),
    "whole sums": lambda v, w, x, m: np.sum(m) + np.mean(v) + w.max() + np.sum(x) + np.std(m),
    "sums along an axis": lambda v, w, x, m: np.sum(m, 0) * m.min(axis=-1) + np.cumsum(v),
    "counts": lambda v, w, x, m: np.argmax(m) + np.count_nonzero(v > 0) + (v > w).any(),
    "norms": lambda v, w, x, m: np.linalg.norm(v) + np.linalg.norm(m, axis=1),
    "joins": lambda v, w, x, m: np.concatenate([v, [1.0], np.stack([x, 2 * x])]),
    "stacks": lambda v, w, x, m: np.stack([v, w], axis=1),
    "products": lambda v, w, x, m: m @ v + v @ m + np.dot(v, w) + np.cross(v, w) + np.eye(3) @ w,
}


def operands():
    v, w = terms.velocity("box"), terms.angular_velocity("box")
    return v, w, terms.position("box", "x"), np.stack([v, w, terms.position("box")])


@pytest.fixture(scope="module")
def simulations():
    """A batch of as many rows as a vector has numbers, so that a wrong axis still broadcasts."""
    scene = Scene()
    scene.attach("box", props.box([0.1] * 3))
    singles = [scene.compile() for _ in range(3)]
    rows = singles[0].batched(3, 1)
    states = np.random.RandomState(0).randn(3, 13)
    for physics, state in [(rows, states), *zip(singles, states, strict=True)]:
        physics.set_state(state)
    return rows, singles


@pytest.mark.parametrize("formula", FORMULAS.values(), ids=FORMULAS)
def test_a_formula_of_terms_is_that_formula_of_their_values(formula, simulations):
    rows, singles = simulations
    term = pickle.loads(pickle.dumps(formula(*operands())))
    expected = [formula(*(one(physics) for one in operands())) for physics in singles]
    assert [np.shape(term(physics)) for physics in singles] == [*map(np.shape, expected)]
    assert term(rows).shape == np.shape(expected)
    np.testing.assert_allclose([term(physics) for physics in singles], expected, 1e-12)
    np.testing.assert_allclose(term(rows), expected, 1e-12)


def test_conditions_add_up_as_numbers_and_functions_are_operands(simulations):
    always = terms.constant(1) > 0
    assert (always + always - (lambda physics: physics.data.time + 0.5))(simulations[1][0]) == 1.5


def test_a_formula_around_a_total_keeps_its_parts():
    total = terms.total(one=terms.constant(1), rest=abs(terms.total(two=terms.constant(-2))) - 9)
    env = environment(hopper(), reward=np.maximum(total, 0) / 2)
    env.reset()
    assert env.step(np.zeros(2)).reward == 0
    assert env.info["reward_parts"] == {"one": 1, "rest": -7, "rest/two": -2}


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda v: np.sort(v), "numpy.sort does not take terms"),
        (lambda v: np.add.reduce(v), "takes its operands and nothing else"),
        (lambda v: v + "a", "takes terms and numbers"),
        (lambda v: v * [v, v], "np.stack"),
        (lambda v: np.interp(v, v, [0, 1]), "not as its settings"),
        (lambda v: np.where(v), "all of its operands"),
        (lambda v: list(v), "not iterable"),
    ],
)
def test_what_terms_cannot_do_is_refused_at_once(mistake, words):
    with pytest.raises(TypeError, match=words):
        mistake(terms.velocity("box"))
