"""The XML files of one model: read as text, and held to the limits before MuJoCo sees them."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import mujoco

from physics_tasks.models.reading import decoding, limits, stl, tags, urdf
from physics_tasks.models.reading.tags import Tag


@dataclasses.dataclass(eq=False)
class Source:
    """One XML file, or a template's output.

    Attributes:
        alias: The name that MuJoCo gets the text under. It lies in the file's own folder, so that
            assets are found, and is unique, since MuJoCo matches such names without their folders.
        as_saved: Whether MuJoCo would find the same text by reading the file itself.
        origins: For a template, the file and line that wrote each line of `text`.
        links: The files that its `<include>` and `<model>` tags name.
    """

    path: Path
    text: str
    alias: str
    as_saved: bool = False
    origins: list[tuple[Path, int]] = dataclasses.field(default_factory=list)
    links: dict[Tag, "Source"] = dataclasses.field(default_factory=dict)

    def place(self, line: int) -> str:
        """Where a line of `text` stands in the user's file."""
        path, line = self.origins[line - 1] if self.origins else (self.path, line)
        return f"{path}, line {line}"

    def relinked(self, name: Callable[["Source"], str]) -> str:
        """The text, with each linked file called `name(file)`."""
        edits = {(t.start, t.end): t.replace("file", name(to)) for t, to in self.links.items()}
        return tags.splice(self.text, edits)


class Sources:
    """A model's main file and every XML file that it leads to, in `all`."""

    def __init__(self, path: Path, template_args: Mapping[str, object] | None) -> None:
        """Runs the main file as a template, unless `template_args` is None."""
        self.all: list[Source] = []
        self._corners: stl.Corners = {}
        self._bytes = self._elements = 0
        if template_args is None:
            self.main = self._read(path)
        else:
            from physics_tasks.models.reading import templates  # Mako is slow to import.

            text, origins = templates.render(path, template_args)
            self.main = self._add(path, text, len(text))
            self.main.origins = origins if text else []
        self._follow([self.main], self.main, set(), [1])

    def parse(self, texts: Mapping[str, bytes] | None = None) -> mujoco.MjSpec:
        """A new spec of the model, or of these texts in place of its files, by their aliases."""
        if texts is None and not all(source.as_saved for source in self.all):
            texts = {one.alias: one.relinked(lambda to: to.alias).encode() for one in self.all}
        spec = mujoco.MjSpec.from_file(self.main.alias if texts else str(self.main.path), texts)
        stl.fill_meshes(spec, self._corners)
        return spec

    def _read(self, path: Path) -> Source:
        raw = decoding.read_bytes(path)
        source = self._add(path, decoding.decode(raw, path), len(raw))
        source.as_saved = source.text.encode() == raw and path.suffix in (".xml", ".urdf")
        return source

    def _add(self, path: Path, text: str, size: int) -> Source:
        self._bytes += size
        limits.check_size(self._bytes, path)
        self.all.append(Source(path, text, f"{path}.{len(self.all)}.xml"))
        return self.all[-1]

    def _follow(
        self, chain: list[Source], model: Source, included: set[Path], around: list[int]
    ) -> None:
        """Reads the files that the last of a chain of files names.

        Args:
            chain: The files that led here.
            model: The one among them that this file is, or is included in.
            included: The files that `model` includes so far.
            around: For each element around this file's, the number of copies made of its content.
        """
        source, copies = chain[-1], list(around)
        is_urdf = urdf.is_urdf(source.text)
        for tag in tags.scan(source.text):
            if tag.opens:
                self._elements += copies[-1]
                if self._elements > limits.ELEMENTS:
                    raise _error(source, tag, f"the model has over {limits.ELEMENTS:,} elements")
                if len(copies) > limits.ELEMENT_DEPTH:
                    raise _error(source, tag, f"elements nest over {limits.ELEMENT_DEPTH} deep")
                if tag.name in ("include", "model") and not is_urdf:
                    self._link(tag, chain, model, included, copies)
                copies.append(copies[-1] * _count(tag))
            if tag.closes and len(copies) > len(around):
                copies.pop()
        if is_urdf:
            text, corners = urdf.adapt(source.text, source.path, source.place, {})
            source.as_saved &= text == source.text
            source.text = text
            self._corners |= corners

    def _link(
        self, tag: Tag, chain: list[Source], model: Source, included: set[Path], around: list[int]
    ) -> None:
        source, includes = chain[-1], tag.name == "include"
        folders = [model.path.parent, source.path.parent]  # In the order that MuJoCo tries them.
        path = find(tag.get("file"), folders if includes else reversed(folders))
        if path is None or not (includes or decoding.is_xml(path)):
            return  # MuJoCo finds it in a way of its own, or says that it cannot.
        if any(path.samefile(outer.path) for outer in chain):
            raise _error(source, tag, f"{path} leads back to itself", "remove this reference")
        if includes and path in included:
            raise _error(source, tag, f"{path} is included twice", "to repeat a part, <attach> it")
        if len(chain) >= limits.FILE_DEPTH:
            raise _error(source, tag, f"files nest over {limits.FILE_DEPTH} deep")
        if len(self.all) >= limits.FILES:
            raise _error(source, tag, f"the model reads over {limits.FILES:,} XML files")
        linked = source.links[tag] = self._read(path)
        if includes:
            included.add(path)
            self._follow([*chain, linked], model, included, around)
        else:
            self._follow([*chain, linked], linked, set(), around)


def find(name: str, folders: Iterable[Path]) -> Path | None:
    """The file that a `file` attribute names, in the first folder that has it."""
    paths = (os.path.normpath(folder / name.replace("\\", "/")) for folder in folders)
    return next(map(Path, filter(os.path.isfile, paths)), None)


def _count(tag: Tag) -> int:
    digits = tag.get("count").strip() if tag.name == "replicate" else ""
    return max(1, int(digits[:18])) if digits.isdecimal() else 1


def _error(source: Source, tag: Tag, fault: str, remedy: str = "that is the limit") -> ValueError:
    return ValueError(f"{source.place(tag.line)}: {fault}: {remedy}")
