"""`Layer`: an environment around another. It seeds, saves and restores all that it holds."""

import abc
import dataclasses
from collections.abc import Sequence
from typing import Any

import dm_env
import numpy as np
import numpy.typing as npt

from physics_tasks.environment.base import Env, core_of
from physics_tasks.environment.batch import BatchEnvironment
from physics_tasks.seeds import Seeds
from physics_tasks.snapshots.leaves import Record
from physics_tasks.snapshots.snapshot import Snapshot, check_type
from physics_tasks.table import Columns, Repeated, Table
from physics_tasks.tree import Tree


class Forwarding(Env):
    """Passes on to `_env` whatever it does not define."""

    _env: dm_env.Environment

    def action_spec(self) -> Tree:
        return self._env.action_spec()

    def observation_spec(self) -> Tree:
        return self._env.observation_spec()

    def reward_spec(self) -> Tree:
        return self._env.reward_spec()

    def discount_spec(self) -> Tree:
        return self._env.discount_spec()

    def close(self) -> None:
        self._env.close()

    def __getattr__(self, name: str) -> Any:
        if name == "_env" or name.startswith("__"):  # Asked of an empty object by pickle and copy.
            raise AttributeError(name)
        return getattr(self._env, name)


class Layer(Forwarding):
    """`reset` and `step` take the arguments of what lies within: one environment or a batch.

    Attributes:
        inner_env: `_env` as an `Env`. Steps go to `_env`, and all else that `Env` declares to this.
            It is set first, so that a deep copy reaches a foreign `_env` through its adapter.
        snapshot_key: Its name in a snapshot.
        knows_rows: Whether it keeps its state row by row, so that it can move `around` a batch.
        only_observes: Whether it leaves actions and rewards as they are.
    """

    inner_env: Env
    snapshot_key: str
    knows_rows = True
    only_observes = False

    def around(self, env: Env) -> "Layer":
        """A wrapper with the same settings around another environment."""
        raise NotImplementedError

    def on_seed(self, seeds: list[int], rows: np.ndarray) -> None:
        """Restarts any random streams of the rows in a mask."""

    @abc.abstractmethod
    def save_state(self) -> Sequence[Record]:
        """A record for each row or, unless it `knows_rows`, one for all."""

    @abc.abstractmethod
    def load_state(self, records: Sequence[Record]) -> None:
        """The reverse of `save_state`."""

    def _step(self, action: Tree, mask: np.ndarray | None) -> dm_env.TimeStep:
        """Steps the environment within."""
        return self._env.step(action) if mask is None else self._env.step(action, mask)

    def _observe(self, time_step: dm_env.TimeStep, mask: np.ndarray | None) -> dm_env.TimeStep:
        """Changes a time step on its way out. Rows outside `mask` repeat their last one."""
        return time_step

    def step(self, action: Tree, mask: npt.ArrayLike | None = None) -> dm_env.TimeStep:
        mask = None if mask is None else np.asarray(mask)
        return self._observe(self._step(action, mask), mask)

    def reset(self, *args: Any, **kwargs: Any) -> dm_env.TimeStep:
        if self.batch_shape:
            return self._reset(*args, **kwargs)
        return self._reset(None, *args, **kwargs)

    def _reset(
        self, mask: npt.ArrayLike | None = None, seed: Seeds = None, **options: object
    ) -> dm_env.TimeStep:
        if seed is not None:  # Not passed down: other people's wrappers would refuse it.
            self.reseed(seed, mask)
        if mask is None:
            return self._observe(self._env.reset(**options), None)
        return self._observe(self._env.reset(mask, **options), np.asarray(mask))

    def reseed(self, seed: Seeds, mask: npt.ArrayLike | None = None) -> None:
        """Seeds the environment and every wrapper's stream."""
        if isinstance(core := core_of(self), BatchEnvironment):
            core.reseed(seed, mask)
        else:
            core.reseed(seed)  # type: ignore[arg-type]  # It refuses many.
        seeds = core.known_seeds if core.seeded_with is None else [core.seeded_with]
        rows = np.ones(len(seeds), bool) if mask is None else np.asarray(mask)
        for layer in layers_of(self):
            layer.on_seed(seeds, rows)

    def control_timestep(self) -> float:
        return self.inner_env.control_timestep()

    def render(self, *args: Any, **kwargs: Any) -> Tree:
        return self.inner_env.render(*args, **kwargs)

    def snapshot(self) -> Snapshot:
        taken = core_of(self).snapshot()
        rows, added = Table.of(taken.rows), []
        for layer in layers_of(self):
            states = layer.save_state()
            if taken.batched and not layer.knows_rows:
                taken.shared.extend(states)
                states = Repeated({}, len(rows))
            added.append(Columns([layer.snapshot_key, Table.of(states)], len(rows)))
        stacks: Table = Columns(added, len(rows))
        if "wrappers" in rows.names():  # The rows of a looped batch have wrappers of their own.
            pairs = zip(rows.part("wrappers", []), stacks, strict=True)
            stacks = Table.of([own + more for own, more in pairs])
        rows = rows.joined(wrappers=stacks)
        return dataclasses.replace(taken, rows=rows if taken.batched else list(rows))

    def restore(self, snapshot: Snapshot) -> None:
        restore_through(self, snapshot)

    def __getattr__(self, name: str) -> Any:
        if name == "observe":
            raise AttributeError("observe() would skip this wrapper: keep the latest time step")
        try:
            return super().__getattr__(name)
        except AttributeError:
            if name.startswith("_") or self.inner_env is self._env:
                raise
        return getattr(self.inner_env, name)  # Another library's wrapper need not pass it on.


def layers_of(env: Env) -> list[Layer]:
    """The wrappers around an environment's core, innermost first."""
    return [*layers_of(env.inner_env), env] if isinstance(env, Layer) else []


def restore_through(env: Env, saved: Snapshot) -> None:
    """Restores an environment and its wrappers, which must be those of the snapshot."""
    check_type(saved)
    layers, batched = layers_of(env), bool(env.batch_shape)
    records = saved.rows_for(env.batch_shape[0] if batched else None)
    stacks = records.part("wrappers", [])
    theirs, ours = [key for key, _ in stacks[0]], [layer.snapshot_key for layer in layers]
    depth = len(theirs) - len(layers)  # The rows of a looped batch have wrappers of their own.
    if depth < 0 or theirs[depth:] != ours or (depth and not batched):
        raise ValueError(f"the snapshot has the wrappers {theirs}, and this environment has {ours}")
    if len(saved.shared) != sum(batched and not layer.knows_rows for layer in layers):
        raise ValueError("another library's wrapper cannot pass its state between batch and row")

    rows = Table.of(saved.rows)
    own = [rows.part("wrappers").part(i) for i in range(depth)]
    inner = rows.joined(wrappers=Columns(own, len(rows)))
    core_of(env).restore(dataclasses.replace(saved, rows=inner, shared=[]))
    shared = iter(saved.shared)
    for i, layer in enumerate(layers, depth):
        has_rows = layer.knows_rows or not batched
        layer.load_state(stacks.part(i).part(1) if has_rows else [next(shared)])


def default_key(kind: type) -> str:
    """A wrapper's class name, unless that is "Wrapper": then its module is what names it."""
    return kind.__module__.rpartition(".")[2] if kind.__name__ == "Wrapper" else kind.__name__
