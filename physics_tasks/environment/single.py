"""`Environment`: a physics and a task, joined as a `dm_env.Environment`."""

import contextlib
import copy
import math
import types
from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

import dm_env
import numpy as np

from physics_tasks.environment import kernels, observations, timing
from physics_tasks.environment.actions import ActionCheck
from physics_tasks.environment.base import Core
from physics_tasks.environment.observations import copy_observation, flatten_observation
from physics_tasks.environment.stepping import advance, time_step
from physics_tasks.errors import type_name
from physics_tasks.imports import counts_as
from physics_tasks.physics import handles
from physics_tasks.physics.physics import Physics
from physics_tasks.seeds import Seed, as_seed
from physics_tasks.snapshots import decoding, encoding, identity, records
from physics_tasks.snapshots.leaves import Record
from physics_tasks.snapshots.snapshot import Snapshot, check_type
from physics_tasks.task import randomization
from physics_tasks.task.task import (
    ArrayTask,
    Task,
    is_stream_for,
    known_seed,
    set_physics_steps,
    with_time_limit,
)
from physics_tasks.tree import Tree

if TYPE_CHECKING:
    from physics_tasks.environment.traced.renewal import Renewed
    from physics_tasks.environment.traced.steps import StepKernel
    from physics_tasks.tracing.guard import Guard

_MID, _LAST = dm_env.StepType.MID, dm_env.StepType.LAST


class Environment(Core):
    """An `Env` that runs episodes of a task."""

    def __init__(
        self,
        physics: Physics,
        task: Task,
        time_limit: float = math.inf,
        control_timestep: float | None = None,
        n_sub_steps: int | None = None,
        flat_observation: bool = False,
        legacy_step: bool = True,
        *,
        backend: str | None = None,
    ) -> None:
        """Joins a physics and a task.

        Args:
            physics: One simulation. For many, pass this environment to `pt.batch`.
            task: Its initial states, observations and rewards.
            time_limit: The length of an episode, in seconds.
            control_timestep: The time between actions: a whole multiple of the physics timestep.
            n_sub_steps: The same as a number of physics steps. With neither, it is 1.
            flat_observation: Whether to join the observation into one vector, "observations".
            legacy_step: See `Physics`.
            backend: "mujoco", or "compiled" as in `pt.batch`. By default, that of the physics.
        """
        if not isinstance(physics, Physics) or not isinstance(task, Task):
            found = f"{type_name(physics)} and {type_name(task)}"
            raise TypeError(f"Environment takes a pt.Physics and a pt.Task, got {found}")
        if physics.batch_shape:
            raise ValueError("Environment takes one simulation: for many, pass it to pt.batch")
        self._physics = physics
        self._task = task
        self._settings = identity.task_settings(task)
        self._n_sub_steps = 1
        task.adapt_model(physics)
        physics.backend.follow_edits()
        self._traced: Renewed[Environment, StepKernel] | None = None
        self._precision = kernels.Precision()
        self.configure(
            time_limit=time_limit,
            control_timestep=control_timestep,
            n_sub_steps=n_sub_steps,
            flat_observation=bool(flat_observation),
            legacy_step=legacy_step,
            backend=backend or physics.backend.name,
        )
        self._step_count = 0
        self._reset_next_step = True
        self._check = ActionCheck(()).__call__  # Python calls a method sooner than an object.
        self._identity: tuple[object, Record] | None = None
        randomization.start_model(task, physics)

    def configure(
        self,
        *,
        time_limit: float | None = None,
        control_timestep: float | None = None,
        n_sub_steps: int | None = None,
        flat_observation: bool | None = None,
        legacy_step: bool | None = None,
        backend: str | None = None,
    ) -> None:
        """Changes the constructor's settings. Those left as None stay as they are."""
        timestep, sub_steps = self._physics.timestep(), self._n_sub_steps
        if control_timestep is not None or n_sub_steps is not None:
            sub_steps = timing.count_sub_steps(timestep, control_timestep, n_sub_steps)
        seconds: float = self._time_limit if time_limit is None else time_limit
        self._step_limit = timing.count_steps(seconds, timestep * sub_steps)
        self._time_limit: float = seconds
        self._n_sub_steps = sub_steps
        set_physics_steps(self._task, sub_steps)
        if flat_observation is not None:
            self._flat_observation = flat_observation
            self._finish = flatten_observation if flat_observation else copy_observation
        if legacy_step is not None:
            self._physics.legacy_step = legacy_step
        if backend is not None:
            self._physics.use_backend(backend)
        self._backend_name = self._physics.backend.name  # It outlasts `close`.
        self._inferred_spec: Tree = None
        self._traced = kernels.for_steps(self._physics, Environment._make_kernel)

    def _make_kernel(self, guard: "Guard") -> "StepKernel":
        guard.attribute(self, "_task", self._task, "env.task")
        spec = self._precision.of(self.action_spec(), guard)
        return kernels.step_kernel(self._task, self._physics, spec, self._flat_observation, guard)

    def _kernel(self, action: Tree = None) -> "StepKernel | None":
        """The task's hooks as a kernel, if they run as one."""
        if self._traced is None:
            return None
        if type(action) is np.ndarray:
            self._precision.latest = action.dtype
        self._physics.backend.follow_edits()
        return self._traced.current(self)

    @property
    def backend(self) -> str:
        """What steps its physics: "mujoco" or "compiled"."""
        return self._backend_name

    def untraced(self) -> str | None:
        """Why the step-time hooks run in Python on the compiled back end, or None if they do not.

        Ask during an episode.
        """
        if self._reset_next_step and not self._step_count:
            return kernels.NO_EPISODE
        if self._traced is None:
            spec = self.action_spec()
            return kernels.why_untraced(self._task, self._physics, spec, self._flat_observation)
        return None if self._kernel() else self._traced.reason

    @property
    def physics(self) -> Physics:
        """The simulation."""
        return self._physics

    @property
    def task(self) -> Task:
        """The task."""
        return self._task

    @property
    def physics_steps(self) -> int:
        """The physics steps in a control step."""
        return self._n_sub_steps

    @property
    def flattens(self) -> bool:
        """Whether the observation is joined into one vector."""
        return self._flat_observation

    @property
    def step_limit(self) -> float:
        """The most steps in an episode, or infinity."""
        return self._step_limit

    @property
    def info(self) -> dict[str, Tree]:
        """The task's `get_info` for the current state."""
        at_limit = np.True_ if self._step_count >= self._step_limit else np.False_
        info, first = self._task.get_info(self._physics), self._task.first_info
        if first is not None and not self._step_count:
            info = {name: info[name] for name in first}
        return copy_observation(with_time_limit(info, at_limit))

    @property
    def known_seeds(self) -> list[int]:
        return [known_seed(self._task)]

    @property
    def seeded_with(self) -> int | None:
        return self._task.seeded_with

    def control_timestep(self) -> float:
        """The time between actions, in seconds."""
        return self._physics.timestep() * self._n_sub_steps

    def reseed(self, seed: Seed) -> None:
        """Makes the next episodes those of a new environment with this seed, or this stream."""
        self._task.random = seed if is_stream_for(self._task, seed) else as_seed(seed)
        randomization.restart(self._task, known_seed(self._task))
        randomization.start_model(self._task, self._physics)

    def reset(self, seed: Seed | None = None) -> dm_env.TimeStep:
        """Starts an episode, after reseeding if `seed` is given."""
        if seed is not None:
            self.reseed(seed)
        self._reset_next_step = True  # Until the hooks have returned.
        self._step_count = 0
        randomization.start_episode(self._task, self._physics)
        self._physics.backend.end_reset(None)
        observation = self._observe()
        self._check = ActionCheck(self.action_spec()).__call__  # The hook may change the model.
        self._reset_next_step = False
        return dm_env.restart(observation)

    def step(self, action: Tree) -> dm_env.TimeStep:
        """Applies an action. At first and after a LAST step, ignores it and starts an episode.

        Raises:
            ValueError: If the action does not fit its spec. Nothing has changed.
            PhysicsError: If the simulation diverges. The episode is over.
        """
        if self._reset_next_step:
            return self.reset()
        action = self._check(action)
        self._reset_next_step = True  # Until the hooks have returned.
        if self._traced is not None and (kernel := self._kernel(action)) is not None:
            reward, observation, final = kernel.step_one(action, self._n_sub_steps)
            self._step_count += 1
        else:
            reward, observation, final = advance(
                self._task, self._physics, action, self._n_sub_steps, self._observe_step
            )
        if final is not None and not math.isnan(discount := float(final)):
            return time_step((_LAST, reward, discount, observation))
        if self._step_count >= self._step_limit:
            return time_step((_LAST, reward, 1.0, observation))
        self._reset_next_step = False
        return time_step((_MID, reward, 1.0, observation))

    def resume(self) -> None:
        """After a LAST step, has the next one go on with that episode, as Gymnasium allows."""
        self._reset_next_step = False

    def _observe_step(self) -> Tree:
        observation = self._finish(self._task.get_observation(self._physics))
        self._step_count += 1
        return observation

    def observe(self) -> Tree:
        """The observation of the current state. It draws nothing from the random stream."""
        with _stream_kept(self._task):
            return self._observe()

    def _observe(self) -> Tree:
        if kernel := self._kernel():
            return kernel.observe()
        return self._finish(self._task.get_observation(self._physics))

    def action_spec(self) -> Tree:
        """The spec of an action. By default its `name` lists the controls, joined by tabs."""
        return self._task.action_spec(self._physics)

    def observation_spec(self) -> Tree:
        """The spec of an observation. Asking for it disturbs neither episode nor random stream."""
        try:
            spec = self._task.observation_spec(self._physics)
        except NotImplementedError:
            if self._inferred_spec is None:
                example = self._finish(self.trial_observation())
                self._inferred_spec = observations.infer_spec(example)
            return copy.copy(self._inferred_spec)
        return observations.flatten_spec(spec) if self._flat_observation else spec

    def trial_observation(self) -> Tree:
        """What `get_observation` returns, found without a reset and without drawing numbers."""
        task, physics = self._task, self._physics
        if isinstance(task, ArrayTask):  # Its episode variables exist only after a reset.
            task.random  # noqa: B018 - An unseeded task makes its stream on first use.
            physics = physics.copy()
            task = handles.moved(self._physics, physics, task, {id(self): self})
            randomization.start_episode(task, physics)
        with _stream_kept(task):
            return task.get_observation(physics)

    def step_spec(self) -> Tree:
        """The task's spec of a whole time step, if it has one."""
        return self._task.step_spec(self._physics)

    def identity(self) -> Record:
        """What tells this environment's snapshots from those of another model or task."""
        baseline = self._physics.baseline  # Replaced when the model is.
        if self._identity is None or self._identity[0] is not baseline:
            self._identity = baseline, identity.identify(self._physics, self._task, self._settings)
        return self._identity[1]

    def snapshot(self) -> Snapshot:
        """Saves everything that the future of this environment depends on."""
        seed = self._task.seeded_with
        (record,) = records.capture(self._task, self._physics, [seed], [self._step_count])
        return Snapshot(self.identity(), [record | {"reset_next_step": self._reset_next_step}])

    def restore(self, snapshot: Snapshot) -> None:
        """Returns to a snapshot of this environment, or of one with the same model and task."""
        check_type(snapshot)
        (record,) = rows = identity.fitted(snapshot, self.identity()).rows_for(None)
        records.check(self._task, rows)
        self._reset_next_step = True  # Until all of it is in place.
        records.restore(self._task, self._physics, rows)
        self._check = ActionCheck(self.action_spec()).__call__
        self._step_count = record["step_count"]
        self._reset_next_step = record["reset_next_step"]

    def close(self) -> None:
        """Frees the physics. Later use raises."""
        self._physics.free()
        self._traced = None
        self._reset_next_step = True

    def with_task(self, task: Task) -> Self:
        """An environment with the same settings and the same physics, and another task."""
        other = copy.copy(self)
        other._task, other._traced = task, copy.copy(self._traced)
        return other

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        other = memo[id(self)] = object.__new__(type(self))
        physics = copy.deepcopy(self._physics, memo)
        attributes = types.SimpleNamespace(**vars(self))
        vars(other).update(vars(handles.moved(self._physics, physics, attributes, memo)))
        return other

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_task": handles.detached(self._physics, self._task, self)}

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update(state)
        self._task = handles.attached(self._physics, self._task, self)


@contextlib.contextmanager
def _stream_kept(task: Task) -> Iterator[None]:
    drawn = encoding.encode(task.random)
    try:
        yield
    finally:
        decoding.decode(drawn, task.random)


counts_as(Environment, "dm_control.rl.control", "Environment")  # Shimmy and TorchRL ask.
