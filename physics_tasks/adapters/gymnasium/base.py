"""What the single and the vector form share: options, spaces and pictures."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from physics_tasks.adapters.gymnasium import goals
from physics_tasks.adapters.spaces import converter, to_space
from physics_tasks.environment.adapted import EnvLike, adapt
from physics_tasks.environment.base import core_of, default_camera, step_seconds
from physics_tasks.environment.observations import FLAT_OBSERVATION_KEY, flat_order
from physics_tasks.errors import unknown
from physics_tasks.tree import Tree, map_leaves
from physics_tasks.wrappers import flatten, pixels
from physics_tasks.wrappers import float32 as single_precision

RENDER_MODES = ["rgb_array"]

# Each kind of observation, and the key under which its wrapper gives the one array.
_KEYS = {"dict": None, "flat": FLAT_OBSERVATION_KEY, "pixels": "pixels"}
_FLAT = frozenset([np.ndarray, np.float64])
_OBSERVED_SIZE = {"height": 84, "width": 84}


class Adapter:
    """Applies the options that `to_gymnasium` documents.

    Attributes:
        env: The `dm_env` environment or batch, within a pixel wrapper if it observes pixels.
    """

    render_modes = RENDER_MODES

    def __init__(
        self,
        env: EnvLike,
        *,
        observation: str = "dict",
        float32: bool = False,
        render_mode: str | None = None,
        render_kwargs: Mapping[str, object] | None = None,
    ) -> None:
        if observation not in _KEYS:
            raise ValueError(unknown("kind of observation", observation, _KEYS))
        if render_mode is not None and render_mode not in self.render_modes:
            raise ValueError(unknown("render_mode", render_mode, self.render_modes))
        self._view: dict[str, Any] = {
            "camera_id": default_camera(core_of(adapt(env)).mujoco_model),
            **(render_kwargs or {}),
        }
        if observation == "pixels":
            env = pixels.Wrapper(env, render_kwargs=_OBSERVED_SIZE | self._view)
        self.env, self._adapted = env, adapt(env)
        self.render_mode = render_mode
        self.metadata: dict[str, object] = {"render_modes": list(self.render_modes)}
        if seconds := step_seconds(self._adapted):
            rate = round(1 / seconds, 9)
            self.metadata["render_fps"] = int(rate) if rate % 1 == 0 else rate

        # These wrappers only give the specs. Stepping through them costs a light task 10%.
        described = flatten.Wrapper(env) if observation == "flat" else env
        described = single_precision.Wrapper(described) if float32 else described
        self._flat_order = flat_order(env.observation_spec()) if observation == "flat" else None
        if self._flat_order == [FLAT_OBSERVATION_KEY] and _is_vector(env.observation_spec()):
            self._flat_order = None
        self._flat_shape = (*self._adapted.batch_shape, -1)
        self._key, spec = _KEYS[observation], described.observation_spec()
        spec = spec[self._key] if self._key else spec
        self.observation_space, self._to_element = to_space(spec), converter(spec)
        self.action_space = to_space(described.action_spec())
        if observation == "dict":  # Libraries know a goal task by these, so no other has them.
            vars(self).update(goals.methods_for(self._adapted))

    def _observation(self, observation: Tree) -> Tree:
        if self._flat_order:
            parts = [np.asarray(observation[k]).reshape(self._flat_shape) for k in self._flat_order]
            return np.concatenate(parts, -1, dtype=self.observation_space.dtype)
        return self._to_element(observation[self._key] if self._key else observation)

    def _info(self) -> dict[str, Tree]:
        if _FLAT.issuperset(map(type, (info := self._adapted.info).values())):
            return dict(info)
        return map_leaves(lambda value: value, info, mapping=dict)

    def render(self) -> Tree:
        if self.render_mode is None:
            raise ValueError("to render, make the environment with render_mode='rgb_array'")
        return self._adapted.render(**self._view)


def _is_vector(spec: Tree) -> bool:
    return len(spec[FLAT_OBSERVATION_KEY].shape) == 1


def check_options(options: Mapping[str, object] | None, known: tuple[str, ...] = ()) -> None:
    """Refuses an option of `reset` that would have no effect."""
    for name in options or ():
        if name not in known:
            raise ValueError(unknown("reset option", name, known))
