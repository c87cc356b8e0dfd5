import numpy as np
import pytest
from numpy.testing import assert_array_equal

import physics_tasks as pt
from physics_tasks import suite
from tests import reference
from tests.render.scenes import model_xml

SIZE = {"height": 24, "width": 32}
SLIDER = model_xml(
    """<body pos="0 0 .5"><joint name="x" type="slide" axis="1 0 0"/>
         <geom size=".3" mass=".001"/></body>""",
    rest='<actuator><motor joint="x"/></actuator>',  # Its control is unlimited.
)
SOURCES = {
    "physics": lambda: pt.Physics.from_xml_string(SLIDER),
    "model": lambda: pt.Physics.from_xml_string(SLIDER).model.ptr,
    "environment": lambda: suite.load("reacher", "easy"),
    "batch": lambda: suite.load_batch("reacher", "easy", 2),
    "looped batch": lambda: pt.batch(lambda: reference.load("reacher", "easy", None), 2),
    "dm_control's physics": lambda: reference.mujoco.Physics.from_xml_string(SLIDER),
}


@pytest.mark.parametrize("name", SOURCES)
def test_the_seed_decides_the_frames(name):
    source = SOURCES[name]()
    first, again, other = (
        np.array(list(pt.iter_frames(source, 3, 5, seed=seed, **SIZE))) for seed in (0, 0, 1)
    )
    assert first.shape == (3, 1, *[2] * ("batch" in name), 24, 32, 3)
    assert_array_equal(first, again)
    assert (first != other).any()
    assert (first[0] != first[-1]).any()


def test_a_physics_is_left_as_it_was():
    physics = SOURCES["physics"]()
    list(pt.iter_frames(physics, 2, **SIZE))
    assert physics.time() == 0


def test_an_action_is_drawn_for_every_step_whatever_the_steps_per_frame():
    physics = SOURCES["physics"]()
    each = list(pt.iter_frames(physics, 12, 1, seed=0, **SIZE))
    assert_array_equal(list(pt.iter_frames(physics, 3, 4, seed=0, **SIZE)), each[3::4])


def test_each_camera_gives_its_own_picture():
    env = suite.load("walker", "walk")
    cameras = [0, "back", {"camera_id": -1, "height": 10, "depth": True}]
    side, back, depth = next(pt.iter_frames(env, 1, cameras=cameras, **SIZE))
    assert_array_equal(side, env.render(24, 32, 0))
    assert_array_equal(back, env.render(24, 32, "back"))
    assert_array_equal(depth, env.render(10, 32, depth=True))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"num_frames": 0}, ValueError, "num_frames"),
        ({"steps_per_frame": 1.5}, ValueError, "steps_per_frame"),
        ({"physics_or_env": "walker"}, TypeError, "got 'walker'"),
    ],
)
def test_bad_arguments_are_refused_before_the_first_frame(arguments, error, message):
    with pytest.raises(error, match=message):
        pt.iter_frames(**{"physics_or_env": SOURCES["physics"](), "num_frames": 1} | arguments)
