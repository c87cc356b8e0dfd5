"""A model and a state, as the equations see them."""

import functools
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import mujoco
import numpy as np

from physics_tasks.backends.compiled import support
from physics_tasks.jit.memory import Vector, vector
from physics_tasks.jit.values import Real
from physics_tasks.models import fields

FREE, BALL, SLIDE, HINGE = (
    int(getattr(mujoco.mjtJoint, f"mjJNT_{name}")) for name in ("FREE", "BALL", "SLIDE", "HINGE")
)

# A row of a Jacobian, by degree of freedom. Those that it leaves out are zero.
Jacobian: TypeAlias = dict[int, Real]


def apply(jacobian: Jacobian, rates: Vector) -> Real:
    """J x."""
    return sum((entry * rates[dof] for dof, entry in sorted(jacobian.items())), Real.of(0))


def add_transposed(total: Vector, jacobian: Jacobian, force: Real) -> None:
    """total += Jᵀ f."""
    for dof, entry in jacobian.items():
        total[dof] += entry * force


def combined(*terms: tuple[Real | float, Jacobian]) -> Jacobian:
    """Σ c J."""
    total: Jacobian = {}
    for factor, jacobian in terms:
        for dof, entry in jacobian.items():
            total[dof] = total.get(dof, 0) + entry * factor
    return total


class State(NamedTuple):
    """The parts of MuJoCo's integration state, flat, under the names that `mjtState` has."""

    time: Vector
    qpos: Vector
    qvel: Vector
    act: Vector
    warmstart: Vector
    ctrl: Vector
    qfrc_applied: Vector
    xfrc_applied: Vector
    eq_active: Vector
    mocap_pos: Vector
    mocap_quat: Vector


class Model:
    """The fields of `MjModel` that `support` lists. Reals are traced, and integers are plain.

    Args:
        inputs: For some fields, the flat entries that are no constants, and their values.
            An entry for "mesh_vert" tells that rows have meshes of their own.
    """

    def __init__(self, compiled: mujoco.MjModel, inputs: Mapping[str, Mapping[int, Real]]) -> None:
        self.compiled, self._inputs = compiled, inputs
        self.shares_meshes = "mesh_vert" not in inputs
        self.nv, self.nbody = compiled.nv, compiled.nbody

    def __getattr__(self, name: str) -> np.ndarray:
        vars(self)[name] = value = self.field(name)
        return value

    def field(self, name: str) -> np.ndarray:
        if name not in support.READ:  # Or it would be missing from the kernel's key.
            raise AttributeError(f"{name} is not listed in support.READ")
        value = fields.read(self.compiled, name)
        if value.dtype.kind != "f":
            return value
        traced = vector(*value.flat)
        for entry, given in self._inputs.get(name, {}).items():
            traced[entry] = given
        return traced.reshape(value.shape)

    def option(self, name: str) -> Real:
        return self.field(f"opt.{name}").item()

    def disabled(self, flag: str) -> bool:
        bit = int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag}"))
        return bool(self.field("opt.disableflags") & bit)

    @property
    def timestep(self) -> Real:
        return self.option("timestep")

    @property
    def gravity(self) -> Vector:
        return vector(0, 0, 0) if self.disabled("GRAVITY") else self.field("opt.gravity")

    def joints(self, body: int) -> range:
        return range(first := self.body_jntadr[body], first + self.body_jntnum[body])

    def dofs(self, body: int) -> range:
        return range(first := self.body_dofadr[body], first + self.body_dofnum[body])

    @functools.cached_property
    def chains(self) -> list[list[int]]:
        """For each body, the degrees of freedom that move it, from the root on."""
        chains: list[list[int]] = [[]]
        for body in range(1, self.nbody):
            chains.append([*chains[self.body_parentid[body]], *self.dofs(body)])
        return chains

    def ancestors(self, dof: int) -> list[int]:
        """The degrees of freedom that come before one on its chain."""
        return [other for other in self.chains[self.dof_bodyid[dof]] if other < dof]

    def between(self, first: int, second: int) -> dict[int, int]:
        """The degrees of freedom that move the second body against the first, with their signs."""
        own, other = set(self.chains[second]), set(self.chains[first])
        return {dof: 1 if dof in own else -1 for dof in sorted(own ^ other)}

    def with_actuators(self, name: str, own: Vector, transmission: str) -> Vector:
        """A field of joints' dofs or of tendons, plus gear² × that of the actuators on them."""
        total = own.copy()
        for actuator, kind in enumerate(self.actuator_trntype):
            if transmission in mujoco.mjtTrn(kind).name:
                target, gear = self.actuator_trnid[actuator, 0], self.actuator_gear[actuator, 0]
                where = [target] if transmission == "TENDON" else self.dof_jntid == target
                total[where] += self.field(f"actuator_{name}")[actuator] * (gear * gear)
        return total
