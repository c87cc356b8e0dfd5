"""The Control Suite's model files, read from the installed dm_control without importing it."""

import importlib.util
from collections.abc import Iterable
from pathlib import Path

from lxml import etree

ModelAndAssets = tuple[bytes, dict[str, bytes]]

WALLS = [f"wall_{side}" for side in ("px", "nx", "py", "ny")]


def folder() -> Path:
    """Where the files are."""
    spec = importlib.util.find_spec("dm_control")
    if spec is None or not spec.submodule_search_locations:
        raise ModuleNotFoundError(
            "the Control Suite's models come with dm_control, which is not installed: "
            "pip install --no-deps dm_control"
        )
    return Path(spec.submodule_search_locations[0], "suite")


def read_model(model_filename: str) -> bytes:
    """The text of a model, such as "walker.xml"."""
    return (folder() / model_filename).read_bytes()


def with_assets(model: str | etree._Element) -> ModelAndAssets:
    """A model, as a file name or a `parse`d tree, ready for `Physics.from_xml_string`."""
    text = read_model(model) if isinstance(model, str) else etree.tostring(model)
    shared = (folder() / "common").glob("*.xml")
    return text, {f"./common/{path.name}": path.read_bytes() for path in shared}


def parse(model_filename: str) -> etree._Element:
    """A model as an lxml tree, to edit."""
    return etree.fromstring(read_model(model_filename))


def named(root: etree._Element, tag: str, name: str) -> etree._Element:
    """The one element with this tag and name."""
    (element,) = root.xpath(f"//{tag}[@name=$name]", name=name)
    return element


def remove(root: etree._Element, tag: str, names: Iterable[str]) -> None:
    """Takes elements out of the tree."""
    for name in names:
        element = named(root, tag, name)
        element.getparent().remove(element)


def add(parent: etree._Element, tag: str, **attributes: object) -> etree._Element:
    """Appends an element. A tuple becomes a list of numbers, and `class_` the attribute `class`."""
    words = {
        key.rstrip("_"): " ".join(map(str, value)) if isinstance(value, tuple) else str(value)
        for key, value in attributes.items()
    }
    return etree.SubElement(parent, tag, words)


def __getattr__(name: str) -> dict[str, bytes]:
    """`ASSETS`, the files that every model includes, is read only when asked for."""
    if name != "ASSETS":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return with_assets(etree.Element("mujoco"))[1]
