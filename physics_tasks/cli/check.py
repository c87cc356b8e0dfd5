"""`check`: find the mistakes in a task, and say how to mend each."""

import argparse
import dataclasses
import textwrap

from physics_tasks.cli import options
from physics_tasks.tools import check, targets


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_target(parser)
    parser.epilog = (
        'Several tasks, a domain or "all" check each. The exit status is 1 on a problem.'
    )
    parser.add_argument(
        "--steps",
        type=options.count,
        default=check.STEPS,
        help="the most steps in each trial episode (default: %(default)s)",
    )
    options.add_json(parser)


def execute(args: argparse.Namespace) -> int:
    found = {}
    for named in targets.find_many(args.target):
        target = named.given(dict(args.settings))
        problems = found[target.name] = check.find_problems(target, args.steps)
        if not args.json:
            verdict = f"{len(problems) or 'no'} problem{'' if len(problems) == 1 else 's'} found"
            details = (textwrap.indent(str(problem), "  ") for problem in problems)
            print(f"{target.name}: {verdict}", *details, sep="\n", flush=True)
    if args.json:
        options.print_json(args, {k: [dataclasses.asdict(p) for p in v] for k, v in found.items()})
    return int(any(found.values()))
