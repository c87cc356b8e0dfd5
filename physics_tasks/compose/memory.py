"""Finds the functions that remember earlier calls, which in a batch would mix up the rows."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping

import mujoco
import numpy as np

from physics_tasks import backends
from physics_tasks.compose.stateful import Stateful, is_ours
from physics_tasks.compose.term import Call, Reader
from physics_tasks.errors import SharedStateError
from physics_tasks.physics.physics import Physics
from physics_tasks.tree import Tree, walk

_NUDGE = 0.1  # The size of the change in each position, velocity and control.


def _runs_user_code(value: object) -> bool:
    """Whether a term runs any code but this package's."""
    if isinstance(value, Call):
        return not is_ours(value.maker) or _runs_user_code((value.args, value.kwargs))
    if isinstance(value, Stateful):
        return not is_ours(value) or _runs_user_code(vars(value))
    if isinstance(value, tuple | list | Mapping):
        return any(map(_runs_user_code, value.values() if isinstance(value, Mapping) else value))
    library = str(getattr(value, "__module__", "")).partition(".")[0] in ("numpy", "_operator")
    return callable(value) and not (library or is_ours(value) or isinstance(value, type))


def suspects(readers: Iterable[tuple[str, Reader]]) -> Iterator[tuple[str, Reader]]:
    """Those of some named functions that are worth trying."""
    return ((role, reader) for role, reader in readers if _runs_user_code(reader))


def refuse_any(
    readers: list[tuple[str, Reader]], physics: Physics, prepare: Callable[[Physics], None]
) -> None:
    """Raises unless each function gives the same for the same state, whatever it had before.

    `prepare` gets each copy of the physics before the functions do.
    """
    first, second = physics.copy(share_model=True), physics.copy(share_model=True)
    for copy in (first, second):
        copy.use_backend(backends.DEFAULT)  # It has nothing to compile.
        with contextlib.suppress(Exception):  # The functions then fail too, as they will in use.
            prepare(copy)
    start = first.backend.read_state()
    nudged = _nudged(first)
    visits = [(first, start), (second, nudged), (second, nudged), (first, nudged), (first, start)]
    for role, reader in readers:
        try:
            seen = [_read(reader, *visit) for visit in visits]
        except Exception:  # It may need an episode. If it is broken, its first use will tell.
            continue
        if not (seen[1] == seen[2] == seen[3] and seen[0] == seen[4]):
            raise SharedStateError(
                f"the task's {role} gives different values for the same state, so it keeps "
                "something between calls, which the rows of a batch would share",
                "make it a compose.Stateful, whose variables each row has for itself; for noise, "
                "use terms.noisy",
            )


def _nudged(physics: Physics) -> np.ndarray:
    model, data, random = physics.model.ptr, physics.data, np.random.RandomState(0)
    mujoco.mj_integratePos(model, data.qpos, random.randn(model.nv), _NUDGE)
    for field in (data.qvel, data.ctrl, data.mocap_pos):
        field += _NUDGE * random.standard_normal(field.shape)
    data.time += physics.timestep()
    return physics.backend.read_state()


def _read(reader: Reader, physics: Physics, state: np.ndarray) -> list[bytes]:
    physics.backend.write_state(state)
    with physics.suppress_physics_errors():
        physics.forward()
    value: Tree = reader(physics)
    return [np.asarray(part).tobytes() for _, part in walk(value)]
