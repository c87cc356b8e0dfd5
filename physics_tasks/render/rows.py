"""Draws a batch of states of one model, each with its own edits, on several threads."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import mujoco
import numpy as np
import numpy.typing as npt

from physics_tasks.arrays import Array
from physics_tasks.models import fields
from physics_tasks.render.pool import Pool
from physics_tasks.render.posing import needs_dynamics
from physics_tasks.render.replica import Replica, Rows
from physics_tasks.render.request import FlagOverrides, Request, camera_index
from physics_tasks.render.scene import check_option
from physics_tasks.threads import share_out
from physics_tasks.tree import Tree

_PARTS_A_THREAD = 16  # Enough for the threads to end together.
_LARGEST_PART = 8  # rows. Ctrl-C waits for a part.

_replicas: Pool[Replica] = Pool()


def render_rows(
    model: mujoco.MjModel,
    states: np.ndarray,
    edits: Mapping[str, np.ndarray],
    height: int,
    width: int,
    camera_id: int | str,
    *,
    num_threads: int,
    depth: bool = False,
    segmentation: bool = False,
    scene_option: mujoco.MjvOption | None = None,
    render_flag_overrides: FlagOverrides | None = None,
    renderer: str | None = None,
    outputs: Sequence[str] | None = None,
    rows: npt.ArrayLike | slice | None = None,
    poses: Callable[[np.ndarray], Mapping[str, np.ndarray]] | None = None,
) -> Tree:
    """Draws each state as `render` would, bit for bit, and stacks the pictures.

    Args:
        model: Shared by all rows, and never written to.
        states: An `mjSTATE_INTEGRATION` state for each row.
        edits: For a field of the model, such as "geom_pos" or "opt.gravity", its value in each row.
            A value may cover only the first entries of its field.
        num_threads: The most to use. OpenGL draws on one.
        rows: A slice, indices or a mask that chooses the rows to draw. The default is all.
        poses: A back end's `poses`, which can spare the kinematics.
    """
    request = Request(
        height, width, depth, segmentation, render_flag_overrides, renderer, (), outputs
    )
    camera, option = camera_index(model, camera_id), check_option(scene_option)
    states = np.ascontiguousarray(states, np.float64)
    _check_rows(model, states, edits, num_threads)
    index: Array = slice(None) if rows is None else rows
    chosen = np.arange(len(states))[index].reshape(-1)
    known = poses(chosen) if poses and not needs_dynamics(model, option) else {}
    edits = {field: np.ascontiguousarray(values) for field, values in edits.items()}
    images = request.new_images(len(chosen))
    work = Rows(request, camera, option, states, edits, known, chosen.astype(np.int64), images)
    threads = max(min(num_threads if request.renderer == "builtin" else 1, len(chosen)), 1)
    size = min(len(chosen) // (_PARTS_A_THREAD * threads) + 1, _LARGEST_PART)

    def draw(starts: Iterator[int]) -> None:
        replica = _replicas.take(model, lambda: Replica(model))
        try:
            replica.draw(model, work, (range(at, min(at + size, len(chosen))) for at in starts))
        finally:
            _replicas.give_back(model, replica)

    share_out([draw] * threads, range(0, len(chosen), size))
    return request.result(images)


def _check_rows(
    model: mujoco.MjModel, states: np.ndarray, edits: Mapping[str, np.ndarray], num_threads: int
) -> None:
    size = mujoco.mj_stateSize(model, mujoco.mjtState.mjSTATE_INTEGRATION)
    if states.ndim != 2 or states.shape[1] != size:
        raise ValueError(f"states has shape {states.shape}; this model needs (rows, {size})")
    if num_threads < 1:
        raise ValueError(f"num_threads is {num_threads}; it must be at least 1")
    for field, values in edits.items():
        if len(values) != len(states):
            raise ValueError(f"edits[{field!r}] has {len(values)} rows; states has {len(states)}")
        fields.check_name(field)
