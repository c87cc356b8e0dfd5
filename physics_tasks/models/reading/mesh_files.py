"""Finds the file that a URDF means by a mesh's `filename`."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

from physics_tasks.models.reading.ros_packages import Packages

_IN_PACKAGE = re.compile(r"(?:(?:package|model)://+([^/]+)|(?:file://)?\$\(find +(\S+?) *\))/+(.*)")
_FILE_SCHEME = re.compile(r"^file:(//(localhost(?=/))?)?(/(?=[A-Za-z]:))?")
_ROOTED = re.compile(r"/|\$\(|[A-Za-z][\w+.-]*:")


class MeshFiles:
    """Where a URDF's meshes are, given its folder and its `<compiler>`'s settings."""

    def __init__(self, file: Path, meshdir: str, strippath: bool, names: Iterable[str]) -> None:
        self._folder, self._meshdir, self._strippath = file.parent, _slashed(meshdir), strippath
        self._packages = Packages(file)
        self._base_names = [base_name(name) for name in set(names)]

    def as_mujoco(self, name: str) -> Path:
        """Where MuJoCo would look."""
        name = base_name(name) if self._strippath else _slashed(name)
        return Path(os.path.normpath(self._folder / self._meshdir / name))

    def find(self, name: str) -> Path | None:
        """The file or, if it is missing, where it should be. None for an unknown kind of URI.

        Raises:
            ValueError: If it is in a package that cannot be found.
        """
        if os.path.isfile(path := self.as_mujoco(name)):  # noqa: PTH113 - A name may be too long.
            return path
        name = _slashed(name).strip()
        # Files written for older versions of MuJoCo count on it to drop the folders.
        alone = self._base_names.count(base_name(name)) == 1
        stripped = self._in_meshdir(base_name(name)) if self._meshdir and alone else None
        try:
            places = list(self._places(self._in_meshdir(name)))
        except ValueError:
            if stripped and (found := _existing(self._places(stripped))):
                return found
            raise
        others = (place for one in (name, stripped) if one for place in self._places(one))
        return _existing(places) or _existing(others) or next(iter(places), None)

    def _in_meshdir(self, name: str) -> str:
        return name if _ROOTED.match(name) else posixpath.join(self._meshdir, name)

    def _places(self, name: str) -> Iterator[Path]:
        if match := _IN_PACKAGE.fullmatch(name):
            for file in dict.fromkeys([match[3], unquote(match[3])]):
                yield self._packages.find(match[1] or match[2], file)
        elif name.startswith("file:"):
            file = _FILE_SCHEME.sub("", name)
            yield from (self._folder / file, self._folder / unquote(file))
        elif "://" not in name:
            yield self._folder / name
            if self._packages.own:
                yield self._packages.own / name


def base_name(name: str) -> str:
    """A file's name without its folders."""
    return posixpath.basename(_slashed(name))


def find_asset(name: str, assets: Iterable[str]) -> str | None:
    """The asset with the same base name and, among several, the longest ending in common."""
    shared = {key: shared_ending(name.lower(), key.lower()) for key in assets}
    most = max(shared.values(), default=0)
    best = [key for key, count in shared.items() if count == most > 0]
    if len(best) > 1 and name not in best:
        raise ValueError(f"{name} could be any of the assets {best}: give their folders too")
    return name if name in best else next(iter(best), None)


def shared_ending(one: str, other: str) -> int:
    """How many of their last parts two paths have in common."""
    ours, theirs = (re.split(r"[/\\]+", path) for path in (one, other))
    return sum(ours[-n:] == theirs[-n:] for n in range(1, len(ours) + 1))


def _slashed(name: str) -> str:
    return name.replace("\\", "/")


def _existing(paths: Iterable[Path]) -> Path | None:
    """Windows, where CAD programs export, does not tell "a.STL" from "a.stl"."""
    parts = (os.path.splitext(path) for path in paths)  # noqa: PTH122 - A path may have no name.
    spellings = (stem + one for stem, end in parts for one in (end, end.lower(), end.upper()))
    return next(map(Path, filter(os.path.isfile, spellings)), None)
