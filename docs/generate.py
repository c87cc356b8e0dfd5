"""Writes the API reference and the task catalogue from the code. It needs the extra `robots`.

python docs/generate.py [FOLDER]
"""

import functools
import importlib
import inspect
import itertools
import pkgutil
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import physics_tasks as pt
from physics_tasks import compose, suite, wrappers
from physics_tasks.tools.description import describe

NOTE = "`docs/generate.py` writes this page from the code."
MODULES = ["suite", "rewards", "randomizers", "arrays", "render", "robots", "compose"]
MODULES += [
    f"compose.{name}" for name in compose.__all__ if inspect.ismodule(getattr(compose, name))
]
MODULES += [f"wrappers.{module.name}" for module in pkgutil.iter_modules(wrappers.__path__)]
MODULES.remove("wrappers.history")


def call(name: str, function: Any) -> str:
    """A signature without its types, which the docstrings give in words."""
    signature = inspect.signature(function)
    parameters = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    return name + str(signature.replace(parameters=parameters, return_annotation=signature.empty))


def entry(name: str, value: Any) -> str:
    attribute = isinstance(value, property | functools.cached_property)
    head = name if attribute or inspect.isclass(value) else call(name, value)
    if inspect.isclass(value) and inspect.isfunction(value.__init__):
        head = call(name, value.__init__)
    head = textwrap.fill(head, 100, subsequent_indent="    ")
    return f"{head}\n{textwrap.indent(inspect.getdoc(value) or '', '    ')}".rstrip()


def members(kind: type) -> dict[str, Any]:
    """Its own, and those of its bases up to one that has a section of its own."""
    bases = itertools.takewhile(lambda base: base not in documented(), kind.__mro__[1:])
    ours = [base for base in bases if base.__module__.startswith("physics_tasks")]
    return {key: member for owner in (*ours[::-1], kind) for key, member in vars(owner).items()}


def section(name: str, value: Any) -> Iterator[str]:
    entries = [entry(name, value)]
    for key, member in members(value).items() if inspect.isclass(value) else ():
        member = getattr(value, key) if isinstance(member, classmethod) else member
        callable_ = inspect.isroutine(member) or isinstance(member, property)
        if not key.startswith("_") and callable_ and member.__doc__:
            entries.append(entry(f".{key}", member))
    yield f"### {name}"
    yield "```text\n" + "\n\n".join(entries) + "\n```"


def public(module: Any) -> list[str]:
    own = [k for k, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__]
    return [name for name in getattr(module, "__all__", own) if not name.startswith("_")]


@functools.cache
def contents() -> dict[ModuleType, dict[str, Any]]:
    names = {pt: sorted([*pt.__all__, *pt._HOMES], key=str.lower)}
    for module in (importlib.import_module(f"physics_tasks.{name}") for name in MODULES):
        names[module] = public(module)
    return {module: {name: getattr(module, name) for name in names[module]} for module in names}


def documented() -> list[Any]:
    return [value for values in contents().values() for value in values.values()]


def api() -> Iterator[str]:
    yield from ("# API reference", NOTE)
    for module, values in contents().items():
        yield from (f"## {module.__name__}", inspect.getdoc(module))
        for name, value in values.items():
            if callable(value):
                yield from section(name, value)


def catalogue() -> Iterator[str]:
    yield from ("# Task catalogue", f"{NOTE} `physics-tasks info` names each action.")
    tasks = suite.ALL_TASKS + suite.ROBOTS + suite.GYMNASIUM
    for domain, pairs in itertools.groupby(tasks, lambda pair: pair[0]):
        yield f"## {domain}"
        facts = [(task, describe(suite.load(domain, task))) for _, task in pairs]
        for text, group in itertools.groupby(facts, lambda pair: pair[1]["description"]):
            rows = ["| task | settings | actions | control step, s | steps |", "|---" * 5 + "|"]
            for task, one in group:
                settings = ", ".join(f"{key}={value}" for key, value in one["settings"].items())
                timing = f"{one['control_timestep']:g} | {one['episode_steps'] or 'no limit'}"
                rows.append(f"| `{task}` | {settings} | {len(one['actions'])} | {timing} |")
            yield from ("\n".join(rows), text)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    for page in (api, catalogue):
        (folder / f"{page.__name__}.md").write_text("\n\n".join(page()) + "\n")
