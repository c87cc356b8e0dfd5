"""Copies `dm_env` environments, many of which `copy.deepcopy` cannot.

Composer's model elements refuse it, its entities hold weak references to each other, and its
observables are closures, which would go on pointing at the original.
"""

import copy
import operator
import pickle

import numpy as np

from physics_tasks import copies
from physics_tasks.adapters.foreign.base import comes_from


def is_composer(core: object) -> bool:
    """Whether an environment without wrappers is Composer's."""
    return comes_from(core, "dm_control.composer.environment")


def proxy(env: object, core: object) -> copies.Proxy:
    """What to pickle or copy in place of `env`, within whose wrappers lies `core`."""

    def reduce() -> copies.Call:
        if is_composer(core):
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
        if is_composer(core):  # Its views of the physics are cut loose, until it compiles again.
            vars(memo[id(core)])["_mjcf_never_compiled"] = True
        return other

    return copies.Proxy(reduce, copied)


def _substitute(part: object) -> object | None:
    if type(part).__module__ == "dm_control.mjcf.schema":  # Elements compare these by identity.
        return part
    is_view_of_physics = type(part).__name__ == "SynchronizingArrayWrapper"
    return np.array(part) if is_view_of_physics else None
