"""One model with most of what MuJoCo has, and edits of it, each also made to its source."""

import dataclasses
from collections.abc import Callable

import mujoco
import numpy as np

import physics_tasks as pt

XML = """
<mujoco>
  <option timestep=".004" density="1.2" integrator="implicitfast"/>
  <asset>
    <hfield name="hills" nrow="2" ncol="2" size=".3 .3 .1 .1" elevation="0 .2 .4 1"/>
    <mesh name="rock" vertex="0 0 0  .1 0 0  0 .1 0  0 0 .1"/>
    <mesh name="ornament" vertex="0 0 0  .2 0 0  0 .1 0  0 0 .1"/>
    <texture name="check" type="2d" builtin="checker" width="16" height="16"/>
    <material name="plain"/><material name="checked" texture="check"/>
  </asset>
  <worldbody>
    <geom name="floor" type="plane" size="5 5 1"/>
    <geom name="hills" type="hfield" hfield="hills" pos="2 0 0"/>
    <geom name="rock" type="mesh" mesh="rock" pos="-2 0 0"/>
    <geom name="ornament" type="mesh" mesh="ornament" pos="-2 1 0" contype="0" conaffinity="0"/>
    <site name="goal"/><site name="hook" pos="0 1 1.4"/>
    <camera name="chase" mode="track" pos="0 -3 1"/>
    <body name="table" pos=".7 0 .1">
      <inertial pos="0 0 0" mass="1" diaginertia=".01 .01 .01"/>
      <geom name="top" type="box" size=".05 .05 .02"/><geom name="leg" size=".02" pos="0 0 -.05"/>
    </body>
    <body name="marker" mocap="true" pos="0 -1 .5"><geom name="paddle" size=".05"/></body>
    <body name="ball" pos=".85 0 .26" simple="false">
      <freejoint/><inertial pos="0 0 0" mass="1" diaginertia=".01 .01 .01"/>
      <geom name="ball" size=".06" fluidshape="ellipsoid"/>
      <geom name="tail" size=".02" pos="0 0 .1"/>
      <site name="centre"/><camera name="follow" mode="trackcom" pos="0 -1 0"/>
      <light name="lamp" mode="track" pos="0 0 1"/>
    </body>
    <body name="pebble" pos="2 0 .17">
      <freejoint/><inertial pos="0 0 0" mass=".1" diaginertia=".001 .001 .001"/>
      <geom name="pebble" size=".05"/>
    </body>
    <body name="ghost" pos="-1 -1 .06">
      <freejoint/><inertial pos="0 0 0" mass=".1" diaginertia=".001 .001 .001"/>
      <geom name="ghost" size=".05" contype="0" conaffinity="0"/>
    </body>
    <body name="upper" pos="0 1 1">
      <joint name="shoulder" axis="0 1 0" springdamper=".4 .5" range="-60 60"/>
      <inertial pos=".1 0 0" mass="1" diaginertia=".02 .02 .02"/>
      <geom name="upper" type="capsule" size=".03 .1"/>
      <body name="lower" pos=".3 0 0">
        <joint name="elbow" axis="0 1 0" armature=".01"/>
        <inertial pos=".1 0 0" mass=".5" diaginertia=".01 .01 .01"/><site name="tip" pos=".2 0 0"/>
      </body>
    </body>
    <body name="load" pos=".5 1 .8">
      <freejoint/><inertial pos="0 0 0" mass=".2" diaginertia=".001 .001 .001"/>
    </body>
    <body name="glued" pos="0 -1.3 .5">
      <freejoint/><inertial pos="0 0 0" mass=".2" diaginertia=".001 .001 .001"/>
    </body>
  </worldbody>
  <tendon>
    <spatial name="cord" stiffness="5" range="0 .7"><site site="hook"/><site site="tip"/></spatial>
  </tendon>
  <equality>
    <connect name="link" body1="load" body2="lower" anchor="0 0 .2"/>
    <weld name="glue" body1="glued" body2="marker"/>
  </equality>
  <actuator>
    <position name="shoulder" joint="shoulder" kp="20" dampratio="1" inheritrange="1"/>
    <position name="cord" tendon="cord" kp="3" dampratio=".5"/>
    <motor name="elbow" joint="elbow"/>
  </actuator>
</mujoco>"""

TURN = np.array([0.8, 0.0, 0.6, 0.0])
VIEW = (24, 24, "follow")


@dataclasses.dataclass(eq=False)
class Edit:
    """Writes `value` to a field's row, and to the attribute of the element in a spec."""

    field: str
    kind: str
    name: str
    attribute: str | Callable
    value: object
    columns: object = ...

    def __str__(self):
        return f"{self.field}-{self.name}"

    def source(self):
        spec = mujoco.MjSpec.from_string(XML)
        element = getattr(spec, self.kind)(self.name)
        if callable(self.attribute):
            self.attribute(element, self.value)
        elif self.columns is ...:
            setattr(element, self.attribute, self.value)
        else:
            getattr(element, self.attribute)[self.columns] = self.value
        return spec

    def write(self, array):
        """Edits the field of one model."""
        element = getattr(_MODEL, self.kind)(self.name)
        row = element.id
        if self.field.startswith(("qpos", "dof")):
            row = (element.dofadr if self.field[0] == "d" else element.qposadr)[0]
        if self.field == "hfield_data":
            array[:] = self.value
        elif self.columns is ... or array.ndim == 1:
            array[row] = self.value
        else:
            array[row, self.columns] = self.value


_MODEL = mujoco.MjModel.from_xml_string(XML)


def _radians(attribute):
    return lambda joint, value: setattr(joint, attribute, np.degrees(value))


def _first(attribute):
    return lambda element, value: getattr(element, attribute).__setitem__(0, value)


def _reference(joint, value):
    joint.ref = np.degrees(value)


def _relative_pose(weld, value):
    weld.data[3:10] = value


def _heights(hfield, value):
    hfield.userdata = list(value)


def _material(geom, value):
    geom.material = ["plain", "checked"][value]


def _flag(attribute):
    return lambda element, value: setattr(
        element, attribute, type(getattr(element, attribute))(value)
    )


EDITS = [
    Edit("qpos0", "joint", "elbow", _reference, 0.4),
    Edit("qpos_spring", "joint", "shoulder", _radians("springref"), 0.5),
    Edit("body_mass", "body", "ball", "mass", 3),
    Edit("body_mass", "body", "lower", "mass", 2),
    Edit("body_inertia", "body", "lower", "inertia", (0.03, 0.05, 0.04)),
    Edit("body_ipos", "body", "ball", "ipos", (0.03, 0, 0.02)),
    Edit("body_iquat", "body", "ball", "iquat", TURN),
    Edit("body_pos", "body", "lower", "pos", (0.2, 0, 0.1)),
    Edit("body_pos", "body", "table", "pos", (0.85, 0.02, 0.1)),
    Edit("body_pos", "body", "ball", "pos", (0.7, 0.02, 0.3)),
    Edit("body_pos", "body", "marker", "pos", (0.85, 0.02, 0.12)),
    Edit("body_quat", "body", "upper", "quat", TURN),
    Edit("body_quat", "body", "marker", "quat", TURN),
    Edit("body_quat", "body", "ball", "quat", 2 * TURN),
    Edit("body_gravcomp", "body", "ball", "gravcomp", 0.9),
    Edit("dof_armature", "joint", "elbow", "armature", 0.2),
    Edit("jnt_range", "joint", "elbow", _radians("range"), np.array([-0.02, 0.02])),
    Edit("jnt_range", "joint", "shoulder", _radians("range"), np.array([-0.1, 0.1])),
    Edit("jnt_limited", "joint", "shoulder", _flag("limited"), 0),
    Edit("jnt_axis", "joint", "elbow", "axis", (0, 3, 4)),
    Edit("jnt_pos", "joint", "elbow", "pos", (0.05, 0, 0)),
    Edit("geom_pos", "geom", "top", "pos", (0.15, 0, 0)),
    Edit("geom_pos", "geom", "ball", "pos", (-0.1, 0, 0)),
    Edit("geom_quat", "geom", "upper", "quat", 3 * TURN),
    Edit("geom_size", "geom", "top", "size", (0.3, 0.3, 0.02)),
    Edit("geom_size", "geom", "ball", "size", 0.15, 0),
    Edit("geom_type", "geom", "top", _flag("type"), 4),
    Edit("geom_margin", "geom", "top", "margin", 0.1),
    Edit("geom_gap", "geom", "top", "gap", 0.1),
    Edit("geom_contype", "geom", "ghost", "contype", 1),
    Edit("geom_conaffinity", "geom", "ghost", "conaffinity", 1),
    Edit("geom_surfacevel", "geom", "floor", "surfacevel", 0.5, 0),
    Edit("geom_adhesion", "geom", "floor", "adhesion", 5),
    Edit("geom_condim", "geom", "ball", "condim", 6),
    Edit("geom_priority", "geom", "ball", "priority", 1),
    Edit("geom_castshadow", "geom", "ball", "castshadow", False),
    Edit("geom_group", "geom", "ball", "group", 4),
    Edit("geom_matid", "geom", "ball", _material, 1),
    Edit("site_pos", "site", "goal", "pos", (0.5, 0, 0)),
    Edit("site_pos", "site", "centre", "pos", (0.5, 0, 0)),
    Edit("site_pos", "site", "hook", "pos", (0.2, 1, 1.5)),
    Edit("site_quat", "site", "centre", "quat", TURN),
    Edit("cam_pos", "camera", "follow", "pos", (0.2, -2, 0)),
    Edit("cam_quat", "camera", "chase", "quat", TURN),
    Edit("cam_resolution", "camera", "chase", "resolution", (4, 3)),
    Edit("light_pos", "light", "lamp", "pos", (1, 0, 2)),
    Edit("light_dir", "light", "lamp", "dir", (0, 3, -4)),
    Edit("light_active", "light", "lamp", "active", False),
    Edit("light_castshadow", "light", "lamp", "castshadow", False),
    Edit("tendon_stiffness", "tendon", "cord", _first("stiffness"), 0),
    Edit("tendon_damping", "tendon", "cord", _first("damping"), 2),
    Edit("actuator_gainprm", "actuator", "elbow", "gainprm", 3, 0),
    Edit("actuator_biasprm", "actuator", "shoulder", "biasprm", -0.3, 2),
    Edit("actuator_gear", "actuator", "shoulder", "gear", 2, 0),
    Edit("actuator_forcerange", "actuator", "elbow", "forcerange", (-0.05, 0.05)),
    Edit("eq_data", "equality", "link", "data", (0.05, 0, 0.1), slice(0, 3)),
    Edit("eq_data", "equality", "glue", _relative_pose, (0, 0.2, 0.1, *TURN), slice(3, 10)),
    Edit("eq_active0", "equality", "glue", "active", False),
    Edit("hfield_size", "hfield", "hills", "size", (0.5, 0.5, 0.35, 0.1)),
    Edit("hfield_data", "hfield", "hills", _heights, (1, 0.9, 0, 1)),
]

POSES = ("xpos", "xmat", "geom_xpos", "geom_xmat", "site_xpos", "site_xmat", "subtree_com")
POSES += ("cam_xpos", "cam_xmat", "light_xpos", "light_xdir", "ten_length", "qpos", "qvel")


class Watching(pt.ArrayTask):
    def get_observation(self, physics):
        return {name: getattr(physics.data, name) for name in POSES}

    def get_reward(self, physics):
        return physics.data.ncon * 1.0


def environment(task=None, spec=None):
    physics = pt.Physics.from_spec(spec) if spec else pt.Physics.from_xml_string(XML)
    return pt.Environment(physics, task or Watching(), n_sub_steps=10)
