"""The engines behind a `Physics`. `base.py` says what each offers, and `batched` chooses one."""

from collections.abc import Iterable
from typing import TypeAlias

import mujoco
from mujoco import batch

from physics_tasks.backends import profiler
from physics_tasks.backends.base import Backend, BatchBackend
from physics_tasks.backends.mujoco_batch import MujocoBatch, refusal
from physics_tasks.backends.single import SingleBackend
from physics_tasks.models import log
from physics_tasks.models.edits.baseline import Baseline

__all__ = ["Backend", "BatchBackend", "Engine", "SingleBackend", "batched", "refusal", "wrap"]

Engine: TypeAlias = mujoco.MjData | batch.Batch

log.install()
profiler.switch_off()


def wrap(engine: Engine) -> Backend:
    """The back end that runs one of MuJoCo's own objects."""
    if not isinstance(engine, Engine):
        raise TypeError(
            f"Physics wraps an MjData or a Batch, not a {type(engine).__name__}: "
            "see from_xml_path, from_xml_string, from_spec and from_model"
        )
    kind = SingleBackend if isinstance(engine, mujoco.MjData) else MujocoBatch
    return kind(engine, Baseline(engine.model))


def batched(
    source: SingleBackend, rows: int, threads: int, per_row: Iterable[str], lagging: bool
) -> BatchBackend:
    """Copies of one simulation, each with its own values of the model fields in `per_row`.

    `lagging` tells that steps will leave the derived fields one substep behind the state.
    """
    source.follow_edits()
    return MujocoBatch.of(source, rows, threads, per_row, lagging)
