"""What the panels say, as plain values that another thread may read."""

import dataclasses

from physics_tasks.tools.viewer import steering
from physics_tasks.tools.viewer.caption import Caption
from physics_tasks.tools.viewer.hints import Rows, hints
from physics_tasks.tools.viewer.session import Session


@dataclasses.dataclass(frozen=True)
class Overlay:
    """One moment of a session.

    Attributes:
        facts: The seed, the step and so on.
        notice: Why the last episode ended.
        command: Who sets the velocity command and then its speeds, if the task has one.
        selection: The selected agent, group and action, where there is a choice.
        action: The name and value of each action of the selected agent's selected group.
        selected: The selected action's place in `action`.
        hints: Groups of keys, with their effects.
        history: The rewards of the steps up to `steps`.
    """

    caption: Caption
    facts: Rows
    notice: str
    command: Rows
    selection: Rows
    action: Rows
    selected: int
    hints: list[Rows]
    history: list[dict[str, float]]
    steps: int


def describe(session: Session) -> Overlay:
    """The overlay for a session as it is now."""
    part = session.held.part
    values = part.overridden(session.overrides).flat
    shown = [f"{value:.0f}" if part.discrete else _signed(value) for value in values]
    return Overlay(
        caption=session.subject.caption,
        facts=_facts(session),
        notice=session.notice,
        command=_command(session.steering) if session.steering else [],
        selection=_selection(session),
        action=list(zip(part.names, shown, strict=True)),
        selected=session.held.index,
        hints=hints(session),
        history=list(session.history),
        steps=session.steps,
    )


def _facts(session: Session) -> Rows:
    return [
        ("seed", str(session.seed)),
        ("step", str(session.steps)),
        ("return", f"{session.episode_return:.2f}"),
        ("speed", f"{session.speed:g}x" + ", paused" * session.paused),
        ("driven by", "the policy" if session.policy_drives else "hand"),
        ("mean reset", f"{1000 * session.mean_reset_seconds:.1f} ms"),
    ]


def _command(helm: steering.Steering) -> Rows:
    count = len(helm.commands)
    name = "command" + f" {helm.selected + 1} of {count}" * (count > 1)
    speeds = zip(steering.AXES, helm.speeds, strict=True)
    return [
        (name, "steered by you" if helm.is_steered else "set by the task"),
        *((axis.name, f"{_signed(speed)} {axis.unit}") for axis, speed in speeds),
    ]


def _selection(session: Session) -> Rows:
    held, part = session.held, session.held.part
    named = [
        ("agent", held.agent, len(held.agents), held.agents[held.agent]),
        ("group", held.type, len(held.types), part.name),
    ]
    rows = [(kind, f"{i + 1} of {count}: {name}") for kind, i, count, name in named if count > 1]
    return [*rows, ("action", f"{held.index + 1} of {len(part.names)}" if part.names else "none")]


def _signed(value: float) -> str:
    return f"{value:+z.2f}"
