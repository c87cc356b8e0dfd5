"""`task.episode`: variables that belong to one episode of one environment."""

from typing import Any

import numpy as np

from physics_tasks.errors import RefusalError, unknown


class Episode:
    """Numbers and arrays as attributes. At step time in a batch, each has the batch axis in front.

    Assignment copies, so a variable never follows the simulation's arrays by accident.
    """

    __slots__ = ("__dict__", "_batch_shape")
    _batch_shape: tuple[int, ...]

    def __init__(self, batch_shape: tuple[int, ...] = ()) -> None:
        object.__setattr__(self, "_batch_shape", batch_shape)

    def __setattr__(self, name: str, value: Any) -> None:
        array = np.array(value)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"episode.{name} must be a number or an array of them, got {value!r}")
        if self._batch_shape:
            old = vars(self).get(name)
            if old is not None and array.ndim < old.ndim:  # One value for every row.
                array = np.array(np.broadcast_to(array, old.shape))
            if array.shape[:1] != self._batch_shape:
                raise ValueError(
                    f"episode.{name} has shape {array.shape}, and at step time needs "
                    f"physics.batch_shape, {self._batch_shape}, in front"
                )
        vars(self)[name] = array if array.ndim else array[()]

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(unknown("episode variable", name, vars(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Episode, (self._batch_shape,), dict(vars(self))

    def __repr__(self) -> str:
        return f"Episode({vars(self)})"


def load_row(rows: Episode, row: int) -> Episode:
    """A copy of one row's variables."""
    episode = Episode()
    for name, values in vars(rows).items():
        vars(episode)[name] = values[row].copy()
    return episode


def store_row(rows: Episode, row: int, episode: Episode) -> None:
    """Sets one row's variables, making room for any that are new."""
    stored = vars(rows)
    for name, value in vars(episode).items():
        if name not in stored:
            stored[name] = np.zeros(rows._batch_shape + value.shape, value.dtype)
        elif stored[name].shape[1:] != value.shape:
            raise RefusalError(
                f"episode.{name} has shape {value.shape} in row {row}, and "
                f"{stored[name].shape[1:]} elsewhere",
                "in a batch its shape cannot vary, so pad it to the largest",
            )
        elif stored[name].dtype != value.dtype:
            stored[name] = stored[name].astype(np.result_type(stored[name], value), copy=False)
        stored[name][row] = value
