"""The tasks of compose.py, in dm_control's Composer.

They are written for speed: one entity, and array operations in place of Composer's variations.
"""

import math
import os
from pathlib import Path

import mujoco
import numpy as np
from mako.template import Template

from physics_tasks.compose import arenas

os.environ.setdefault("MUJOCO_GL", "disable")  # Nothing is drawn.

from dm_control import composer, mjcf
from dm_control.composer.observation import observable
from dm_control.utils import rewards

EXAMPLES = Path(__file__).parents[1] / "examples"
MASS, FRICTION = (0.8, 1.2), (0.5, 1.5)

_LEGS = ("front_left", "back_left", "back_right", "front_right")


class Randomised(composer.Task):
    """A task on a floor, with new masses and frictions in each episode."""

    def __init__(self, xml: str, control_timestep: float, time_limit: float) -> None:
        self.model = mjcf.from_xml_string(xml)
        self.model.worldbody.add("geom", type="plane", size=(1, 1, 1))
        self.observed: dict[str, observable.Observable] = {}
        self._entity = composer.ModelWrapperEntity(self.model)
        self._originals: list[np.ndarray] = []
        self._time_limit = time_limit
        self.set_timesteps(control_timestep, self.model.option.timestep)

    @property
    def root_entity(self) -> composer.Entity:
        return self._entity

    @property
    def task_observables(self) -> dict[str, observable.Observable]:
        return self.observed

    def environment(self, recompile: bool = False) -> composer.Environment:
        """This task, ready to step. Composer's own default is to `recompile` at each reset."""
        for each in self.observed.values():
            each.enabled = True
        return composer.Environment(
            self,
            self._time_limit,
            random_state=0,
            strip_singleton_obs_buffer_dim=True,
            recompile_mjcf_every_episode=recompile,
        )

    def set_model(self, physics: mjcf.Physics, mass: np.ndarray, friction: np.ndarray) -> None:
        """Scales the original values by these factors."""
        model = physics.model
        fields = (model.body_mass, model.body_inertia, model.geom_friction)
        self._originals = self._originals or [field.copy() for field in fields]
        for field, value, factor in zip(
            fields, self._originals, (mass, mass, friction), strict=True
        ):
            field[...] = (value.T * factor).T
        mujoco.mj_setConst(model.ptr, physics.data.ptr)

    def initialize_episode(self, physics: mjcf.Physics, random: np.random.RandomState) -> None:
        bodies, geoms = physics.model.nbody, physics.model.ngeom
        self.set_model(physics, random.uniform(*MASS, bodies), random.uniform(*FRICTION, geoms))

    def get_discount(self, physics: mjcf.Physics) -> float:
        return 0.0 if self.should_terminate_episode(physics) else 1.0


class Chase(Randomised):
    """The rover of examples/own_task.py."""

    def __init__(self) -> None:
        super().__init__((EXAMPLES / "rover.xml").read_text(), 0.02, time_limit=10)
        model = self.model
        for wall in arenas.walls(size=1, height=0.15).body("walls").geoms:
            model.worldbody.add("geom", type="box", pos=wall.pos, size=wall.size)
        self._rover, self._ball = model.find("body", "chassis"), model.worldbody.add("body")
        self._ball.add("freejoint")
        self._ball.add("geom", size=[0.07], mass=0.1)
        self._touch = model.sensor.add("contact", subtree1=self._rover, subtree2=self._ball)
        wheels = [model.find("joint", side) for side in ("left", "right")]
        self.observed["ball"] = observable.Generic(self._ball_ahead)
        self.observed["wheels"] = observable.MJCFFeature("qvel", wheels)

    def _ball_ahead(self, physics: mjcf.Physics) -> np.ndarray:
        rover = physics.bind(self._rover)
        return ((physics.bind(self._ball).xpos - rover.xpos) @ rover.xmat.reshape(3, 3))[:2]

    def initialize_episode(self, physics: mjcf.Physics, random: np.random.RandomState) -> None:
        super().initialize_episode(physics, random)
        qpos = physics.data.qpos
        while True:
            half = random.uniform(-math.pi, math.pi) / 2
            qpos[:7] = *random.uniform(-0.9, 0.9, 2), 0.06, math.cos(half), 0, 0, math.sin(half)
            qpos[9:12] = *random.uniform(-0.9, 0.9, 2), 0.07
            physics.forward()
            if not (physics.data.contact.dist < -1e-6).any():
                return

    def get_reward(self, physics: mjcf.Physics) -> float:
        gap = np.linalg.norm(physics.bind(self._ball).xpos - physics.bind(self._rover).xpos)
        return rewards.tolerance(gap, margin=1) + bool(physics.bind(self._touch).sensordata > 0)

    def should_terminate_episode(self, physics: mjcf.Physics) -> bool:
        return physics.bind(self._rover).xmat[8] < 0


class Run(Randomised):
    """`ant run`."""

    def __init__(self) -> None:
        xml = Template(filename=str(arenas.XML / "ant.xml.mako")).render()
        super().__init__(xml, 0.05, time_limit=25)
        model = self.model
        self._torso, self._travel = model.find("body", "torso"), model.find("sensor", "travel")
        self._joints = [model.find("joint", f"{leg}_{j}") for leg in _LEGS for j in ("hip", "knee")]
        self._forces = [
            model.sensor.add("contact", body2=part, data="force", reduce="netforce")
            for part in ("torso", *(f"{leg}_shin" for leg in _LEGS))
        ]
        motion = [model.find("sensor", name) for name in ("velocity", "spin")]
        self.observed = {
            "joint_angles": observable.MJCFFeature("qpos", self._joints),
            "joint_velocities": observable.MJCFFeature("qvel", self._joints),
            "height": observable.Generic(self._height),
            "orientation": observable.MJCFFeature("xmat", self._torso),
            "velocity": observable.MJCFFeature("sensordata", motion),
            "contacts": observable.Generic(self._contacts),
        }

    def _height(self, physics: mjcf.Physics) -> float:
        return physics.bind(self._torso).xpos[2]

    def _contacts(self, physics: mjcf.Physics) -> np.ndarray:
        return np.clip(physics.bind(self._forces).sensordata / 10, -1, 1)

    def initialize_episode(self, physics: mjcf.Physics, random: np.random.RandomState) -> None:
        super().initialize_episode(physics, random)
        joints = physics.bind(self._joints)
        joints.qpos, joints.qvel = random.uniform(-0.1, 0.1, 8), 0.1 * random.randn(8)

    def get_reward(self, physics: mjcf.Physics) -> float:
        control, contacts = physics.data.ctrl, self._contacts(physics)
        forward = physics.bind(self._travel).sensordata[0]
        return float(forward - 0.005 * control @ control - 0.0005 * contacts @ contacts + 0.05)

    def should_terminate_episode(self, physics: mjcf.Physics) -> bool:
        return not 0.13 <= self._height(physics) <= 0.9
