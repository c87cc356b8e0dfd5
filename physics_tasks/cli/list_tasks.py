"""`list`: show the registered tasks."""

import argparse

from tabulate import tabulate

from physics_tasks.cli import options
from physics_tasks.suite import registry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes only those that every command takes."""


def execute(args: argparse.Namespace) -> options.Report:
    rows = [(*pair, sorted(registry.find(*pair).tags)) for pair in registry.tasks()]
    content = [{"domain": domain, "task": task, "tags": tags} for domain, task, tags in rows]
    cells = [(domain, task, ", ".join(tags)) for domain, task, tags in rows]
    table = tabulate(cells, ("domain", "task", "tags"), disable_numparse=True)
    return options.Report(content, table)
