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


def compile_file(
    path: FilePath, template_args: Mapping[str, object] | None = None
) -> mujoco.MjModel:
    """Compiles an MJCF or URDF file, with the includes and assets beside it."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"there is no model file at {Path(path).absolute()}")
    return mujoco.MjModel.from_xml_path(os.fspath(path))
