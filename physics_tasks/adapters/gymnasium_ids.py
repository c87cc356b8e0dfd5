"""The tasks' ids in Gymnasium's registry. It imports no task, so that it costs an import little."""

import types

from physics_tasks.suite import registry

NAMESPACE = "physics_tasks/"

_ADAPTERS = "physics_tasks.adapters.gymnasium"


def original_id(task_name: str) -> str:
    """Such as "HalfCheetah-v5" for "half_cheetah"."""
    return "".join(map(str.capitalize, task_name.split("_"))) + "-v5"


def register_stock(gymnasium: types.ModuleType) -> None:
    """As `register`, unless Gymnasium is too old to run this package's own tasks."""
    if original_id("hopper") in getattr(gymnasium, "registry", ()):
        register(gymnasium)


def register(gymnasium: types.ModuleType) -> None:
    """Gives an id to each task that has none."""
    for domain_name, task_name in registry.names():
        # No max_episode_steps: a TimeLimit wrapper would overrule a longer time_limit.
        name, module = f"{domain_name}-{task_name}-v0", _ADAPTERS
        spec: dict[str, object] = {"kwargs": {"domain_name": domain_name, "task_name": task_name}}
        if domain_name == "gymnasium" and (own := gymnasium.registry.get(original_id(task_name))):
            name, module = own.id, f"{_ADAPTERS}.mujoco_env"
            spec = {key: getattr(own, key) for key in ("max_episode_steps", "reward_threshold")}
            spec["kwargs"] = {"task_name": task_name}
        if NAMESPACE + name not in gymnasium.registry:
            entries = f"{module}:make_env", f"{module}:make_vector_env"
            gymnasium.register(NAMESPACE + name, entries[0], vector_entry_point=entries[1], **spec)
