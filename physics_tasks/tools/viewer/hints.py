"""What the keys and the mouse do in a session. Whatever would do nothing there is left out."""

from physics_tasks.tools.viewer import steering
from physics_tasks.tools.viewer.keys import label
from physics_tasks.tools.viewer.session import Session

Rows = list[tuple[str, str]]


def hints(session: Session) -> list[Rows]:
    """Groups of keys and their effects: to drive, to run episodes and to look."""
    episodes = [
        (label("space"), "resume" if session.paused else "pause"),
        (label("."), "take one step"),
        (label("-", "="), "run slower / faster"),
        (label("r"), "restart this episode"),
        (label("n", "p"), "start the next / previous seed"),
    ]
    looking = [
        ("Drag / Wheel", "turn / zoom the view"),
        ("Right drag", "move the view"),
        ("Ctrl + drag", "pull a body"),
        (label("[", "]"), "previous / next camera"),
        (label("h"), "hide or show the panels"),
        (label("esc"), "close the viewer"),
    ]
    return [group for group in (_commands(session), _actions(session), episodes, looking) if group]


def _commands(session: Session) -> Rows:
    if not (helm := session.steering):
        return []
    effects: dict[tuple[str, ...], str] = {
        **{(axis.more, axis.less): axis.hint for axis in steering.AXES},
        (steering.STOP,): "command a stop",
        (steering.HAND_BACK,): "hand the command back",
        (steering.NEXT,): "select the next command",
    }
    if not helm.is_steered:
        del effects[steering.HAND_BACK,]
    return [
        (label(*(helm.keys[key] for key in usual)), effect)
        for usual, effect in effects.items()
        if all(key in helm.keys for key in usual)
    ]


def _actions(session: Session) -> Rows:
    held, count = session.held, len(session.held.part.names)
    own = [
        (f"Hold {label(key)}", "set " + ", ".join(f"{k} to {v:g}" for k, v in values.items()))
        for key, values in session.key_actions.items()
    ]
    driver = "drive by hand" if session.policy_drives else "let the policy drive"
    possible = [
        (len(held.agents) > 1, label("y", "u"), "next / previous agent"),
        (len(held.types) > 1, label("g", "b"), "next / previous action group"),
        (count > 1, label("j", "k"), "select the action above / below"),
        (count > 0, label("a", "z"), "lower / raise the action (Shift: 5x)"),
        (session.has_policy, label("m"), driver),
    ]
    return own + [(keys, effect) for applies, keys, effect in possible if applies]
