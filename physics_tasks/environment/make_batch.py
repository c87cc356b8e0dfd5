"""`pt.batch`: turns one environment into many."""

import inspect
from collections.abc import Callable
from typing import TypeAlias, TypeVar, cast

from physics_tasks import backends, copies
from physics_tasks.environment import memory
from physics_tasks.environment.adapted import EnvLike, adapt, is_environment
from physics_tasks.environment.array_batch import ArrayBatch
from physics_tasks.environment.base import Core, Env, core_of
from physics_tasks.environment.batch import BatchEnvironment
from physics_tasks.environment.layer import Layer, layers_of
from physics_tasks.environment.loop_batch import LoopBatch
from physics_tasks.environment.single import Environment
from physics_tasks.errors import RefusalError, require_count
from physics_tasks.log import logger
from physics_tasks.physics import handles
from physics_tasks.seeds import Seeds, as_seed, is_many, row_seeds, stream_seed
from physics_tasks.snapshots import encoding
from physics_tasks.task.task import ROW_ATTRIBUTES, ArrayTask
from physics_tasks.threads import usable_processors

EnvOrFactory: TypeAlias = EnvLike | Callable[..., EnvLike]

E = TypeVar("E")

_ROWS_COMPARED = 8


def batch(
    env_or_factory: EnvOrFactory,
    num_envs: int,
    seed: Seeds = None,
    num_threads: int | None = None,
    *,
    backend: str | None = None,
) -> BatchEnvironment:
    """Makes a `BatchEnvironment`: `num_envs` copies of an environment, stepped together.

    An `Environment` with an `ArrayTask` runs on MuJoCo's threads, and any of this package's
    wrappers around it move to the outside of the batch. Anything else runs in a Python loop.

    Args:
        env_or_factory: A `dm_env` environment, which is copied, or a function that makes one. If
            the function has a parameter `random`, it gets the row's seed; should the first eight
            rows then differ in their model or their task's settings, the batch is a loop.
        num_envs: The number of rows.
        seed: A seed for each row, or one to derive them from. By default that is the environment's
            own seed or, if it has none, a fresh one.
        num_threads: By default, one for each processor that this process may use.
        backend: "mujoco", or "compiled" for the same physics as vectorised code made for the model
            and the task. By default, that of the environment.

    Raises:
        ValueError: If the compiled back end cannot run the model.
    """
    require_count("num_envs", num_envs)
    threads = usable_processors() if num_threads is None else num_threads
    require_count("num_threads", threads)
    build, takes_seed = as_factory(env_or_factory)
    make = lambda seed: on_backend(build(seed), backend)  # noqa: E731
    given = seed is not None
    if is_many(seed):
        seed = row_seeds(seed, num_envs)
    else:
        seed = as_seed(seed) if given else stream_seed(None)
    # The first row tells how much memory they all need, before even their seeds take any.
    first = make(seed[0] if isinstance(seed, list) else row_seeds(seed, 1)[0])
    layers, core = layers_of(adapted := adapt(first, "pt.batch")), core_of(adapted)
    if isinstance(core, BatchEnvironment):
        raise TypeError("pt.batch takes one environment, and this is a batch already")
    if not (given or takes_seed) and (own := core.seeded_with) is not None:
        seed = own
    takes_arrays, template = _takes_arrays(core, layers), cast(Environment, core)
    if takes_arrays and (reason := _unshared_part(template)):
        logger.warning("this batch runs in a Python loop, which is slow: %s", reason)
    elif takes_arrays:
        memory.check_room_on_arrays(template, num_envs)
        seeds = row_seeds(seed, num_envs)
        if not (takes_seed and _builds_from_seed(template, make, seeds)):
            template.reseed(seeds[0])
            envs: Env = ArrayBatch(template, seeds, min(threads, num_envs))
            for layer in layers:
                envs = layer.around(envs)
            return cast(BatchEnvironment, envs)
        first = make(seeds[0])  # The comparison has reseeded the other.
    memory.check_room(core, num_envs)
    seeds = row_seeds(seed, num_envs)
    rows = [first, *map(make, seeds[1:])]
    if len(set(map(id, rows))) < num_envs:
        raise ValueError(
            "the factory returned the same environment twice: make a new one each call"
        )
    return LoopBatch(rows, seeds, seeded=takes_seed)


def as_factory(env_or_factory: EnvOrFactory) -> tuple[Callable[[int], EnvLike], bool]:
    """A function from a seed to a new environment, and whether it uses the seed."""
    if is_environment(env_or_factory):
        return lambda seed: copies.deep_copy(env_or_factory, {}), False
    if not callable(env_or_factory):
        raise TypeError(
            f"expected an environment or a function that makes one, got {env_or_factory!r}"
        )
    if "random" in inspect.signature(env_or_factory).parameters:
        return lambda seed: env_or_factory(random=seed), True
    return lambda seed: env_or_factory(), False


def _builds_from_seed(first: Environment, make: Callable[[int], EnvLike], seeds: list[int]) -> bool:
    """Whether a factory gives rows models or settings of their own, by the first few of them."""
    drawn = encoding.encode(first.task.random)
    first.reseed(seeds[0])
    others = (cast(Environment, core_of(adapt(make(seed)))) for seed in seeds[1:_ROWS_COMPARED])
    return not encoding.same(drawn, encoding.encode(first.task.random)) or any(
        other.identity() != first.identity() or not encoding.same(_built(other), _built(first))
        for other in others
    )


def _built(env: Environment) -> list[object]:
    """What a factory may have given an environment beside its model's file."""
    return [
        encoding.capture(env.task, ROW_ATTRIBUTES),
        encoding.encode(env.physics.own_attributes()),
    ]


def on_backend(env: E, name: str | None) -> E:
    """Moves a new environment to a back end, if one is named, and returns it.

    Raises:
        ValueError: If that back end cannot run it.
    """
    if name is None:
        return env
    backends.check_name(name)
    core = core_of(adapt(env, "a back end"))
    if isinstance(core, Environment):
        core.configure(backend=name)
    elif name != backends.DEFAULT and not core.batch_shape:
        raise RefusalError(
            f"the {name} back end cannot run {core.name}, which is another library's environment",
            f'use backend="{backends.DEFAULT}"',
        )
    return env


def _takes_arrays(env: Core, layers: list[Layer]) -> bool:
    """Whether no part of it was written for one environment at a time."""
    return (
        isinstance(env, Environment)
        and isinstance(env.task, ArrayTask)
        and (type(env).step, type(env).reset) == (Environment.step, Environment.reset)
        and all(layer.knows_rows for layer in layers)
    )


def _unshared_part(env: Environment) -> str | None:
    """Why one physics and one task cannot stand for all the rows, if they cannot."""
    return backends.refusal(env.physics.model.ptr) or _held_part(env)


def _held_part(env: Environment) -> str | None:
    """A view or the like that is kept of one simulation, and so cannot show a batch's rows."""
    edited = {f"model.{name}" for name in env.task.edited_fields()}
    for name, holder in (("self", env.task), ("physics", env.physics.own_attributes())):
        for path, place in handles.held(env.physics, holder).items():
            part = place.path.removeprefix("named.")
            whole_model = part in ("model", "model.ptr", "model.opt")
            if not part.startswith("model") or part in edited or (whole_model and edited):
                return f"{name}{path} holds part of the physics: read it from the hooks' argument"
    return None
