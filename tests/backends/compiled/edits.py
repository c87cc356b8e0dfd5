"""A model with a little of everything, and edits that give each row of a batch its own values."""

import mujoco
import numpy as np

XML = """
<mujoco>
  <compiler angle="radian"/>
  <option timestep="0.004"/>
  <asset>
    <hfield name="hills" nrow="3" ncol="4" size="0.6 0.6 0.08 0.1"
            elevation="0 3 1 2  4 1 5 0  2 3 0 4"/>
  </asset>
  <worldbody>
    <geom name="ground" {ground}/>
    <site name="hook" pos="0 0.1 0.5"/>
    <body name="crate" pos="0.15 0 0.08" simple="false">
      <joint type="free"/>
      <geom name="crate" type="box" size="0.1 0.08 0.06" mass="2"/>
      <site name="lid" pos="0 0 0.06" size="0.15"/>
    </body>
    <body name="arm" pos="-0.05 0 0.2">
      <joint name="lift" type="slide" axis="0 0 1" range="-0.15 0.1" damping="1"/>
      <joint name="swing" axis="0 1 0" range="-0.5 1.2" stiffness="2" armature="0.01"/>
      <geom name="arm" type="capsule" fromto="0 0 0 0.2 0 0" size="0.04" mass="1"/>
      <body name="hand" pos="0.2 0 0">
        <joint name="wrist" axis="0 0 1" frictionloss="0.05"/>
        <geom name="hand" size="0.06" pos="0.08 0 0" mass="0.5"/>
        <site name="palm" pos="0.08 0 0" size="0.08"/>
      </body>
    </body>
  </worldbody>
  <tendon>
    <spatial name="string" range="0 0.5" stiffness="10">
      <site site="hook"/><site site="palm"/>
    </spatial>
    <fixed name="belt" damping="0.1">
      <joint joint="swing" coef="0.3"/><joint joint="wrist" coef="-0.2"/>
    </fixed>
  </tendon>
  <equality><joint joint1="lift" joint2="wrist" polycoef="0 0.02 0 0 0" solref="0.1 1"/></equality>
  <actuator>
    <position joint="swing" kp="5" kv="0.1" ctrlrange="-1 1" forcerange="-3 3"/>
    <general tendon="belt" dyntype="filter" dynprm="0.05" gainprm="2"/>
  </actuator>
  <sensor>
    <touch site="palm"/><touch site="lid"/><accelerometer site="palm"/><rangefinder site="lid"/>
    <subtreecom body="arm"/><subtreeangmom body="arm"/>
  </sensor>
</mujoco>"""
GROUNDS = {"plane": 'type="plane" size="1 1 0.1"', "hills": 'type="hfield" hfield="hills"'}
_DISABLE = mujoco.mjtDisableBit


def model(ground="plane"):
    return mujoco.MjModel.from_xml_string(XML.format(ground=GROUNDS[ground]))


def _scaled(values, random):
    return values * random.uniform(0.75, 1.25, values.shape)


def _scaled_whole(values, random):
    """By one factor for each element, which keeps an inertia's triangle inequality."""
    return values * random.uniform(0.75, 1.25, (*values.shape[:-1], 1))


def _raised(most):
    """Zeros too become something, which a kernel that had folded them away would miss."""
    return lambda values, random: values + random.uniform(0, most, values.shape)


def _moved(values, random):
    """All but the first element, which is the world's or the ground's."""
    values[:, 1:] += random.uniform(-0.02, 0.02, values[:, 1:].shape)
    return values


def _turned(values, random):
    values[:, 1:] += random.uniform(-0.2, 0.2, values[:, 1:].shape)
    return values / np.linalg.norm(values, axis=-1, keepdims=True)


def _lifted(values, random):
    values[:, 1:] = random.uniform(0, 1, values[:, 1:].shape)
    return values


def _in_turn(*choices):
    """Each row takes the next choice. Few rows differ, as each kind may need a kernel."""

    def edit(values, random):
        for row in range(len(values)):
            values[row] = choices[row % len(choices)]
        return values

    return edit


# By kind, each field's function from the rows' present values to their new ones.
EDITS = {
    "common": {
        "body_mass": _scaled,
        "geom_friction": _scaled,
        "geom_size": _scaled,
        "dof_damping": _raised(0.2),
        "body_pos": _moved,
        "opt.gravity": _raised(2),
        "opt.timestep": _scaled,
    },
    "inertias and springs": {
        "body_inertia": _scaled_whole,
        "body_ipos": _moved,
        "body_gravcomp": _lifted,
        "dof_armature": _raised(0.02),
        "dof_frictionloss": _raised(0.2),
        "jnt_stiffness": _raised(3),
        "tendon_stiffness": _raised(10),
        "tendon_damping": _raised(1),
        "opt.viscosity": _raised(0.2),
        "opt.density": _raised(100),
        "opt.wind": _raised(2),
    },
    "frames": {
        "body_quat": _turned,
        "geom_pos": _moved,
        "geom_quat": _turned,
        "site_pos": _moved,
        "site_quat": _turned,
        "site_size": _scaled,
        "jnt_pos": _moved,
        "jnt_axis": _turned,
    },
    "constraints": {
        "jnt_range": _scaled,
        "jnt_margin": _raised(0.05),
        "jnt_solref": _scaled,
        "tendon_range": _scaled,
        "geom_margin": _raised(0.02),
        "geom_solref": _scaled,
        "geom_solimp": _in_turn((0.9, 0.95, 0.001, 0.5, 2), (0.5, 0.99, 0.05, 0.3, 3)),
        "eq_data": _raised(0.02),
        "opt.impratio": _raised(5),
    },
    "actuators": {
        "actuator_gear": _scaled,
        "actuator_gainprm": _scaled,
        "actuator_biasprm": _scaled,
        "actuator_dynprm": _scaled,
        "actuator_ctrlrange": _scaled,
        "actuator_forcerange": _scaled,
        "wrap_prm": _scaled,
    },
    "integers": {
        "geom_contype": _in_turn((1, 1, 1, 1), (1, 2, 1, 1), (1, 1, 1, 1)),
        "geom_conaffinity": _in_turn((1, 1, 1, 1), (3, 2, 1, 1), (1, 1, 1, 1)),
        "geom_condim": _in_turn((3, 3, 3, 3), (1, 6, 1, 4), (3, 3, 3, 3)),
        "jnt_limited": _in_turn((0, 1, 1, 0), (0, 1, 1, 0), (0, 0, 1, 0)),
        "opt.disableflags": _in_turn(0, 0, _DISABLE.mjDSBL_GRAVITY | _DISABLE.mjDSBL_CONTACT),
    },
}


def apply(backend, kind, rows=slice(None)):
    """Makes the edits of one kind, in some rows or in all. They are the same on any back end."""
    random = np.random.default_rng(0)
    for name, edit in EDITS[kind].items():
        values = backend.expand(name)
        values[rows] = edit(values.copy(), random)[rows]
    backend.follow_edits()
