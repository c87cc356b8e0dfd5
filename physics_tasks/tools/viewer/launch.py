"""`view`: the way in."""

from collections.abc import Callable
from typing import Any

from physics_tasks.tools.viewer import cameras
from physics_tasks.tools.viewer.keys import KeyActions
from physics_tasks.tools.viewer.session import Session
from physics_tasks.tools.viewer.subjects import Subject


def view(
    env: Any,
    policy: str | Callable[[Any], Any] | None = None,
    *,
    seed: int = 0,
    key_actions: KeyActions | None = None,
    camera: int | str | None = None,
    paused: bool = False,
    web: bool | None = None,
    port: int | None = None,
) -> None:
    """Shows an environment and lets you steer it, until Esc or Ctrl-C.

    Args:
        env: An environment on MuJoCo or anything that `pt.make` takes, a model file's path, or
            the result of `pt.to_pettingzoo` or `pt.to_team`. It is reseeded and reset.
        policy: A function from a time step to an action, or "plan", "random", "zero" or
            "module:function". Without one, the keys set the action.
        seed: Of the first episode. Each later episode takes the next seed.
        key_actions: Adds to the task's: `{"left": {"slide": -1}}` holds the action "slide" at -1
            while the left arrow is down.
        camera: One of the model's, by name or id, or "follow" or "free".
        paused: Whether to start paused.
        web: True for a page in a browser and False for a window. By default, a window if there is
            a display and no `port` is given.
        port: Of the page, on loopback. By default, the first free one from 8080.
    """
    from physics_tasks.tools.viewer import controls, driver, screens  # They load Studio.

    if port is not None and (type(port) is not int or not 1 <= port <= 65535):
        raise ValueError(f"the port must be a whole number from 1 to 65535, got {port!r}")
    if web is None:
        web = port is not None or not screens.has_window()
    elif not web and port is not None:
        raise ValueError(f"a window has no port, got {port}: ask for the web page")
    elif not web and not screens.has_window():
        raise OSError("there is no display for a window: ask for the web page")

    session = Session(Subject(env), policy, seed, key_actions, paused)
    model = session.subject.model
    inputs = controls.Controls(session.key_actions, cameras.find(model, camera))
    stepper = driver.Driver(session)
    with screens.opened("physics_tasks", inputs, stepper, web, port or 0):
        stepper.run()
