"""Applies the mouse's pull to a body."""

import contextlib
from collections.abc import Iterator

import mujoco


@contextlib.contextmanager
def pushed(
    model: mujoco.MjModel, data: mujoco.MjData, perturb: mujoco.MjvPerturb
) -> Iterator[None]:
    """Adds the force of a spring to the pointer within the block. A task's own forces stay."""
    if not (perturb.active and 0 < perturb.select < model.nbody):
        yield
        return
    wrench = data.xfrc_applied[perturb.select]
    before = wrench.copy()
    wrench[:] = 0
    mujoco.mjv_applyPerturbForce(model, data, perturb)
    wrench += before
    during = wrench.copy()
    yield
    untouched = wrench == during
    wrench[untouched] = before[untouched]
