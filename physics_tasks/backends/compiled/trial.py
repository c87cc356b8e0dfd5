"""Checks a new kernel against MuJoCo, before it is used or kept."""

import contextlib
from collections.abc import Iterator

import mujoco
import numpy as np
from mujoco import batch

from physics_tasks.backends.compiled import support
from physics_tasks.backends.compiled.collision import pairs
from physics_tasks.backends.compiled.collision.shapes import CAPSULE
from physics_tasks.backends.compiled.model import Specialisation
from physics_tasks.backends.compiled.runner import Runner
from physics_tasks.backends.flags import NO_STAGE
from physics_tasks.jit.kernel import Kernel
from physics_tasks.models import fields, log

_STATES, _STEPS = 16, 3
_SHARE_THAT_MUST_AGREE = 0.75  # The rest may be where a contact comes and goes.
_TOLERANCE = 1e-6
_CONVEX_TOLERANCE = 1e-3  # MuJoCo's iterative collisions turn rounding into that much, at worst.
_CONVERGED = {
    "solver": int(mujoco.mjtSolver.mjSOL_NEWTON),
    "iterations": 200,
    "ls_iterations": 100,
    "tolerance": 1e-14,
}


@contextlib.contextmanager
def converging(model: mujoco.MjModel) -> Iterator[None]:
    """Within the block, MuJoCo solves the model's constraints as fully as a kernel does."""
    options = model.opt
    own = {name: getattr(options, name) for name in _CONVERGED}
    try:
        for name, value in _CONVERGED.items():
            setattr(options, name, value)
        yield
    finally:
        for name, value in own.items():
            setattr(options, name, value)


def check(specialisation: Specialisation, states: np.ndarray, kernel: Kernel) -> None:
    """Takes a few steps from near these states, and from near the model's own.

    Raises:
        UnsupportedError: If the velocities or the sensors are not MuJoCo's.
    """
    model, reference = specialisation.model, _disturbed(specialisation.model, states)
    state, sensors = reference.state.copy(), np.zeros_like(reference.bind("sensordata"))
    runner = Runner(kernel, model, model, state, threads=1)
    own = {name: np.stack([fields.read(model, name)] * _STATES) for name in specialisation.varying}
    runner.give_models(own, None)

    has_convex = (model.geom_type[pairs.candidates(model)[:, :2]] > CAPSULE).any() or model.nhfield
    tolerance = _CONVEX_TOLERANCE if has_convex else _TOLERANCE
    velocities = state[:, 1 + model.nq :][:, : model.nv]
    compared = {"velocities": (velocities, "qvel"), "sensors": (sensors, "sensordata")}
    agreed: dict[str, list[bool]] = {name: [] for name in compared}
    for _ in range(_STEPS):
        state[...] = reference.state
        left = runner.run(np.arange(_STATES), 1, NO_STAGE, {"sensordata": sensors})
        with log.ignoring("Time = "):
            reference.step()
        counts = ~reference.warning[:, :, 1].any(axis=1)
        counts[left] &= not model.nhfield  # A kernel may leave a row that is `crowded`.
        for name, (found, field) in compared.items():
            expected = reference.bind(field)
            allowed = tolerance * (1 + abs(expected).max(axis=1, initial=0, keepdims=True))
            agreed[name] += (abs(found - expected) <= allowed).all(axis=1)[counts].tolist()
    for name, outcomes in agreed.items():
        if sum(outcomes) < _SHARE_THAT_MUST_AGREE * len(outcomes):
            raise support.refuse(f"gave other {name} than MuJoCo when it was tried on this model")


def _disturbed(model: mujoco.MjModel, states: np.ndarray) -> batch.Batch:
    reference, random = batch.Batch(model, _STATES, 1), np.random.default_rng(0)
    for name, value in _CONVERGED.items():
        reference.expand(f"opt.{name}")[...] = value
    usable = states[(abs(states) < 1e6).all(axis=1)][: _STATES // 2]
    reference.state[: len(usable)] = usable
    for name, size in (("qpos", 0.02), ("qvel", 0.2), ("ctrl", 0.2)):
        values = reference.bind(name)
        values += random.uniform(-size, size, values.shape)
    return reference
