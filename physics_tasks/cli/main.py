"""Chooses the subcommand, and turns any failure into one line."""

import argparse
import json
import os
import re
import sys
from collections.abc import Sequence
from typing import NoReturn, TextIO

import physics_tasks
from physics_tasks.cli import (
    bench,
    check,
    collect,
    exec_program,
    info,
    json_output,
    list_tasks,
    run,
    view,
)
from physics_tasks.errors import PhysicsError, unknown
from physics_tasks.tools import user_code
from physics_tasks.tools.collect import PolicyError

_COMMANDS = {
    "list": list_tasks,
    "info": info,
    "run": run,
    "bench": bench,
    "check": check,
    "view": view,
    "collect": collect,
    "exec": exec_program,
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
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        summary = (module.__doc__ or "").partition(": ")[2]
        command = commands.add_parser(name, help=summary, description=summary)
        module.add_arguments(command)
        if module is exec_program:
            continue
        add = command.add_argument
        if module is not view:
            add("--json", action="store_true", help="print only JSON on standard output")
        imports = "a .py file or a module to import first, which may register tasks"
        add("--import", dest="imports", action="append", default=[], metavar="FILE", help=imports)
        add("--debug", action="store_true", help="show the traceback of an error")
    if not words or words[0].startswith("-"):
        parser.parse_args(words)  # It ends with the help, the version or an error.
    name, *rest = words
    if name not in _COMMANDS:
        parser.error(unknown("command", name, _COMMANDS))
    command, args = commands.choices[name], argparse.Namespace(command=name, json=False)
    if name == "exec":
        if not rest:
            command.error("name a file, or a module after -m")
        if rest[0] not in ("-h", "--help"):  # No other option is ours: argparse must not see them.
            return argparse.Namespace(**vars(args), program=rest, debug=False)
        command.parse_args(rest)
    args, extra = command.parse_known_intermixed_args(rest, args)
    if extra:
        options = re.findall(r"--[-\w]+", command.format_usage())
        parser.error(unknown("argument", extra[0], ["--help", *options]))
    return args


def _run(args: argparse.Namespace, stream: TextIO) -> int:
    if args.command == "exec":
        return exec_program.execute(args.program)
    for name in args.imports:
        user_code.import_module(name)
    content, text, status = _COMMANDS[args.command].execute(args)
    if args.json:  # JSON has no infinity or NaN, so they become null.
        text = json.dumps(json.loads(json.dumps(content), parse_constant=lambda _: None), indent=2)
    print(text, end="\n" if text else "", file=stream, flush=True)
    return status


def main(words: Sequence[str] | None = None) -> int:
    """Runs the command line, and returns its exit status. Without `words` it is the program."""
    args = _parse(sys.argv[1:] if words is None else words)
    try:
        if not args.json:
            return _run(args, sys.stdout)
        with json_output.reserved(until_exit=words is None) as stream:
            return _run(args, stream)
    except KeyboardInterrupt:
        print("physics-tasks: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # Whatever read the output has had enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except PolicyError as error:  # Its message is a traceback, which keeps its lines.
        print(f"physics-tasks: error: {error}", file=sys.stderr, end="")
    except Exception as error:
        if args.debug:
            raise
        kind = "" if isinstance(error, _SELF_EXPLAINING) else f"{type(error).__name__}: "
        print(f"physics-tasks: error: {kind}{' '.join(str(error).split())}", file=sys.stderr)
    return 1
