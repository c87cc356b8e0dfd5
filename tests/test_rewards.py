import math

import numpy as np
import pytest
from dm_control.utils import rewards as theirs

from physics_tasks.rewards import tolerance
from tests.compare import assert_close

SIGMOIDS = "gaussian hyperbolic long_tail reciprocal tanh_squared cosine linear quadratic"
X = np.array([-30, -2.5, -1, -0.3, 0, 0.2, 1, 1.01, 1.7, 2, 4, 50])


@pytest.mark.parametrize("sigmoid", SIGMOIDS.split())
@pytest.mark.parametrize("bounds", [(0, 0), (1, 1), (-1, 1), (1, math.inf), (-math.inf, 0)])
@pytest.mark.parametrize(("margin", "value"), [(0, 0.1), (1, 0.1), (2.5, 0.6)])
def test_it_matches_dm_control_on_numbers_and_arrays(sigmoid, bounds, margin, value):
    arguments = (bounds, margin, sigmoid, value)
    expected = theirs.tolerance(X, *arguments)
    assert_close(tolerance(X, *arguments), expected, 1e-14)
    assert_close([tolerance(x, *arguments) for x in X.tolist()], expected, 1e-14)


def test_bounds_and_margins_may_be_arrays():
    lower, margin = np.linspace(-2, 2, len(X)), np.arange(len(X)) % 3
    cases = zip(X, lower, margin, strict=True)
    expected = [theirs.tolerance(x, (low, low + 1), m) for x, low, m in cases]
    assert_close(tolerance(X, (lower, lower + 1), margin), expected, 1e-14)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sigmoid", SIGMOIDS.split())
def test_far_away_it_is_zero_without_overflow(sigmoid):
    assert tolerance(1e300, margin=1, sigmoid=sigmoid) < 1e-12
    assert (tolerance(np.array([1e300, -math.inf]), margin=1, sigmoid=sigmoid) < 1e-12).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bounds": (1, 0)}, "lower bound"),
        ({"margin": -1}, "negative"),
        ({"margin": 1, "sigmoid": "gausian"}, "did you mean 'gaussian'"),
        ({"margin": 1, "value_at_margin": 0}, "value_at_margin"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        tolerance(0.0, **arguments)
