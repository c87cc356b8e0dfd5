"""`list`: show the registered tasks."""

import argparse

from tabulate import tabulate

from physics_tasks.cli import options
from physics_tasks.suite import registry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_json(parser)


def execute(args: argparse.Namespace) -> None:
    rows = [(*pair, sorted(registry.find(*pair).tags)) for pair in registry.tasks()]
    if args.json:
        options.print_json(args, [{"domain": d, "task": t, "tags": tags} for d, t, tags in rows])
    else:
        table = [(domain, task, ", ".join(tags)) for domain, task, tags in rows]
        print(tabulate(table, ("domain", "task", "tags"), disable_numparse=True))
