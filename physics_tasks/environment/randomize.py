"""`pt.randomize`: domain randomisation for any task."""

from typing import TypeVar

from physics_tasks.environment.adapted import EnvLike, adapt
from physics_tasks.environment.array_batch import ArrayBatch
from physics_tasks.environment.base import core_of
from physics_tasks.environment.loop_batch import LoopBatch
from physics_tasks.environment.single import Environment
from physics_tasks.errors import type_name
from physics_tasks.task import randomization

E = TypeVar("E", bound=EnvLike)


def randomize(env: E, **ranges: object) -> E:
    """Has an environment or a batch draw a new model at each reset, and returns it.

    Each body, geom, joint, actuator, light or camera gets a uniform draw of its own, relative to
    its value now. The draws follow from the environment's seed, and take nothing from the task's
    stream. They come before `initialize_episode`, so a value that the task sets there stands.

    Args:
        env: Changed in place. It may have wrappers.
        **ranges: For each quantity a range `(low, high)`, one number, or a mapping from element
            names (with * and ?), or tuples of them, to either. A range of `pt.shared(low, high)`
            gives its elements one draw. Factors: `mass` (inertia follows), `friction`, `damping`,
            `armature`, `friction_loss`, `gain`, `size` (of primitives; mass stays), `gravity`,
            `light` (brightness) and `camera_fovy`. An offset: `added_mass` (kg). Offsets along
            each axis: `colour` (RGB, from 0 to 1), `centre_of_mass`, `light_position` and
            `camera_position` (metres) and `camera_angle` (degrees).

    Raises:
        ValueError: If an element that is named, or the whole call, would change nothing.
    """
    core = core_of(adapt(env, "pt.randomize"))
    if isinstance(core, LoopBatch):
        for row in core.rows:
            randomize(row, **ranges)
    elif isinstance(core, Environment | ArrayBatch):
        started = bool(core.task.varied_ranges)
        randomization.configure(core.task, core.physics, ranges)
        if not started:
            seeds = core.known_seeds
            randomization.restart(core.task, seeds if core.batch_shape else seeds[0])
    else:
        raise TypeError(
            f"randomize needs a task of physics_tasks, and this is a {type_name(core.defined_by)}"
        )
    return env
