"""`Factory`: what the name of a task, a model file or another library's environment stands for."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Generic, Self, TypeVar

from physics_tasks.environment.base import Env
from physics_tasks.environment.batch import BatchEnvironment
from physics_tasks.environment.make_batch import batch, on_backend
from physics_tasks.seeds import Seed, Seeds

E = TypeVar("E", bound=Env, covariant=True)


@dataclasses.dataclass(frozen=True, eq=False)
class Factory(Generic[E]):
    """Makes one environment when it is called, and a `batch` of them.

    Attributes:
        make: Takes `random` and any other keywords.
        keywords: For every call.
        builds_from_seed: Whether the model or the settings may depend on `random`.
    """

    name: str
    make: Callable[..., E]
    keywords: Mapping[str, object] = dataclasses.field(default_factory=dict)
    tags: frozenset[str] = frozenset()
    builds_from_seed: bool = False

    def given(self, keywords: Mapping[str, object]) -> Self:
        """This factory with more keywords."""
        return dataclasses.replace(self, keywords={**self.keywords, **keywords})

    def __call__(
        self,
        *args: object,
        random: Seed | None = None,
        backend: str | None = None,
        **keywords: object,
    ) -> E:
        seed = {} if random is None else {"random": random}
        return on_backend(self.make(*args, **{**self.keywords, **keywords, **seed}), backend)

    def batch(
        self,
        num_envs: int,
        seed: Seeds = None,
        num_threads: int | None = None,
        *,
        backend: str | None = None,
    ) -> BatchEnvironment:
        """As `pt.batch`. The keyword `random` may stand for `seed`."""
        keywords = dict(self.keywords)
        if (given := keywords.pop("random", None)) is not None:
            if seed is not None:
                raise ValueError(
                    "give a batch its seed once: as seed, not as task_kwargs['random'] too"
                )
            seed = given  # type: ignore[assignment]  # `batch` checks it.
        make = dataclasses.replace(self, keywords=keywords)
        # A function that is not told the seed builds every row alike, which spares comparing them.
        factory = make if self.builds_from_seed else lambda: make()
        return batch(factory, num_envs, seed, num_threads, backend=backend)
