"""The interactive viewer, on MuJoCo Studio.

A `Session` holds the logic, and knows nothing of Studio. `Driver` runs it on the caller's thread.
`Controls` takes the input and draws the panels on Studio's thread.
"""

import contextlib
import copy
import functools
from collections.abc import Callable, Mapping

from physics_tasks.tools.viewer import cameras
from physics_tasks.tools.viewer.keys import KeyActions
from physics_tasks.tools.viewer.session import Session
from physics_tasks.tools.viewer.subjects import Policy, Subject


def view(
    env: object,
    policy: Policy | None = None,
    *,
    seed: int = 0,
    title: str | None = None,
    key_actions: KeyActions | None = None,
    planner_options: Mapping[str, object] | None = None,
    camera: int | str | None = None,
    paused: bool = False,
    web: bool | None = None,
    port: int | None = None,
) -> None:
    """Shows an environment and lets you steer it, until Esc or Ctrl-C.

    Args:
        env: Anything on MuJoCo that `pt.make` takes, or what `pt.to_pettingzoo` or `pt.to_team`
            gives. It is reseeded and reset, and stays open.
        policy: A function from a time step to an action, or "plan", "random", "zero",
            "module:function" or an ONNX file. Without one, the keys set the action.
        seed: Of the first episode. Each later episode takes the next seed.
        title: What to call the task. By default, the name given as `env`, or else its class's.
        key_actions: Adds to the task's: `{"left": {"slide": -1}}` holds the action "slide" at -1
            while the left arrow is down.
        planner_options: For "plan": `pt.Planner`'s `samples`, `horizon`, `replan` and `backend`.
        camera: One of the model's, by name or id, or "follow" or "free".
        paused: Whether to start paused.
        web: True for a page in a browser and False for a window. By default, a window if there is
            a display and no `port` is given.
        port: Of the page, on loopback. By default, the first free one from 8080.
    """
    from physics_tasks.tools.viewer import controls, driver, window  # They load Studio.

    if port is not None and (type(port) is not int or not 0 <= port <= 65535):
        raise ValueError(f"the port must be a whole number from 0 to 65535, got {port!r}")
    if not isinstance(title, str | None):
        raise TypeError(f"the title must be a string, got {title!r}")
    if web is None:
        web = port is not None or not window.can_open()
    elif not web and port is not None:
        raise ValueError(f"a window has no port, got {port}: ask for the web page")
    elif not web and not window.can_open():
        raise OSError("there is no display with OpenGL for a window: ask for the web page")

    session = Session(Subject(env, title), policy, seed, key_actions, paused, planner_options)
    model = session.subject.model
    inputs = controls.Controls(session.used_keys, cameras.find(model, camera))
    make: Callable[..., object] = window.make
    cleanup = contextlib.ExitStack()
    if web:
        from physics_tasks.tools.viewer import page  # Not every platform's wheel has it.

        make = functools.partial(page.make, port=port or 0, cleanup=cleanup)
    heading = f"{session.subject.caption.title} - physics_tasks"
    make = functools.partial(make, heading, model=copy.copy(model), plugins=[inputs])
    with cleanup, contextlib.closing(session):
        driver.Driver(session).run(make)
