"""Records an environment, or a grid of a batch's rows, as it runs."""

import math
import os
from fractions import Fraction
from typing import Any

import dm_env
import numpy as np

from physics_tasks.environment.adapted import EnvLike, adapt
from physics_tasks.environment.base import core_of, default_camera, step_seconds
from physics_tasks.render.request import Request, camera_index
from physics_tasks.tools.video_file import VideoFile
from physics_tasks.tree import Tree

MOST_ROWS = 16
_FRAME_RATE = 30  # Steps are skipped to come near it.


class Recorder(VideoFile):
    """Writes an mp4 or a gif that plays in real time, frame by frame.

    Call it with each time step, or list it in the `watchers` of `run_episodes`. An existing file
    is kept until the first frame has been drawn. `frames` counts them. `close` finishes it.

    Args:
        env: Any environment. A batch is shown as a grid of its first `MOST_ROWS` rows.
        path: The file to write, whose name ends in .mp4 or .gif.
        camera_id: By default camera 0, or the free camera if the model has none.
        height: Of each row's picture. By default 480, and half that in a grid.
        width: Likewise. By default 640, and half that in a grid.
    """

    def __init__(
        self,
        env: EnvLike,
        path: str | os.PathLike[str],
        camera_id: int | str | None = None,
        height: int | None = None,
        width: int | None = None,
    ) -> None:
        self._env = env = adapt(env, "Recorder")
        rows, model = math.prod(env.batch_shape), core_of(env).mujoco_model
        scale = 2 if rows == 1 else 1
        self._view: dict[str, Any] = {
            "height": 240 * scale if height is None else height,
            "width": 320 * scale if width is None else width,
            "camera_id": default_camera(model) if camera_id is None else camera_id,
        }
        if rows > MOST_ROWS:
            self._view["rows"] = slice(MOST_ROWS)
        # Checked without drawing, which some environments cannot do before a reset.
        Request(self._view["height"], self._view["width"])
        if model is not None:
            camera_index(model, self._view["camera_id"])

        seconds = step_seconds(env) or 1 / _FRAME_RATE
        self._stride = max(1, round(1 / (_FRAME_RATE * seconds)))
        self._steps = 0
        super().__init__(path, Fraction(1 / (self._stride * seconds)).limit_denominator(1000))

    def __call__(self, time_step: dm_env.TimeStep | None = None, action: Tree = None) -> None:
        """Notes one step, and draws the environment if a frame is due."""
        if self._steps % self._stride == 0:
            picture = self._env.render(**self._view)
            self.write(_grid(picture) if picture.ndim == 4 else picture)
        self._steps += 1


def _grid(pictures: np.ndarray) -> np.ndarray:
    """The pictures in reading order, in a grid that is as square as it can be."""
    count, height, width, _ = pictures.shape
    across = math.ceil(math.sqrt(count))
    down = math.ceil(count / across)
    cells = np.zeros((down * across, height, width, 3), np.uint8)
    cells[:count] = pictures
    lines = cells.reshape(down, across, height, width, 3).swapaxes(1, 2)
    return lines.reshape(down * height, -1, 3)
