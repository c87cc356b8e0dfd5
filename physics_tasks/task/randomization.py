"""Draws a new model for each episode of a task, apart from the task's own random stream.

The ranges are a setting of the task, and the stream's place is an episode variable, so batches,
copies and snapshots carry them with the rest.
"""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from physics_tasks.models import fields, variations
from physics_tasks.physics.physics import Physics
from physics_tasks.task.task import Task


def configure(task: Task, model: mujoco.MjModel, requests: Mapping[str, Any]) -> None:
    """Adds ranges to those that the task has. A field's original is its value when first named."""
    ranges, originals = dict(task._ranges), dict(task._originals)
    for name, request in requests.items():
        new = variations.element_ranges(model, name, request)
        ranges[name] = np.where(np.isnan(new), ranges.get(name, new), new)
        for field in variations.KINDS[name].edits + variations.KINDS[name].reads:
            originals.setdefault(field, fields.read(model, field).copy())
    edits = [field for name in ranges for field in variations.KINDS[name].edits]
    edits = [field for field in edits if originals[field].size]
    varied = tuple(dict.fromkeys(edits + variations.derived_fields(model, edits)))
    vars(task).update(_ranges=ranges, _originals=originals, _varied_fields=varied)


def restart(task: Task, seeds: Any) -> None:
    """Puts the draws of one environment, or of each row, at the start of their stream."""
    if task._ranges:
        task.episode.randomization = np.stack([seeds, np.zeros_like(seeds)], axis=-1)


def start_episode(task: Task, physics: Physics) -> None:
    """Draws the model if it varies, resets the physics and has the task set it up."""
    if task._ranges:
        _draw_model(task, physics)
    model = physics.model.ptr
    fields.enable(model, task.model_edits)
    drawn_sizes = model.geom_size.copy() if "size" in task._ranges else None
    with physics.reset_context():
        task.initialize_episode(physics)
        if drawn_sizes is not None and (model.geom_size != drawn_sizes).any():
            _set_constants(task, model, mujoco.MjData(model))  # Collisions have the drawn bounds.


def _set_constants(task: Task, model: mujoco.MjModel, scratch: mujoco.MjData) -> None:
    welds = model.eq_data.copy()  # MuJoCo would undo a pose that was set at run time.
    mujoco.mj_setConst(model, scratch)
    model.eq_data[:] = welds
    fields.enable(model, task.model_edits)


def _draw_model(task: Task, physics: Physics) -> None:
    model = physics.model.ptr
    seed, episode = task.episode.randomization.tolist()
    task.episode.randomization = seed, episode + 1
    # The constants below must not depend on what the task wrote in earlier episodes.
    inputs = [name for name in task.model_edits if name in model._setconst_inputs]
    written = {name: fields.read(model, name).copy() for name in inputs}
    for name in inputs:
        fields.write(model, name, task._originals.get(name, physics.baseline.values[name]))

    for place, (name, kind) in enumerate(variations.KINDS.items()):
        if name in task._ranges:
            low, high = task._ranges[name].T[..., None]
            # A stream for each, so that varying the colours too leaves the masses as they were.
            uniform = np.random.default_rng([seed, episode, place]).random
            draws = low + (high - low) * uniform((len(low), kind.width or 1))
            kind.write(model, task._originals, ~np.isnan(low[:, 0]), draws)
    if "body_invweight0" in task._varied_fields:  # Listed only if a constant can change.
        _set_constants(task, model, physics.simulation.raw)  # type: ignore[attr-defined]
    for name in written.keys() - task._originals.keys():
        fields.write(model, name, written[name])
