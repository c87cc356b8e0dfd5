import numpy as np
import pytest

from physics_tasks.adapters.networks import network_inputs

A, B, SECRET = np.array([[1.0, 2]]), np.array([3]), np.array([[9.0]])


@pytest.mark.parametrize(
    ("observation", "actor", "critic"),
    [
        ({"a": A, "b": B}, [1, 2, 3], [1, 2, 3]),
        ({"a": A, "b": B, "critic": SECRET}, [1, 2, 3], [9]),
        ({"b": B, "critic": SECRET, "policy": A}, [1, 2], [9]),
        ({"actor": A, "policy": B}, [1, 2], [1, 2]),
        ({"actor": {"a": A, "b": B}, "critic": {"a": A, "b": SECRET}}, [1, 2, 3], [1, 2, 9]),
    ],
)
def test_the_actor_never_gets_what_is_meant_for_the_critic(observation, actor, critic):
    inputs = network_inputs(observation, 1)
    assert (inputs["actor"].tolist(), inputs["critic"].tolist()) == ([actor], [critic])


def test_a_stack_of_pictures_has_its_frames_along_the_channels():
    frames = np.random.default_rng(0).integers(256, size=(2, 4, 8, 6, 3), dtype=np.uint8)
    inputs = network_inputs({"pixels": frames}, 2)
    assert (inputs["pixels"].shape, inputs["actor"].shape) == ((2, 12, 8, 6), (2, 0))
    np.testing.assert_allclose(inputs["pixels"][:, 3 * 2 + 1], frames[:, 2, ..., 1] / 255, 1e-6)
