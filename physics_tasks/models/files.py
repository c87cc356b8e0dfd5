"""Compiles model files and strings."""

import os
from collections.abc import Mapping
from pathlib import Path

import mujoco

Assets = Mapping[str, bytes]
FilePath = str | os.PathLike[str]


def compile_string(xml: str | bytes, assets: Assets | None = None) -> mujoco.MjModel:
    """Compiles MJCF or URDF text. `assets` maps the file names in it to their contents."""
    return mujoco.MjModel.from_xml_string(xml, dict(assets or {}))


def load_spec(path: FilePath, template_args: Mapping[str, object] | None = None) -> mujoco.MjSpec:
    """Reads an MJCF or URDF file, or runs a `.mako` template with these arguments."""
    path = Path(path).absolute()
    if not path.is_file():
        raise FileNotFoundError(f"there is no model file at {path}")
    if path.suffix != ".mako":
        return mujoco.MjSpec.from_file(str(path))
    from physics_tasks.models import templates

    spec = mujoco.MjSpec.from_string(templates.render(path, template_args or {}))
    spec.modelfiledir = str(path.parent)
    return spec


def compile_file(
    path: FilePath, template_args: Mapping[str, object] | None = None
) -> mujoco.MjModel:
    """Compiles what `load_spec` reads, with the includes and assets beside it."""
    return load_spec(path, template_args).compile()
