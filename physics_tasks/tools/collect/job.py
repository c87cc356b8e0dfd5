"""One task's part of a collection: all that a worker needs in order to play any of its episodes."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import cast

import mujoco

import physics_tasks
from physics_tasks import backends
from physics_tasks.adapters import make, recover
from physics_tasks.environment.base import core_of, default_camera
from physics_tasks.environment.make_batch import batch
from physics_tasks.environment.single import Environment
from physics_tasks.errors import require_count
from physics_tasks.seeds import as_seed
from physics_tasks.tools import policies, user_code
from physics_tasks.tools.episodes import episode_steps
from physics_tasks.tree import Tree, leaves

_ROWS_A_THREAD = {"mujoco": 64, "compiled": 1024}  # Making a batch must not outweigh playing it.
_BYTES_A_BATCH = 128 * 2**20
_PICTURE = {"height": 84, "width": 84}


def versions() -> dict[str, str]:
    """Of the code that the numbers depend on."""
    return {"physics_tasks": physics_tasks.__version__, "mujoco": mujoco.__version__}


class Job:
    """Checks the arguments of `collect`, and loads the task.

    Attributes:
        task_kwargs: As a dataset keeps them.
        recipe: The arguments of `recover.make_env`, which are plain data.
        env: What they give, on the task's own back end. Workers get this, so they need none of the
            user's files.
        stores: Whether to keep the trajectories.
    """

    def __init__(
        self,
        name: str,
        kwargs: Mapping[str, object],
        episodes: int,
        seed: int,
        policy: str | Callable[..., Tree],
        pixels: Mapping[str, object] | None,
        max_steps: int | None,
        stores: bool,
        backend: str = backends.DEFAULT,
    ) -> None:
        self.name, self.stores, self.versions = name, stores, versions()
        self.episodes, self.seed = require_count("episodes", episodes), as_seed(seed)
        if "random" in kwargs:
            raise ValueError("give the seed as seed, not as the task's keyword random")
        if "backend" in {*kwargs, *cast(Mapping, kwargs.get("environment_kwargs") or {})}:
            raise ValueError("give the back end as backend, not among the task's keywords")
        path = str(Path(name).resolve()) if make.is_model_file(name) else name
        env = make.make(path, random=0, **kwargs)  # Each episode reseeds it.
        if pixels is not None:
            pixels = {**_PICTURE, "camera_id": default_camera(core_of(env).mujoco_model), **pixels}
        self.task_kwargs = recover.recipe_kwargs(path, kwargs, env)
        # Minari combines only datasets with equal recipes, and older ones name no back end.
        core = core_of(env)
        is_moved = isinstance(core, Environment) and core.physics.backend.name != backend
        moved = {"backend": backend} if is_moved else {}
        self.recipe = {"name": path, "kwargs": self.task_kwargs | moved, "pixels": pixels}
        self.env = recover.with_pixels(env, pixels)
        self.backend = backend
        if backend != backends.DEFAULT:  # A refusal comes now, before any task has been played.
            batch(self.env, 1, 0, 1, backend=backend).close()
        self.policy: str | bytes | Callable[..., Tree] = policy
        if policies.is_network(policy):
            from physics_tasks.tools import onnx_policy

            self.policy = onnx_policy.read(str(policy))
            onnx_policy.OnnxPolicy(self.policy, self.env)  # It refuses one that does not fit.
        elif isinstance(policy, str) and ":" in policy:
            self.policy = user_code.find_function(policy)
        self.max_steps = episode_steps(self.env, max_steps)

    def batch_size(self, threads: int) -> int:
        """Enough rows to keep the threads busy, and few enough to hold their trajectories."""
        parts = leaves((self.env.observation_spec(), self.env.action_spec()))
        sizes = [math.prod(spec.shape) * spec.dtype.itemsize for _, spec in parts]
        # The user's policy may notice the size, which must therefore not depend on storing.
        held = sum(sizes) * (
            self.max_steps if self.stores or not isinstance(self.policy, str) else 1
        )
        rows = _ROWS_A_THREAD[self.backend] * threads
        rows = 1 if self.policy == "plan" else rows  # It has its own batch.
        return max(1, min(rows, _BYTES_A_BATCH // max(held, 1)))
