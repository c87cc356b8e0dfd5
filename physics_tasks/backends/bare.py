"""MuJoCo's own loops and nothing else, which `physics-tasks bench` measures a back end against."""

import copy
import functools
from collections.abc import Callable
from typing import NamedTuple

import mujoco
import numpy as np
from mujoco import batch

from physics_tasks.backends.base import Backend
from physics_tasks.backends.flags import INTEGRATION
from physics_tasks.backends.mujoco_batch import MujocoBatch
from physics_tasks.backends.single import SingleBackend


class Bare(NamedTuple):
    """Physics with no task, beside a back end. `follow` gives it that one's state and model."""

    controls: np.ndarray
    step: Callable[[], object]
    follow: Callable[[], object]


def beside(backend: Backend, sub_steps: int) -> Bare:
    """`mj_step`, or a `Batch.step` that also finds what any observation needs."""
    if isinstance(backend, SingleBackend):
        model, data = backend.model, copy.copy(backend.raw)
        return Bare(
            data.ctrl,
            functools.partial(mujoco.mj_step, model, data, sub_steps),
            lambda: mujoco.mj_setState(model, data, backend.read_state(), INTEGRATION),
        )
    assert isinstance(backend, MujocoBatch)
    engine = batch.Batch(backend.model, *backend.batch_shape, backend.num_threads)

    def follow() -> None:
        engine.state[:] = backend.read_state()
        if backend.engine.models:
            engine.set_models(backend.engine.models)
            return
        for name, values in backend.row_fields.values.items():
            engine.expand(name)[:] = values

    step = functools.partial(engine.step, nstep=sub_steps, stage=mujoco.mjtStage.mjSTAGE_VEL)
    return Bare(engine.bind("ctrl"), step, follow)
