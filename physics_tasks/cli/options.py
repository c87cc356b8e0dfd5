"""Arguments that several subcommands take."""

import argparse
import json
from typing import Any

from physics_tasks.cli import json_output
from physics_tasks.environment.base import Env
from physics_tasks.environment.factory import Factory
from physics_tasks.tools import targets

_AS_JSON = {"True": "true", "False": "false", "None": "null", "inf": "Infinity"}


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
    parser.add_argument(
        "target",
        nargs="+",
        metavar="TASK",
        help="a task (walker walk), a model file (robot.xml) or a Gymnasium id (Hopper-v5)",
    )
    parser.add_argument(
        "--set",
        dest="settings",
        type=_setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a keyword for whatever makes it, such as time_limit=5",
    )


def target(args: argparse.Namespace) -> Factory[Env]:
    """The task that `add_target`'s arguments name."""
    return targets.find_one(args.target).given(dict(args.settings))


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


def add_threads(parser: argparse.ArgumentParser) -> None:
    """The size of a batch's thread pool."""
    parser.add_argument("--threads", type=count, help="for a batch (default: one a processor)")


def add_json(parser: argparse.ArgumentParser) -> None:
    """Output for programs. `print_json` prints it."""
    parser.add_argument("--json", action="store_true", help="print only JSON on standard output")


def print_json(args: argparse.Namespace, content: object) -> None:
    """Prints what `--json` asks for, on the stream that `main` has reserved for it."""
    json_output.write(content, args.json_stream)
