import numpy as np
import pytest
from dm_env import specs
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple

from physics_tasks.adapters.spaces import converter, to_space

BIG = np.iinfo(np.int64)


@pytest.mark.parametrize(
    ("spec", "space"),
    [
        (specs.Array((), float), Box(-np.inf, np.inf, (), np.float64)),
        (specs.Array((2, 3, 3), np.uint8), Box(0, 255, (2, 3, 3), np.uint8)),
        (specs.BoundedArray((4,), np.uint8, 0, 255), Box(0, 255, (4,), np.uint8)),
        (specs.Array((2,), np.int8), Box(-128, 127, (2,), np.int8)),
        (specs.Array((2,), bool), Box(0, 1, (2,), bool)),
        (
            specs.BoundedArray((2,), np.float32, [-1, 0], 2),
            Box(np.float32([-1, 0]), np.float32([2, 2])),
        ),
        (specs.DiscreteArray(3), Discrete(3)),
        (specs.BoundedArray((), int, -1, 1), Discrete(3, start=-1)),
        (specs.BoundedArray((2,), int, [0, 2], [1, 5]), MultiDiscrete([2, 4], start=[0, 2])),
        (specs.BoundedArray((1,), int, BIG.min, BIG.max), Box(BIG.min, BIG.max, (1,), np.int64)),
        (
            {"a": (specs.DiscreteArray(2), specs.Array((1,), np.float32))},
            Dict(a=Tuple([Discrete(2), Box(-np.inf, np.inf, (1,))])),
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_each_kind_of_spec_has_its_space(spec, space):
    assert to_space(spec) == space
    assert to_space(spec).dtype == space.dtype


def test_keys_keep_their_order():
    assert list(to_space(dict.fromkeys("zab", specs.Array((), float)))) == ["z", "a", "b"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_unlimited_control_is_unbounded_so_its_samples_are_small(dtype):
    space = to_space(specs.BoundedArray((2,), dtype, [-1e10, -1], [1e10, 1]))
    assert space.high.tolist() == [np.inf, 1]
    space.seed(0)
    assert abs(space.sample()).max() < 10


@pytest.mark.filterwarnings("error")
def test_elements_have_the_types_that_gymnasium_expects():
    space = to_space(spec := {"x": specs.Array((), float), "pair": [specs.DiscreteArray(2)] * 2})
    element = converter(spec)({"pair": [np.int32(1), 0], "x": np.float64(3)})
    assert element in space
    assert element == {"x": 3, "pair": (1, 0)}
    assert [type(element["x"]), type(element["pair"][0])] == [np.ndarray, np.int64]


def test_a_spec_of_text_is_refused():
    with pytest.raises(TypeError, match="no Gymnasium space matches StringArray"):
        to_space({"name": specs.StringArray(())})
