"""Another library's `dm_env` environment, such as dm_control's."""

import contextlib
import copy
import inspect
import math
import operator
import pickle
import random

import dm_env
import mujoco
import numpy as np

from physics_tasks import copies, objects
from physics_tasks.adapters.foreign import base
from physics_tasks.environment.adapted import adapt, unwrap
from physics_tasks.environment.observations import copy_observation
from physics_tasks.physics.axes import control_names
from physics_tasks.seeds import Seed, as_seed
from physics_tasks.tree import Tree

_COMPOSER = "dm_control.composer.environment"


class DmEnvironment(base.ForeignEnvironment):
    """Rewards and discounts are the source's own.

    The protocol has no seeding. This uses a `reset(seed=...)` or a `seed` method if there is one,
    and otherwise seeds the generators that the source, its task and its wrappers hold, and the
    global ones for the length of each call.
    """

    def __init__(self, source: dm_env.Environment) -> None:
        core = unwrap(source)[-1]
        name = type(getattr(core, "task", None) or core).__name__
        super().__init__(source, name, source.observation_spec())
        self._set_action_spec(source.action_spec(), control_names)
        self._may_draw_globally = False
        self._is_dm_controls = base.comes_from(core, "dm_control")
        self.step_limit = _step_limit(core)

    @property
    def info(self) -> dict[str, Tree]:
        """The source's `info`, if it has one."""
        return getattr(self.source, "info", {})

    @property
    def defined_by(self) -> object:
        return self.source

    def reward_spec(self) -> Tree:
        return self.source.reward_spec()

    def discount_spec(self) -> Tree:
        return self.source.discount_spec()

    def _start(self, seed: int | None) -> dm_env.TimeStep:
        with self._seeding_globals(self._may_draw_globally):
            first = self.source.reset() if seed is None else self.source.reset(seed=seed)
        return self._convert(first)

    def _advance(self, action: Tree) -> dm_env.TimeStep:
        # dm_control hands its tasks a stream, and seeding would double the time of their steps.
        with self._seeding_globals(self._may_draw_globally and not self._is_dm_controls):
            return self._convert(self.source.step(action))

    def _seeding_globals(self, needed: bool) -> contextlib.AbstractContextManager[None]:
        return base.drawing_from(self._stream) if needed else contextlib.nullcontext()

    def _convert(self, time_step: dm_env.TimeStep) -> dm_env.TimeStep:
        observation = copy_observation(base.by_path(self._nested_spec, time_step.observation))
        return dm_env.TimeStep(*time_step[:3], observation)

    def reseed(self, seed: Seed) -> None:
        seed = as_seed(seed)
        super().reseed(seed)
        if "seed" in inspect.signature(self.source.reset).parameters:
            return  # The next reset passes it on.
        self._next_seed = None
        if callable(getattr(self.source, "seed", None)):
            self.source.seed(seed)
        else:
            adapt(self.source).reseed(seed)
            self._seed_other_generators(seed)
            self._may_draw_globally = True

    def _seed_other_generators(self, seed: int) -> None:
        *wrappers, core = unwrap(self.source)
        owners = (getattr(core, "task", None), core, *reversed(wrappers))
        values = (value for owner in owners for value in objects.attributes(owner).values())
        streams = (v for v in values if isinstance(v, np.random.Generator | random.Random))
        for i, stream in enumerate(streams):
            if isinstance(stream, random.Random):
                stream.seed(seed + (i << 32))
            else:
                stream.bit_generator.state = type(stream.bit_generator)(seed + (i << 32)).state

    def _mujoco_data(self) -> mujoco.MjData | None:
        physics = getattr(unwrap(self.source)[-1], "physics", None)
        data = getattr(getattr(physics, "data", None), "ptr", None)
        return data if isinstance(data, mujoco.MjData) else None

    def _seconds_a_step(self) -> float | None:
        if hasattr(self.source, "control_timestep"):
            return self.source.control_timestep()
        return getattr(self.source, "dt", None)

    def _draw(self, height: int, width: int) -> object:
        return self.source.render() if hasattr(self.source, "render") else None

    def __getstate__(self) -> dict[str, object]:
        core = unwrap(self.source)[-1]
        lost = base.comes_from(core, _COMPOSER) and not self._reset_next_step
        return super().__getstate__() | {"source": _proxy(self.source, core), "_episode_lost": lost}


def _step_limit(core: dm_env.Environment) -> float:
    """dm_control's environments keep their limit in steps, and Composer's in seconds."""
    limit = getattr(core, "step_limit", getattr(core, "_step_limit", math.inf))
    seconds = getattr(core, "_time_limit", math.inf)
    if base.comes_from(core, _COMPOSER) and math.isfinite(seconds):
        # Composer reads MuJoCo's clock, whose rounding can cost one more step.
        timestep = core.physics.timestep()
        clock = np.full(math.ceil(seconds / timestep) + 1, timestep).cumsum()
        limit = (np.searchsorted(clock, seconds) + 1) / core._n_sub_steps
    return limit if math.isinf(limit) else math.ceil(limit)


def _proxy(env: object, core: object) -> copies.Proxy:
    """What to pickle or copy in place of `env`, within whose wrappers lies `core`.

    `copy.deepcopy` will not do. Composer's model elements refuse it, its entities hold weak
    references to each other, and its observables are closures over the original.
    """
    is_composer = base.comes_from(core, _COMPOSER)

    def reduce() -> copies.Call:
        if is_composer:
            raise TypeError("a Composer task cannot be pickled: pickle a function that makes it")
        return operator.getitem, ([env], 0)

    def copied(memo: copies.Memo) -> object:
        if hasattr(type(env), "__deepcopy__"):
            return copy.deepcopy(env, memo)
        try:
            other = copies.deep_copy(env, memo, _substitute, exhaustive=True)
        except (TypeError, NotImplementedError, pickle.PicklingError) as error:
            raise NotImplementedError(
                f"this {type(env).__name__} cannot be copied ({error}). For a batch, give "
                "pt.batch a function that makes one: pt.batch(lambda: pt.make(...), num_envs)"
            ) from error
        if is_composer:  # Its views of the physics are cut loose, until it compiles again.
            vars(memo[id(core)])["_mjcf_never_compiled"] = True
        return other

    return copies.Proxy(reduce, copied)


def _substitute(part: object) -> object | None:
    if type(part).__module__ == "dm_control.mjcf.schema":  # Elements compare these by identity.
        return part
    is_view_of_physics = type(part).__name__ == "SynchronizingArrayWrapper"
    return np.array(part) if is_view_of_physics else None
