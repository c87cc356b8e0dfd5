"""What the panels say, as plain values that another thread may read."""

import dataclasses

from physics_tasks.tools.viewer import keys
from physics_tasks.tools.viewer.session import Session

Rows = list[tuple[str, str]]


@dataclasses.dataclass(frozen=True)
class Overlay:
    """One moment of a session.

    Attributes:
        facts: The seed, the selection and so on.
        action: The name and value of each element of the selected agent's selected action type.
        selected: The selected element's place in `action`.
        notice: Why the last episode ended.
        history: The rewards of the steps up to `steps`.
    """

    facts: Rows
    action: Rows
    selected: int
    notice: str
    history: list[dict[str, float]]
    steps: int


def _place(name: object, index: int, count: int) -> str:
    return f"{index} of 0..{count - 1}: {name}" if count > 1 else f"{index}: {name}"


def describe(session: Session) -> Overlay:
    """The overlay for a session as it is now."""
    held, part = session.held, session.held.part
    index = _place(part.names[held.index], held.index, len(part.names)) if part.names else "none"
    facts = [
        ("seed", str(session.seed)),
        ("step", str(session.steps)),
        ("return", f"{session.episode_return:.2f}"),
        ("speed", f"{session.speed:g}x" + ", paused" * session.paused),
        ("driven by", "the policy" if session.policy_drives else "hand"),
        ("mean reset", f"{1000 * session.mean_reset_seconds:.1f} ms"),
        ("agent", _place(held.agents[held.agent], held.agent, len(held.agents))),
        ("type", _place(part.name, held.type, len(held.types))),
        ("index", index),
    ]
    values = part.overridden(session.overrides).flat
    shown = [f"{value:.0f}" if part.discrete else f"{value + 0.0:+.2f}" for value in values]
    action = list(zip(part.names, shown, strict=True))
    return Overlay(facts, action, held.index, session.notice, list(session.history), session.steps)


def hints(key_actions: keys.KeyActions) -> Rows:
    """What each key does, the task's own first."""
    own = [(" ".join(map(str.capitalize, group)), effect) for group, effect in keys.HINTS]
    tasks = [
        (key.capitalize(), ", ".join(f"{name} {value:g}" for name, value in overrides.items()))
        for key, overrides in key_actions.items()
    ]
    return [*tasks, *own, ("Ctrl drag", "push a body")]
