"""What subcommands have in common: the arguments that several take, and what each returns."""

import argparse
import json
from typing import Any, NamedTuple

from physics_tasks import backends
from physics_tasks.environment.base import Env
from physics_tasks.environment.factory import Factory
from physics_tasks.tools import targets

_AS_JSON = {"True": "true", "False": "false", "None": "null", "inf": "Infinity"}


class Report(NamedTuple):
    """What `main` prints with `--json` and without it, and the exit status."""

    content: object = None
    text: str = ""
    status: int = 0


def count(text: str) -> int:
    """A whole number from 1 up."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 up, got {text!r}")
    return int(text)


def camera(text: str) -> int | str:
    """A camera's number or name."""
    return int(text) if text.removeprefix("-").isdecimal() else text


def _setting(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"must be NAME=VALUE, got {text!r}")
    try:
        return name, json.loads(_AS_JSON.get(value, value))
    except json.JSONDecodeError:
        return name, value


def add_target(parser: argparse.ArgumentParser) -> None:
    """One task, and its keywords. `target` reads them."""
    add = parser.add_argument
    kinds = "a task (walker walk), a model file (robot.xml) or a Gymnasium id (Hopper-v5)"
    add("target", nargs="+", metavar="TASK", help=kinds)
    keyword = "a keyword for whatever makes it, such as time_limit=5"
    add("--set", type=_setting, action="append", default=[], metavar="NAME=VALUE", help=keyword)


def target(args: argparse.Namespace) -> Factory[Env]:
    """The task that `add_target`'s arguments name."""
    return targets.find_one(args.target).given(dict(args.set))


def _backend(name: str) -> str:
    try:
        backends.check_name(name)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return name


def add_backend(
    parser: argparse.ArgumentParser, purpose: str, default: str | None = backends.DEFAULT
) -> None:
    """The option that names a back end."""
    names = "|".join(backends.NAMES)
    parser.add_argument("--backend", type=_backend, default=default, metavar=names, help=purpose)


def add_planning(parser: argparse.ArgumentParser) -> None:
    """The options of `--policy plan`. `planning` reads them."""
    add = parser.add_argument
    add("--samples", type=count, help="for plan: the candidates tried each time")
    add("--horizon", type=float, metavar="SECONDS", help="for plan: how far it looks ahead")
    add("--replan", type=float, metavar="SECONDS", help="for plan: the time between plans")


def planning(args: argparse.Namespace) -> dict[str, Any]:
    """Those of the planner's options that were given."""
    values = {name: getattr(args, name) for name in ("samples", "horizon", "replan")}
    return {name: value for name, value in values.items() if value is not None}
