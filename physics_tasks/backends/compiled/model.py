"""A model and a state, as the equations see them."""

import dataclasses
import hashlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import mujoco
import numpy as np

from physics_tasks.backends import gymnasium_rules
from physics_tasks.backends.compiled import support
from physics_tasks.caching import cached_property
from physics_tasks.jit.memory import Vector, vector
from physics_tasks.jit.values import Real
from physics_tasks.models import fields

FREE, BALL, SLIDE, HINGE = (
    int(getattr(mujoco.mjtJoint, f"mjJNT_{name}")) for name in ("FREE", "BALL", "SLIDE", "HINGE")
)
# The transmissions of the actuators that act on a joint, and on a tendon.
ON_JOINT = int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)
ON_TENDON = (int(mujoco.mjtTrn.mjTRN_TENDON),)

_FEW_VERTICES = 16  # MuJoCo collides all those of a small mesh, whatever `maxhullvert` says.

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


@dataclasses.dataclass(frozen=True)
class Specialisation:
    """All that a kernel is built for.

    Attributes:
        varying: For some fields, the flat entries that each row has its own values of.
        shares_meshes: Whether all rows have the model's meshes.
    """

    model: mujoco.MjModel
    varying: Mapping[str, Sequence[int]] = dataclasses.field(default_factory=dict)
    shares_meshes: bool = True

    def digest(self) -> str:
        """Of all that a trace can read."""
        model, varying = self.model, sorted(self.varying.items())
        settings = [
            varying,
            self.shares_meshes,
            model.nuserdata,
            gymnasium_rules.sums_contacts(model),
        ]
        digest = hashlib.sha256(repr(settings).encode())
        for name in sorted(support.READ):
            values = np.array(fields.read(model, name)).ravel()
            values[list(self.varying.get(name, ()))] = 0
            digest.update(f"{name} {values.size}".encode() + values.tobytes())
        for mesh in range(model.nmesh):
            if (vertices := self.hull(mesh)) is not None:
                digest.update(f"mesh {len(vertices)}".encode() + vertices.tobytes())
        return digest.hexdigest()[:16]

    def hull(self, mesh: int) -> np.ndarray | None:
        """The corners of a mesh's convex hull, if MuJoCo has them and all rows share them."""
        model = self.model
        if not self.shares_meshes or model.mesh_graphadr[mesh] < 0:
            return None
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        if len(vertices) > _FEW_VERTICES:
            graph = model.mesh_graph[model.mesh_graphadr[mesh] :]
            vertices = vertices[graph[2 + graph[0] :][: graph[0]]]
        return vertices.astype(float)


class Model:
    """The fields of `MjModel` that `support` lists. Reals are traced, and integers are plain.

    Args:
        inputs: The values of the entries that vary.
    """

    def __init__(self, specialisation: Specialisation, inputs: Mapping[str, Vector]) -> None:
        self.specialisation, self._inputs = specialisation, inputs
        self.mj_model = specialisation.model
        self.nv, self.nbody = specialisation.model.nv, specialisation.model.nbody

    def __getattr__(self, name: str) -> np.ndarray:
        vars(self)[name] = value = self.field(name)
        return value

    def field(self, name: str) -> np.ndarray:
        if name not in support.READ:  # Or it would be missing from the kernel's key.
            raise AttributeError(f"{name} is not listed in support.READ")
        value = fields.read(self.mj_model, name)
        if value.dtype.kind != "f":
            return value
        traced = vector(*value.flat)
        if name in self._inputs:
            traced[self.specialisation.varying[name]] = self._inputs[name]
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

    @cached_property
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

    def tendon_dofs(self, tendon: int) -> set[int]:
        """Those that MuJoCo lists in a tendon's Jacobian."""
        return {*self.ten_J_colind[self.ten_J_rowadr[tendon] :][: self.ten_J_rownnz[tendon]]}

    def with_actuators(self, name: str, own: Vector, kinds: tuple[int, ...]) -> Vector:
        """A field of joints' dofs or of tendons, plus gear² × that of the actuators on them."""
        total = own.copy()
        for actuator, kind in enumerate(self.actuator_trntype):
            if kind in kinds:
                target, gear = self.actuator_trnid[actuator, 0], self.actuator_gear[actuator, 0]
                where = [target] if kinds == ON_TENDON else self.dof_jntid == target
                total[where] += self.field(f"actuator_{name}")[actuator] * (gear * gear)
        return total
