"""Contacts that are many, or whose normal or position the geometry leaves open."""

import itertools

import mujoco
import numpy as np
import pytest

from tests.backends.compiled import agreement

ROWS = 8
SHAPES = """
<mujoco>
  <worldbody>
    <geom type="plane" size="1 1 0.1"/>
    <body name="rod" pos="0 0 2"><freejoint/><geom type="capsule" size="0.0625 0.25"/></body>
    <body name="peg" pos="2 0 2"><freejoint/><geom type="capsule" size="0.0625 0.125"/></body>
    <body name="ball" pos="4 0 2"><freejoint/><geom size="0.125"/></body>
    <body name="bead" pos="6 0 2"><freejoint/><geom size="0.0625"/></body>
  </worldbody>
</mujoco>"""
UPRIGHT, INVERTED = (1, 0, 0, 0), (0, 1, 0, 0)
ALONG_X = (0.5, 0.5, 0.5, 0.5)  # Its matrix is exact.
LEANING = np.array([4, 1, 2, 2]) / 5
# The poses of the bodies that take part, and the number of contacts that MuJoCo finds.
POSES = {
    "parallel capsules": ({"peg": (0.12, 0, 2.0625, *UPRIGHT)}, 2),
    "opposed capsules": ({"peg": (0.12, 0, 2.0625, *INVERTED)}, 2),
    "parallel capsules that overlap in part": ({"peg": (0, 0.12, 2.25, *UPRIGHT)}, 2),
    "parallel capsules that lean": (
        {"rod": (0, 0, 2, *LEANING), "peg": (0.03, 0.11, 2, *LEANING)},
        2,
    ),
    "capsules end to end": ({"peg": (0, 0, 2.49, *UPRIGHT)}, 2),
    "capsules whose axes cross": ({"peg": (0, 0, 2, *ALONG_X)}, 1),
    "concentric spheres": ({"bead": (4, 0, 2, *UPRIGHT)}, 1),
    "concentric spheres that are turned": ({"bead": (4, 0, 2, *ALONG_X)}, 1),
    "a sphere on a capsule's axis": ({"bead": (0, 0, 2.125, *UPRIGHT)}, 1),
    "an upright capsule on a plane": ({"rod": (0, 0, 0.31, *UPRIGHT)}, 1),
    "an inverted capsule on a plane": ({"rod": (0, 0, 0.31, *INVERTED)}, 1),
    "a level capsule on a plane": ({"rod": (0, 0, 0.06, *ALONG_X)}, 2),
}


@pytest.mark.parametrize(("poses", "contacts"), POSES.values(), ids=POSES)
def test_a_degenerate_contact_is_mujocos(poses, contacts):
    model = mujoco.MjModel.from_xml_string(SHAPES)
    pair = agreement.Pair(model, ROWS)
    qpos, qvel = pair.reference.field("qpos"), pair.reference.field("qvel")
    for body, pose in poses.items():
        start = model.jnt_qposadr[model.body(body).jntadr[0]]
        qpos[::2, start : start + 7] = pose  # Their neighbours touch nothing.
    qvel[2:] = np.random.default_rng(0).normal(0, 0.3, qvel[2:].shape)
    errors = pair.errors(pair.reference.read_state(), "forward")
    assert pair.reference.field("ncon").tolist() == [contacts, 0] * (ROWS // 2)
    assert not {name: error.max() for name, error in errors.items() if error.max() > 1e-7}


def pile(shapes, cone):
    """Five free clusters of eight geoms each, all in one place."""
    corners = itertools.product((-0.05, 0.05), repeat=3)
    geoms = "".join(
        f'<geom type="{shape}" size="0.06 0.04 0.05" pos="{x} {y} {z}"/>'
        for (x, y, z), shape in zip(corners, itertools.cycle(shapes))
    )
    bodies = f'<body pos="0 0 0.08"><freejoint/>{geoms}</body>' * 5
    return mujoco.MjModel.from_xml_string(f"""
        <mujoco>
          <option cone="{cone}"/>
          <size memory="16M"/>
          <worldbody><geom type="plane" size="1 1 0.1"/>{bodies}</worldbody>
        </mujoco>""")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shapes", "cone"), [(("sphere", "capsule"), "pyramidal"), (("box", "sphere"), "elliptic")]
)
def test_no_contact_of_a_pile_is_dropped(shapes, cone):
    model, rows = pile(shapes, cone), 9
    pair, states = agreement.Pair(model, rows), agreement.scattered(model, rows)
    poses = states[:, pair.reference.components["qpos"]].reshape(rows, -1, 7)
    poses[:, :, :2] *= np.linspace(0, 2, rows)[::-1, None, None] ** 3  # The last is the densest.
    for call in ("step", "forward"):
        agreement.assert_agrees(pair.compare(states, call))
    np.testing.assert_array_equal(pair.compiled.field("ncon"), pair.reference.field("ncon"))
    assert pair.compiled.field("ncon").max() > 300
    assert not pair.compiled.diverged.any()
