"""Chooses the subcommand, and turns any failure into one line."""

import argparse
import contextlib
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import physics_tasks
from physics_tasks.cli import bench, check, collect, info, json_output, list_tasks, run, view
from physics_tasks.errors import PhysicsError, unknown
from physics_tasks.tools import user_code

_COMMANDS = {
    "list": list_tasks,
    "info": info,
    "run": run,
    "bench": bench,
    "check": check,
    "view": view,
    "collect": collect,
}
_SELF_EXPLAINING = (
    ValueError,
    TypeError,
    OSError,
    ImportError,
    MemoryError,
    PhysicsError,
    NotImplementedError,
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}\n")


def _parse(words: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="physics-tasks", description=physics_tasks.__doc__)
    parser.add_argument("--version", action="version", version=physics_tasks.__version__)
    parser.set_defaults(json=False)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        summary = (module.__doc__ or "").partition(": ")[2]
        command = commands.add_parser(name, help=summary, description=summary)
        module.add_arguments(command)
        command.add_argument(
            "--import",
            dest="imports",
            action="append",
            default=[],
            metavar="FILE",
            help="a .py file or a module to import first, which may register tasks",
        )
        command.add_argument("--debug", action="store_true", help="show the traceback of an error")
    if words and not words[0].startswith("-") and words[0] not in _COMMANDS:
        parser.error(unknown("command", words[0], _COMMANDS))
    args, extra = parser.parse_known_args(words)
    if extra:
        options = commands.choices[args.command]._option_string_actions
        parser.error(unknown("argument", extra[0], options))
    return args


def main(words: Sequence[str] | None = None) -> int:
    """Runs the command line, and returns its exit status. Without `words` it is the program."""
    args = _parse(sys.argv[1:] if words is None else words)
    try:
        with contextlib.ExitStack() as stack:
            if args.json:
                reserved = json_output.reserved(until_exit=words is None)
                args.json_stream = stack.enter_context(reserved)
            for name in args.imports:
                user_code.import_module(name)
            status = _COMMANDS[args.command].execute(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("physics-tasks: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # Whatever read the output has had enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if args.debug:
            raise
        kind = "" if isinstance(error, _SELF_EXPLAINING) else f"{type(error).__name__}: "
        print(f"physics-tasks: error: {kind}{' '.join(str(error).split())}", file=sys.stderr)
        return 1
    return status or 0
