"""Draws a new model for each episode of a task, apart from the task's own random stream.

The ranges are a setting of the task. The stream's place and the values that the draws start from
are episode variables, so each row has its own, and copies and snapshots carry them with the rest.
"""

import contextlib
import functools
import operator
from collections.abc import Iterable, Iterator, Mapping

import mujoco
import numpy as np

from physics_tasks.backends import BatchBackend
from physics_tasks.errors import RefusalError
from physics_tasks.models import fields
from physics_tasks.models.edits import conventions, effects, initial_state, variations
from physics_tasks.models.edits.ranges import draw, element_ranges, merged
from physics_tasks.physics.physics import Physics
from physics_tasks.physics.struct_view import intercept
from physics_tasks.task.task import ArrayTask, Task

ORIGINAL = "original "  # Before a field's name, this names the variable that holds its original.

Ranges = Mapping[str, np.ndarray]  # By quantity, as `element_ranges` gives them.
Fields = Mapping[str, np.ndarray]  # Of a model.


def _fields(kinds: Iterable[str]) -> list[str]:
    chosen = (variations.KINDS[name] for name in kinds)
    return list(dict.fromkeys(field for kind in chosen for field in kind.edits + kind.reads))


def _originals(task: Task) -> dict[str, np.ndarray]:
    variables = vars(task.episode).items()
    return {name.removeprefix(ORIGINAL): v for name, v in variables if name.startswith(ORIGINAL)}


def original_names(task: Task) -> set[str]:
    """Those of the variables that hold the originals, which no step writes to."""
    return {ORIGINAL + field for field in _originals(task)}


def configure(task: Task, physics: Physics, requests: Mapping[str, object]) -> None:
    """Adds ranges to those that the task has. A field's original is its value when first named.

    Raises:
        ValueError: If a range cannot take effect. Nothing has changed.
    """
    physics.backend.follow_edits()
    model, ranges, originals = physics.model.ptr, dict(task.varied_ranges), _originals(task)
    for name, request in requests.items():
        new = element_ranges(model, name, request)
        ranges[name] = merged(ranges.get(name, new), new)
    for field in _fields(ranges):
        shape = physics.batch_shape + fields.read(model, field).shape
        originals.setdefault(
            field, np.broadcast_to(operator.attrgetter(field)(physics.model), shape)
        )
    rows = tuple(range(len(physics.batch_shape)))
    largest = {field: abs(values).max(axis=rows) for field, values in originals.items()}
    effects.check(model, largest, requests, ranges)

    for field, values in originals.items():
        setattr(task.episode, ORIGINAL + field, values)
    set_ranges(task, ranges)


def set_ranges(task: Task, ranges: Ranges) -> None:
    """Gives these ranges to a task that has the originals for them."""
    edits = (field for name in ranges for field in variations.KINDS[name].edits)
    task.varied_ranges = ranges
    task.varied_fields = tuple(dict.fromkeys(f for f in edits if _originals(task)[f].size))


def require_kept(ranges: Ranges, saved: Ranges) -> None:
    """Raises unless a snapshot with the `saved` ranges varies all that `ranges` varies."""
    for name, own in ranges.items():
        if name not in saved or (np.isnan(saved[name][:, 0]) > np.isnan(own[:, 0])).any():
            raise RefusalError(
                f"this environment varies {name} where the snapshot does not, so restoring would "
                "switch that off",
                "take the snapshot after pt.randomize, or call pt.randomize after restoring",
            )


def restart(task: Task, seeds: int | list[int]) -> None:
    """Puts the draws of one environment, or of each row, at the start of their stream."""
    if task.varied_ranges:
        task.episode.randomization = np.stack([seeds, np.zeros_like(seeds)], axis=-1)


def start_model(task: Task, physics: Physics) -> None:
    """Runs `initialize_model`. The draws start from whatever values it sets."""
    originals, model = _originals(task) if task.varied_ranges else {}, physics.model.ptr
    before = {field: fields.read(model, field).copy() for field in originals}
    task.initialize_model(physics)
    physics.backend.follow_edits()
    for field, original in originals.items():
        now = fields.read(model, field)
        setattr(task.episode, ORIGINAL + field, np.where(now != before[field], now, original))


def start_episode(task: Task, physics: Physics) -> None:
    """Draws the model if it varies, resets the physics and has the task set it up."""
    if task.varied_ranges:
        _draw_model(task, physics)
    if isinstance(task, ArrayTask) and not initial_state.may_depend_on(
        physics.model.ptr, task.model_edits
    ):
        with physics.reset_context():
            task.initialize_episode(physics)
    else:
        with physics.reset_context(), _following_before_poses_are_read(physics):
            task.initialize_episode(physics)


def _draw_model(task: Task, physics: Physics) -> None:
    model, originals, backend = physics.model.ptr, _originals(task), physics.single("a draw")
    backend.follow_edits()
    streams = task.episode.randomization
    task.episode.randomization = streams + (0, 1)  # noqa: RUF005
    of_source = {convention.field: convention for convention in physics.baseline.of_source}
    # A servo with a damping ratio gets the damping that goes with its new gain.
    ratios = np.zeros(0, int)
    if "gain" in task.varied_ranges and (servos := of_source.get("actuator_biasprm")):
        ratios = servos.places[backend.upkeep.still_follows(servos), 0]
    servo_damping = model.actuator_biasprm.take(ratios)
    views, ranges = backend.upkeep.views, task.varied_ranges
    for name in _in_order(ranges):
        if (
            name == "damping"
            and (springs := of_source.get("dof_damping"))
            and "dof_invweight0" in originals
        ):
            originals["dof_damping"] = _spring_damping(physics, originals, springs.places[:, 0])
        _write(task, model, name, streams, views, originals)
        if name == "gain":
            model.actuator_biasprm.put(ratios, servo_damping)
    backend.follow_edits(checked=False)  # The ranges were checked.


def _in_order(ranges: Ranges) -> list[str]:
    """Damping comes last, since it may follow the inertia."""
    return sorted((name for name in variations.KINDS if name in ranges), key="damping".__eq__)


def _write(
    task: Task,
    model: mujoco.MjModel,
    name: str,
    streams: np.ndarray,
    values: Fields,
    originals: Fields,
) -> None:
    """Draws one quantity, and writes it to the fields in `values`."""
    ranges = task.varied_ranges
    if name == "added_mass" and "mass" in ranges:  # It adds to what the factor has given.
        scaled = ~np.isnan(ranges["mass"][:, 0])
        originals = {"body_mass": np.where(scaled, values["body_mass"], originals["body_mass"])}
    draws = draw(name, ranges[name], functools.partial(_fractions, task, streams))
    variations.KINDS[name].write(model, values, originals, ~np.isnan(ranges[name][:, 0]), draws)


def _fractions(task: Task, streams: np.ndarray, kind: int, count: int) -> np.ndarray:
    """For one (seed, episode), or for each of a batch's."""
    if task.uses_generator:  # NumPy pads a key with zeros, so (seed, 0, 0) is the task's own.
        kind += 1
    if streams.ndim == 1:
        return np.random.default_rng([*streams.tolist(), kind]).random(count)
    from physics_tasks.task import keyed_streams  # Loads LLVM, which one environment never needs.

    return keyed_streams.fractions(np.c_[streams, np.full(len(streams), kind)], count)


def draw_models(task: Task, backend: BatchBackend, rows: np.ndarray) -> None:
    """Draws the models of a batch's rows with these indices, as each would alone.

    Nothing but constants may follow from the fields that vary: see `BatchBackend.sets_at_once`.
    """
    ranges, own = task.varied_ranges, backend.row_fields.values
    originals = {field: values[rows] for field, values in _originals(task).items()}
    values = {f: own[f][rows] if f in own else original for f, original in originals.items()}
    streams = task.episode.randomization[rows]
    task.episode.randomization[rows, 1] += 1
    for name in _in_order(ranges):
        _write(task, backend.model, name, streams, values, originals)
    backend.set_models(rows, {field: values[field] for field in task.varied_fields})


def _spring_damping(physics: Physics, originals: Fields, dofs: np.ndarray) -> np.ndarray:
    """The original damping, with that of a `springdamper` scaled by its joint's new inertia."""
    physics.backend.follow_edits()
    model, damping = physics.model.ptr, originals["dof_damping"].copy()
    loaded = physics.baseline.values
    weights = (model.dof_invweight0, originals["dof_invweight0"], loaded["dof_invweight0"])
    new, old, first = (conventions.joint_inertias(model, w)[model.dof_jntid[dofs]] for w in weights)
    kept = np.isclose(damping[dofs], loaded["dof_damping"][dofs] * old / first, 1e-9, 0)
    damping[dofs] *= np.where(kept, new / old, 1)  # Not if a program had set another damping.
    return damping


@contextlib.contextmanager
def _following_before_poses_are_read(physics: Physics) -> Iterator[None]:
    """A hook that edits a default pose, and then adds to `qpos`, must add to the new one."""
    views = (
        (physics.data, physics.named.data, initial_state.POSES),
        (physics.model, physics.named.model, ("qpos0",)),
    )
    try:
        for view, named, names in views:
            intercept(view, names, physics.backend.follow_edits)
            for name in names:
                vars(named).pop(name, None)
        yield
    finally:
        for view, _, _ in views:
            intercept(view, (), None)
