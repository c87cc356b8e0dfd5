"""How seconds become whole numbers of steps."""

import math
import numbers

from physics_tasks.errors import require_count

_ROUNDING = 1e-8


def count_sub_steps(
    physics_timestep: float, control_timestep: float | None, n_sub_steps: int | None
) -> int:
    """The physics steps in a control step, given either as a duration or as a number."""
    if control_timestep is None:
        return require_count("n_sub_steps", n_sub_steps)
    if n_sub_steps is not None:
        raise ValueError("give control_timestep or n_sub_steps, not both")
    ratio = control_timestep / physics_timestep
    if not math.isfinite(ratio) or round(ratio) < 1 or abs(ratio - round(ratio)) > _ROUNDING:
        raise ValueError(
            f"control_timestep must be a whole multiple of the physics timestep, "
            f"{physics_timestep} s, got {control_timestep}"
        )
    return round(ratio)


def count_steps(time_limit: float, control_timestep: float) -> float:
    """The steps in an episode, or infinity. 0.07 / 0.01 is 7 steps, though it rounds to over 7."""
    if not isinstance(time_limit, numbers.Real) or not time_limit >= 0:
        raise ValueError(f"time_limit must be 0 or more seconds, or inf, got {time_limit!r}")
    if math.isinf(time_limit):
        return math.inf
    return max(1, math.ceil(time_limit / control_timestep * (1 - 1e-12)))
