"""The engines behind a `Physics`. `base.py` says what each offers, and `batched` chooses one."""

from collections.abc import Iterable
from typing import TypeAlias

import mujoco
from mujoco import batch

from physics_tasks.backends import profiler
from physics_tasks.backends.base import Backend, BatchBackend
from physics_tasks.backends.mujoco_batch import MujocoBatch, refusal
from physics_tasks.backends.single import SingleBackend
from physics_tasks.errors import unknown
from physics_tasks.models import log
from physics_tasks.models.edits.baseline import Baseline

__all__ = ["Backend", "BatchBackend", "Engine", "SingleBackend", "batched", "refusal", "wrap"]

DEFAULT = "mujoco"
NAMES = (DEFAULT, "compiled")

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


def check_name(name: str) -> None:
    """Raises `ValueError` unless there is such a back end."""
    if name not in NAMES:
        raise ValueError(unknown("back end", name, NAMES))


def single(source: SingleBackend, name: str) -> SingleBackend:
    """The back end of this name for the same simulation. It may be `source` itself.

    Raises:
        ValueError: If the compiled back end is asked for, and cannot run the model.
    """
    check_name(name)
    if name == source.name:
        return source
    if name == DEFAULT:
        return source.taken_over(SingleBackend)
    from physics_tasks.backends.compiled import support
    from physics_tasks.backends.compiled.single import CompiledSingle  # It loads LLVM.

    support.check(source.model)
    return source.taken_over(CompiledSingle)


def batched(
    source: SingleBackend,
    rows: int,
    threads: int,
    per_row: Iterable[str],
    lagging: bool,
    name: str = DEFAULT,
) -> BatchBackend:
    """Copies of one simulation, each with its own values of the model fields in `per_row`.

    `lagging` tells that steps will leave the derived fields one substep behind the state.

    Raises:
        ValueError: If the compiled back end is asked for, and cannot run the model.
    """
    check_name(name)
    source.follow_edits()
    if name == "compiled":
        from physics_tasks.backends.compiled.batch import CompiledBatch  # It loads LLVM.

        return CompiledBatch.of(source, rows, threads, per_row, lagging)
    return MujocoBatch.of(source, rows, threads, per_row, lagging)
