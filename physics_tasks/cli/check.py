"""`check`: find the mistakes in a task, and say how to mend each."""

import argparse
import dataclasses
import textwrap
from collections.abc import Sequence

from physics_tasks.cli import options
from physics_tasks.tools import check, compiling, targets


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_target(parser)
    parser.epilog = 'Several tasks, a domain or "all" check each. A problem gives exit status 1.'
    steps = "the most steps in each trial episode (default: %(default)s)"
    parser.add_argument("--steps", type=options.count, default=check.STEPS, help=steps)
    options.add_backend(parser, "one that must run the task too")


def execute(args: argparse.Namespace) -> options.Report:
    found = {}
    for named in targets.find_many(args.target):
        target = named.given(dict(args.set))
        problems = check.find_problems(target, args.steps, backend=args.backend)
        found[target.name] = [dataclasses.asdict(problem) for problem in problems]
        if not args.json:  # At once, since many tasks take long.
            verdict = f"{len(problems) or 'no'} problem{'' if len(problems) == 1 else 's'} found"
            remarks: Sequence[object] = problems or [compiling.find(target(), args.backend)]
            details = (textwrap.indent(str(remark), "  ") for remark in remarks)
            print(f"{target.name}: {verdict}", *details, sep="\n", flush=True)
    return options.Report(found, status=int(any(found.values())))
