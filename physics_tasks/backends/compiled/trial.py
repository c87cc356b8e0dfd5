"""Checks a new kernel against MuJoCo, before it is used or kept."""

from collections.abc import Mapping, Sequence

import mujoco
import numpy as np
from mujoco import batch

from physics_tasks.backends.compiled import support
from physics_tasks.backends.compiled.kernel import Kernel
from physics_tasks.backends.compiled.runner import Runner
from physics_tasks.models import fields, log

_STATES, _STEPS = 16, 3
_TOLERANCE = 1e-6  # For three steps in four. The rest may be where a contact comes and goes.
_CONVERGED = {"solver": int(mujoco.mjtSolver.mjSOL_NEWTON), "iterations": 200}
_CONVERGED_SEARCH = {"ls_iterations": 100, "tolerance": 1e-14}


def check(
    model: mujoco.MjModel, inputs: Mapping[str, Sequence[int]], states: np.ndarray, kernel: Kernel
) -> None:
    """Takes a few steps from near these states, and from near the model's own.

    Raises:
        UnsupportedError: If the velocities or the sensors are not MuJoCo's.
    """
    reference = _disturbed(model, states)
    theirs = {"state": reference.state, "sensordata": reference.bind("sensordata")}
    ours = {name: np.zeros_like(array) for name, array in theirs.items()}
    failed, runner = np.zeros(_STATES), Runner(kernel, model, model, 1)
    runner.write_to(ours, failed)
    own = {
        name: np.repeat(fields.read(model, name)[None], _STATES, axis=0)
        for name in inputs
        if inputs[name]
    }
    runner.give_models(own, None)

    errors: dict[str, list[float]] = {"velocities": [], "sensors": []}
    velocities = slice(1 + model.nq, 1 + model.nq + model.nv)
    for _ in range(_STEPS):
        ours["state"][...] = reference.state
        runner.run(np.arange(_STATES), 1, int(mujoco.mjtStage.mjSTAGE_NONE))
        with log.ignoring("Time = "):
            reference.step()
        stable = ~reference.warning[:, :, 1].any(axis=1)
        for what, name, part in (
            ("velocities", "state", velocities),
            ("sensors", "sensordata", slice(None)),
        ):
            expected, found = theirs[name][:, part], ours[name][:, part]
            error = abs(found - expected).max(axis=1, initial=0) / (
                1 + abs(expected).max(axis=1, initial=0)
            )
            errors[what] += np.where(failed, np.inf, error)[stable].tolist()
    for what, found_errors in errors.items():
        if np.mean(np.less(found_errors or [0], _TOLERANCE)) < 0.75:
            raise support.refuse(f"gave other {what} than MuJoCo when it was tried on this model")


def _disturbed(model: mujoco.MjModel, states: np.ndarray) -> batch.Batch:
    reference, random = batch.Batch(model, _STATES, 1), np.random.default_rng(0)
    for name, value in (_CONVERGED | _CONVERGED_SEARCH).items():
        reference.expand(f"opt.{name}")[...] = value
    usable = states[(abs(states) < 1e6).all(axis=1)][: _STATES // 2]
    reference.state[: len(usable)] = usable
    for name, size in (("qpos", 0.02), ("qvel", 0.2), ("ctrl", 0.2)):
        values = reference.bind(name)
        values += random.uniform(-size, size, values.shape)
    return reference
