"""Advances the state. See "Numerical integration" in MuJoCo's manual."""

import functools
import math
import operator
from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np

from physics_tasks.backends.compiled import spatial
from physics_tasks.backends.compiled.forward import Forces, Motion
from physics_tasks.backends.compiled.model import BALL, FREE, ON_JOINT, Model, State
from physics_tasks.backends.compiled.smooth import dynamics
from physics_tasks.backends.compiled.smooth.dynamics import Matrix
from physics_tasks.backends.compiled.smooth.kinematics import Kinematics
from physics_tasks.backends.compiled.smooth.passive import Damper
from physics_tasks.backends.compiled.spatial import Inertia, joined
from physics_tasks.jit.functions import maximum, nearest, polynomial, sincos, where
from physics_tasks.jit.memory import Reals, Table, Vector, vector, zeros
from physics_tasks.jit.values import Int, Mask, Real
from physics_tasks.jit.vectors import choose, cross, norm

_RK4 = int(mujoco.mjtIntegrator.mjINT_RK4)
_EULER = int(mujoco.mjtIntegrator.mjINT_EULER)


class Advanced(NamedTuple):
    """The state in which the dynamics are evaluated next, and the fields that a step rewrites."""

    state: State
    fields: dict[str, Vector]


def stages(model: Model) -> int:
    """How many times a step evaluates the dynamics."""
    return 4 if model.field("opt.integrator") == _RK4 else 1


def advance(motion: Motion, forces: Forces, stage: Int) -> Advanced:
    model, state = motion.bodies.model, motion.bodies.state
    if stages(model) > 1:
        return _runge_kutta(motion, forces, stage)
    implicit = _euler if model.field("opt.integrator") == _EULER else _implicit_fast
    qvel = state.qvel + implicit(motion, forces) * model.timestep
    after = state._replace(
        time=state.time + model.timestep,
        qpos=_moved(model, state.qpos, qvel),
        qvel=qvel,
        act=forces.actuation.next_activations(
            state.act, forces.actuation.act_dot, _lengths(motion)
        ),
        warmstart=forces.solver.qacc,
    )
    return Advanced(after, {})


def _lengths(motion: Motion) -> Vector:
    return vector(*(line.length for line in motion.transmissions))


def _rotations(model: Model) -> Iterator[tuple[int, int]]:
    """Where each quaternion starts in `qpos`, and its angular velocity in `qvel`."""
    for kind, address, dof in zip(model.jnt_type, model.jnt_qposadr, model.jnt_dofadr, strict=True):
        if kind in (FREE, BALL):
            yield address + 3 * (kind == FREE), dof + 3 * (kind == FREE)


def _moved(model: Model, qpos: Vector, qvel: Vector) -> Vector:
    """q + h v, and q exp(h ω) for a quaternion."""
    result, rates = qpos.copy(), list(qvel)
    for _, dof in reversed(list(_rotations(model))):
        rates.insert(dof, Real.of(0))  # Lines the rates up with the positions.
    result += vector(*rates) * model.timestep
    for address, dof in _rotations(model):
        omega = qvel[dof : dof + 3]
        turn = spatial.quaternion_of(spatial.unit(omega), norm(omega) * model.timestep)
        result[address : address + 4] = spatial.compose(spatial.unit(qpos[address:][:4]), turn)
    return result


def _damping(motion: Motion, dampers: list[Damper]) -> Matrix:
    """h D, where D = -∂τ/∂v counts the joints' dampers and these."""
    timestep, slopes = motion.bodies.model.timestep, motion.passive.joint_slopes
    matrix = {(dof, dof): (slope * timestep).rounded() for dof, slope in enumerate(slopes)}
    for jacobian, slope, _ in dampers:
        dynamics.add_outer(matrix, jacobian, slope * timestep)
    return matrix


def _damped(forces: Forces, damping: Matrix) -> Vector:
    """(M + h D)⁻¹ M q̈, as q̈ - (M + h D)⁻¹ h D q̈."""
    qacc, inertia = forces.solver.qacc, forces.inertia
    matrix = {
        entry: value + damping.get(entry, Real.of(0)).rounded() for entry, value in inertia.items()
    }
    return qacc - forces.solver.system.solve_tree(matrix, dynamics.multiply(damping, qacc))


def _euler(motion: Motion, forces: Forces) -> Vector:
    """The joints' damping is implicit."""
    model, qacc = motion.bodies.model, forces.solver.qacc
    if model.disabled("EULERDAMP"):
        return qacc
    return choose(_has_damping(model), _damped(forces, _damping(motion, [])), qacc)


def _has_damping(model: Model) -> Mask:
    """MuJoCo's test, which negative linear damping alone does not pass."""
    on_joints = np.isin(model.actuator_trntype, ON_JOINT)
    added = (model.actuator_damping, model.actuator_dampingpoly, model.actuator_armature)
    others = joined(model.dof_dampingpoly.ravel(), *(field[on_joints].ravel() for field in added))
    tests = [*(x > 0 for x in model.dof_damping), *(~x.equals(0) for x in others)]
    return functools.reduce(operator.or_, tests)


def _implicit_fast(motion: Motion, forces: Forces) -> Vector:
    """So is every force that depends on the velocities of one chain of joints."""
    bodies, passive, model = motion.bodies, motion.passive, motion.bodies.model
    dampers = [*forces.actuation.dampers(), *passive.tendon_dampers]
    chained = [d for d in dampers if any(d.reach <= set(chain) for chain in model.chains)]
    damping = _damping(motion, chained)
    for entry, slope in passive.drag_matrix().items():
        damping[entry] = damping.get(entry, Real.of(0)).rounded() + slope * model.timestep
    # MuJoCo's matrix has only the diagonal of a body whose M is diagonal, which it calls simple.
    kept = {
        (i, j): value for (i, j), value in damping.items() if i == j or not model.dof_simplenum[i]
    }
    qacc = _damped(forces, kept)
    for joint in np.flatnonzero(model.jnt_type == FREE):
        body = model.jnt_bodyid[joint]
        if (model.body_rootid[model.dof_bodyid] == body).sum() == 6:
            dofs = model.dofs(body)
            inertia, block = (_block(matrix, dofs) for matrix in (forces.inertia, damping))
            block += inertia + _gyroscopic(bodies, body, forces.composites[body]) * model.timestep
            qacc[dofs] = _solve_dense(block, inertia @ forces.solver.qacc[dofs])
    return qacc


def _block(matrix: Matrix, dofs: range) -> Vector:
    entries = (matrix.get((max(i, j), min(i, j)), Real.of(0)) for i in dofs for j in dofs)
    return vector(*(entry.rounded() for entry in entries)).reshape(len(dofs), -1)


def _gyroscopic(bodies: Kinematics, body: int, inertia: Inertia) -> Vector:
    """∂c/∂v of a free body with no joint below it, for which c = (ω × (ω × h), Rᵀ (ω × I ω))."""
    omega, rotation = bodies.velocities[body][:3], bodies.frames[body].rotation
    derivative, (_, h, rotational) = zeros(6, 6), inertia
    for column, e in enumerate(rotation.T, 3):
        force = cross(e, cross(omega, h)) + cross(omega, cross(e, h))
        torque = cross(e, rotational @ omega) + cross(omega, rotational @ e)
        derivative[:, column] = joined(force, rotation.T @ torque)
    return derivative


def _solve_dense(matrix: Vector, b: Vector) -> Vector:
    """Gauss-Jordan elimination, for a matrix near enough to M to need no pivoting."""
    rows = np.column_stack([matrix, b])
    for k in range(len(b)):
        rows[k] = rows[k] * (1 / rows[k, k])
        for i in set(range(len(b))) - {k}:
            rows[i] = rows[i] - rows[k] * rows[i, k]
    return rows[:, -1]


def _runge_kutta(motion: Motion, forces: Forces, stage: Int) -> Advanced:
    """One of the four stages. Rates are the velocity, the acceleration and the activations'."""
    model, state, nv = motion.bodies.model, motion.bodies.state, motion.bodies.model.nv
    first, last = stage.equals(0), stage.equals(3)

    def carried(initial: Vector) -> tuple[Reals, Vector]:
        memory = Reals(len(initial))
        return memory, choose(first, initial, memory.read(len(initial)))

    kept_start, start = carried(joined(state.qpos, state.qvel, state.act, _lengths(motion)))
    kept_sum, earlier = carried(zeros(2 * nv + len(state.act)))
    kept_step, step = carried(zeros(nv))
    rates = joined(state.qvel, forces.solver.qacc, forces.actuation.act_dot)
    for _, dof in _rotations(model):
        turn = slice(dof, dof + 3)
        rates[turn] = _rotation_vector_rate(step[turn] * model.timestep, rates[turn])
    total = earlier + rates * Table(vector(1 / 6, 1 / 3, 1 / 3, 1 / 6))[stage]
    taken = choose(last, total, rates * Table(vector(0.5, 0.5, 1, 0))[stage])
    for memory, values in ((kept_start, start), (kept_sum, total), (kept_step, taken[:nv])):
        memory.write(values)

    qpos, qvel, act, lengths = np.split(start, np.cumsum([len(state.qpos), nv, len(state.act)]))
    final_act = forces.actuation.next_activations(act, taken[2 * nv :], lengths)
    after = state._replace(
        time=state.time + where(last, model.timestep, 0),
        qpos=_moved(model, qpos, taken[:nv]),
        qvel=qvel + taken[nv : 2 * nv] * model.timestep,
        act=choose(last, final_act, act + taken[2 * nv :] * model.timestep),
        warmstart=forces.solver.qacc,
    )
    left = choose(forces.actuation.has_turning_activation(), lengths, _lengths(motion))
    return Advanced(after, {"qacc": total[nv : 2 * nv], "actuator_length": left})


def _rotation_vector_rate(r: Vector, omega: Vector) -> Vector:
    """Bortz: ṙ = ω + r × ω / 2 + c r × (r × ω), with c = (1 - (θ/2) cot(θ/2)) / θ² and θ = |r|."""
    whole = norm(r)
    angle = whole - 2 * math.pi * nearest(whole * (0.5 / math.pi))
    r, square = r * (angle / maximum(whole, 1e-300)), angle * angle
    sine, cosine = sincos(angle * 0.5)
    series = polynomial([1 / 12, 1 / 720, 1 / 30240], square)
    c = where(square < 1e-3, series, (1 - angle * 0.5 * cosine / sine) / square)
    return omega + cross(r, omega) * 0.5 + cross(r, cross(r, omega)) * c
