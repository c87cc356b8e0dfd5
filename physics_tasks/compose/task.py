"""`ComposedTask`: an `ArrayTask` made of terms."""

import inspect
from collections.abc import Mapping, Sequence

import numpy as np
from dm_env import specs

from physics_tasks import arrays
from physics_tasks.arrays import Array
from physics_tasks.compose import memory, tally
from physics_tasks.compose.actions.base import Action, joined_spec
from physics_tasks.compose.definition import Conditions, Definition, all_of, by_name
from physics_tasks.compose.initializers import Initializer
from physics_tasks.compose.stateful import Stateful, Variables, bind
from physics_tasks.compose.term import Reader
from physics_tasks.errors import unknown
from physics_tasks.physics.physics import Physics
from physics_tasks.task.state import State
from physics_tasks.task.task import ArrayTask, Observation, Seed, end_where
from physics_tasks.tree import Tree


class ComposedTask(ArrayTask):
    """A task made of terms."""

    def __init__(
        self,
        observations: Mapping[str, Reader],
        reward: Reader,
        terminations: Conditions = (),
        initializers: Sequence[Initializer] = (),
        *,
        actions: Action | Sequence[Action] | None = None,
        events: Stateful | Sequence[Stateful] = (),
        curriculum: Stateful | Sequence[Stateful] | None = None,
        truncations: Conditions = (),
        success: Reader | None = None,
        model_edits: Sequence[str] = (),
        description: str | None = None,
        random: Seed = None,
    ) -> None:
        """Joins the parts. A function of the physics must work on a batch, and keep no state.

        Args:
            observations: A function of the physics for each key.
            reward: A function of the physics. The parts of a `terms.total` or `terms.product` are
                reported in `info["reward_parts"]`, and their sums over the episode so far in
                `info["reward_sums"]`.
            terminations: Conditions, by name or in a list, any of which ends the episode with
                discount 0. `info["ended_by"]` tells which hold.
            initializers: Functions of `(physics, random)`, run in order at each reset.
            actions: One or more of `actions`, end to end. By default, the model's controls.
            events: Those of `events`, and any other `Stateful` that no function leads to.
            curriculum: One or more of `curricula`. Their values are in `info["curriculum"]`.
            truncations: As `terminations`, with discount 1: they cut the episode short.
            success: A condition to report as `info["is_success"]`.
            model_edits: The model fields that the initialisers write to.
            description: What `physics-tasks info` says of the task.
            random: A seed or a `RandomState`.
        """
        if not isinstance(observations, Mapping):
            raise TypeError(f"observations must map names to functions, got {observations!r}")
        if callable(initializers):
            raise TypeError(
                f"initializers must be a list of functions: put {initializers!r} in one"
            )
        self.definition = Definition(
            dict(observations),
            reward,
            by_name("termination", terminations),
            tuple(initializers),
            success,
            description,
            by_name("truncation", truncations),
            all_of("actions", actions, Action, "actions"),
            all_of("events", events, Stateful, "events"),
            all_of("curriculum", curriculum, Stateful, "curricula"),
        )
        super().__init__(random)
        edits = (model_edits,) if isinstance(model_edits, str) else tuple(model_edits)
        if edits:
            vars(self)["model_edits"] = (*self.model_edits, *edits)

    @property
    def description(self) -> str:
        """The description given, or else the class's docstring."""
        return self.definition.description or inspect.cleandoc(type(self).__doc__ or "")

    @property
    def action_parts(self) -> tuple[Action, ...]:
        """What an action is made of, in order. With none, it is the model's controls."""
        return self.definition.actions

    def state_of(self, term: Stateful | str) -> Variables:
        """The variables of a term, or of the one with this `state_name`, to read or to set."""
        made = self.definition
        name = term if isinstance(term, str) else made.names.get(term.token)
        if name is None:
            raise ValueError(
                f"the term {term} keeps state, and this task has not found it among its parts: "
                "list it in the task's events"
            )
        if name not in made.terms:
            raise ValueError(unknown("term with state", name, made.terms))
        return Variables(self.episode, name)

    def _with_state(self, physics: Physics) -> list[tuple[Stateful, Variables]]:
        if not (terms := self.definition.terms):
            return []
        bind(self, physics)
        return [(term, Variables(self.episode, name)) for name, term in terms.items()]

    def adapt_model(self, physics: Physics) -> None:
        driven: set[int] = set()
        for part in self.action_parts:
            if shared := driven.intersection(own := part.actuators(physics.model)):
                name = physics.model.id2name(min(shared), "actuator")
                raise ValueError(f"two actions drive the actuator {name!r}: leave it to one")
            driven.update(own)
            part.adapt_model(physics)

    def check_rows(self, physics: Physics) -> None:
        trial = self.twin(np.random.RandomState(0), State())
        if suspects := list(memory.suspects(trial.definition.readers())):
            memory.refuse_any(suspects, physics, trial._start_terms)

    def _start_terms(self, physics: Physics) -> None:
        """Lets them read a physics, and gives their variables first values if they have none."""
        bind(self, physics)
        if not vars(self.episode):
            ComposedTask.initialize_model(self, physics)
            self._reset_terms(physics)

    def initialize_model(self, physics: Physics) -> None:
        for term, state in self._with_state(physics):
            term.start(physics, state, self.random)

    def initialize_episode(self, physics: Physics) -> None:
        made, run = self.definition, bind(self, physics)
        for initializer in made.initializers:
            initializer(physics, self.random)
        self._reset_terms(physics)
        if made.parts:
            tally.start(self.episode, physics, len(made.parts))
        run.starting = True  # It calls `after_step`, and no step has been taken.
        try:
            super().initialize_episode(physics)
        finally:
            run.starting = False

    def _reset_terms(self, physics: Physics) -> None:
        is_stale, placing = True, [term.token for term in self.definition.placing]
        for term, state in self._with_state(physics):
            if is_stale and term.reads_poses:
                physics.after_reset()
                is_stale = False
            term.reset(physics, state, self.random)
            is_stale |= term.token in placing

    def action_spec(self, physics: Physics) -> specs.BoundedArray:
        if not self.action_parts:
            return super().action_spec(physics)
        return joined_spec(self.action_parts, physics.model, self.extra_actions)

    def before_step(self, action: Array, physics: Physics) -> None:
        terms, parts = self._with_state(physics), self.action_parts
        if parts:
            start = len(self.extra_actions)
            taken = [action[..., :start]]
            for part in parts:
                own = action[..., start : (start := start + len(part.names(physics.model)))]
                taken.append(part.take(own, physics, self.state_of(part)))
            if len(terms) > len(parts):
                action = arrays.join(*taken)
        else:
            super().before_step(action, physics)
        for term, state in terms:
            term.before_step(action, physics, state, self.random)

    def after_step(self, physics: Physics) -> None:
        if (terms := self._with_state(physics)) and not bind(self, physics).starting:
            for term, state in sorted(terms, key=lambda pair: pair[0].updates_last):
                term.update(physics, state, self.random)
        super().after_step(physics)

    def get_observation(self, physics: Physics) -> Observation:
        bind(self, physics)
        return self.definition.observe(physics)

    def get_reward(self, physics: Physics) -> Array:
        bind(self, physics)
        reward, parts = self.definition.reward_and_parts(physics)
        if parts:
            tally.add(self.episode, physics, arrays.vector(*parts))
        return reward

    def get_termination(self, physics: Physics) -> Array:
        bind(self, physics)
        made = self.definition
        if made.truncations:
            cut_short = np.where(made.is_cut_short(physics), 1.0, np.nan)
            return np.where(made.has_failed(physics), 0.0, cut_short)
        return end_where(made.has_failed(physics)) if made.terminations else None

    def get_info(self, physics: Physics) -> dict[str, Tree]:
        bind(self, physics)
        made = self.definition
        info = made.facts(physics)
        if made.parts:
            latest, sums = tally.read(self.episode, physics, len(made.parts))
            latest = made.reward_and_parts(physics)[1] if latest is None else latest
            info["reward_parts"] = dict(zip(made.parts, latest, strict=True))
            info["reward_sums"] = dict(zip(made.parts, sums, strict=True))
        return info
