"""The optimal controller of an `lqr` environment."""

import mujoco
import numpy as np
from scipy import linalg

import physics_tasks as pt


def solve(env: pt.Environment) -> tuple[np.ndarray, np.ndarray, float]:
    """Solves the Riccati equation for the state x = (position, velocity).

    Returns:
        P: The optimal cost to go from x is xᵀ P x / 2.
        K: The optimal action is K x.
        beta: Under that policy the state shrinks like beta ** steps.
    """
    physics = env.physics
    if physics.batch_shape:
        raise ValueError("each row of a batch has springs of its own: solve one environment")
    model, size, dt = physics.model, physics.model.nv, physics.timestep()
    mass = np.zeros((size, size))
    mujoco.mju_sym2dense(mass, physics.data.M, model.M_rownnz, model.M_rowadr, model.M_colind)

    # A step adds dt a to the velocity, then dt times the new velocity to the position.
    coasting = np.kron([[1, dt], [0, 1]], np.eye(size))
    per_force = np.kron([[dt * dt], [dt]], np.linalg.inv(mass))
    passive = -np.hstack([np.diag(model.jnt_stiffness), np.diag(model.dof_damping)])
    a, b = coasting + per_force @ passive, per_force[:, : model.nu]
    state_cost = np.kron([[1, 0], [0, 0]], np.eye(size))
    control_cost = env.task.control_cost_coef * np.eye(model.nu)  # type: ignore[attr-defined]

    hessian = linalg.solve_discrete_are(a, b, state_cost, control_cost)
    gain = -np.linalg.solve(control_cost + b.T @ hessian @ b, b.T @ hessian @ a)
    beta = float(abs(np.linalg.eigvals(a + b @ gain)).max())
    if beta >= 1:
        raise RuntimeError(f"no controller steadies this system: the best grows by {beta} a step")
    return hessian, gain, beta
