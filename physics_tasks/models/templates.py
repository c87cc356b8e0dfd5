"""Runs Mako templates."""

from collections.abc import Mapping
from pathlib import Path

from mako.lookup import TemplateLookup


def render(path: Path, arguments: Mapping[str, object]) -> str:
    """The template's text. It sees each argument by its name, and all of them as `opts`."""
    lookup = TemplateLookup([str(path.parent)], default_filters=["str", "x"], strict_undefined=True)
    return lookup.get_template(path.name).render(**{"opts": dict(arguments), **arguments})
