"""Turns a URDF as ROS reads it into one that MuJoCo reads, with every line where it was."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np

from physics_tasks.log import logger
from physics_tasks.models.reading import mesh_files, stl, tags
from physics_tasks.models.reading.tags import Tag

_MESH_FORMATS = (".stl", ".obj", ".msh")
XACRO_REMEDY = "expand it first, as in `xacro robot.urdf.xacro > robot.urdf`, and load the result"

_HARMLESS_XACRO = ("xacro:property", "xacro:arg")  # Any use of one is caught where it stands.
_SUBSTITUTION = re.compile(r"\$\{|\$\((arg|env|optenv|eval) ")


def is_urdf(text: str) -> bool:
    """Whether XML text is a URDF, whatever its file is called."""
    return next((tag.name for tag in tags.scan(text)), None) == "robot"


def adapt(
    text: str, file: Path, place: Callable[[int], str], assets: Mapping[str, bytes]
) -> tuple[str, stl.Corners]:
    """The text for MuJoCo, and the faces of the files in it that MuJoCo cannot read.

    It finds the meshes of the URDF in `file`, first among `assets`. `place` words a line.
    """
    elements = list(_elements(text))
    for path, tag, _ in elements:
        if _needs_xacro(path, tag):
            raise ValueError(f"{place(tag.line)}: {tag.text} is xacro, not URDF: {XACRO_REMEDY}")
    compiler = next((tag for path, tag, _ in elements if path == ("mujoco", "compiler")), None)
    setting = compiler.get if compiler else lambda attribute: ""
    meshes, edits = _meshes(text, elements, setting("discardvisual") == "false")
    if edits:
        logger.warning(
            "%s: left out %d visual meshes that MuJoCo cannot read: convert them to STL or OBJ",
            place(text.count("\n", 0, min(edits)[0]) + 1),
            len(edits),
        )

    names = [tag.get("filename") for tag in meshes]
    meshdir, strips = setting("meshdir") or setting("assetdir"), setting("strippath") == "true"
    files = mesh_files.MeshFiles(file, meshdir, strips, names)
    found: dict[str, str] = {}
    corners: stl.Corners = {}
    as_written = True
    for tag, name in zip(meshes, names, strict=True):
        if name in found:
            continue
        try:
            asset = mesh_files.find_asset(name, assets)
            on_disk = None if asset else files.find(name)
            found[name] = asset or str(on_disk or name)
            if (faces := _refused_corners(found[name], assets)) is not None:
                corners[found[name]] = faces
        except ValueError as fault:
            raise ValueError(f"{place(tag.line)}: {fault}") from None
        as_written &= found[name] in (name, str(files.as_mujoco(name))) and not corners
    # A model records its meshes' paths, so those that MuJoCo finds by itself stay relative.
    if not as_written:
        for tag, name in zip(meshes, names, strict=True):
            edits[tag.start, tag.end] = tag.replace("filename", found[name])
        if compiler and strips:
            edits[compiler.start, compiler.end] = compiler.replace("strippath", "false")
    return tags.splice(text, edits), corners


def warn_of_no_actuator(name: object) -> None:
    """Says how to get some."""
    logger.warning(
        "%s yields no actuator, since URDF has none and MuJoCo ignores <transmission>. To drive "
        'its joints, load an MJCF file that attaches it: <mujoco><asset><model name="robot" '
        'file="robot.urdf"/></asset><worldbody><attach model="robot" prefix="robot/"/></worldbody>'
        '<actuator><motor joint="robot/JOINT" ctrlrange="-1 1"/></actuator></mujoco>',
        name,
    )


# The names from the root's child down to an element, and the tags that open and close it.
_Element = tuple[tuple[str, ...], Tag, Tag]


def _elements(text: str) -> Iterator[_Element]:
    """Each element comes after those within it."""
    around: list[Tag] = []
    for tag in tags.scan(text):
        if tag.opens:
            around.append(tag)
        if tag.closes and around:
            yield tuple(one.name for one in around[1:]), around.pop(), tag


def _needs_xacro(path: tuple[str, ...], tag: Tag) -> bool:
    """MuJoCo would skip a macro without a word, and with it a part of the robot."""
    if path[:1] in (("link",), ("joint",)):
        unexpanded = "visual" not in path and _SUBSTITUTION.search(tag.text)
        return tag.name.startswith("xacro:") or bool(unexpanded)
    return len(path) == 1 and tag.name.startswith("xacro:") and tag.name not in _HARMLESS_XACRO


def _meshes(text: str, elements: list[_Element], visuals: bool) -> tuple[list[Tag], tags.Edits]:
    """The meshes that MuJoCo will open, and edits that drop the visuals that it cannot read."""
    meshes, edits, unreadable = [], {}, False
    for path, tag, closing in elements:
        name = tag.get("filename").strip().lower() if tag.name == "mesh" else ""
        if name and path == ("link", "collision", "geometry", "mesh"):
            meshes.append(tag)
        elif name and visuals and path == ("link", "visual", "geometry", "mesh"):
            unreadable = not name.endswith(_MESH_FORMATS)
            meshes += [] if unreadable else [tag]
        elif unreadable and path == ("link", "visual"):
            edits[tag.start, closing.end] = "\n" * text.count("\n", tag.start, closing.end)
            unreadable = False
    return meshes, edits


def _refused_corners(name: str, assets: Mapping[str, bytes]) -> np.ndarray | None:
    if not name.lower().endswith(".stl"):
        return None
    try:
        return stl.refused_corners(assets[name] if name in assets else Path(name).read_bytes())
    except OSError:
        return None  # MuJoCo says that it cannot open it.
    except ValueError as error:
        raise ValueError(f"cannot read the ASCII STL file {name}: {error}") from None
