"""Finds the folder of a ROS package, without ROS."""

import functools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from physics_tasks.models.reading import decoding, tags

_MANIFEST = "package.xml"
_IGNORE_MARKS = ("CATKIN_IGNORE", "COLCON_IGNORE", "AMENT_IGNORE")
# How many folders deep a package may lie: in a workspace, and in a folder that may not be one.
_DEPTH, _DEPTH_OUTSIDE = 6, 2


class Packages:
    """The packages that a file can name."""

    def __init__(self, file: Path) -> None:
        # An installed file is often a link to its source, and a package a link into a workspace.
        starts = Path(os.path.normpath(file)), file.resolve()
        self._above = list(dict.fromkeys(up for one in starts for up in one.parents))
        self._crawl = functools.cache(lambda root, depth: list(_crawl(root, depth)))
        self.own = next((up for up in self._above if _is_file(up / _MANIFEST)), None)

    def find(self, package: str, file: str) -> Path:
        """The path of a package's file, which may be missing from it.

        Raises:
            ValueError: If there is no such package, or one workspace has two.
        """
        guesses = []
        for folder in self._candidates(package):
            # A folder that merely has the name may be a repository, around the package.
            if _name(folder) == package or _is_file(folder / file):
                return folder / file
            guesses.append(folder)
        if guesses:
            return guesses[0] / file
        raise ValueError(
            f"cannot find the ROS package {package!r}: add its folder, or one above it, to "
            "ROS_PACKAGE_PATH, or source the workspace that has it"
        )

    def _candidates(self, package: str) -> Iterator[Path]:
        """The package around the file, then those that the environment names, then neighbours."""
        yield from (up for up in self._above if package in (_name(up), up.name))
        for root in _listed("ROS_PACKAGE_PATH"):
            yield from self._within(root, _DEPTH, package)
            yield from _folders([root] if root.name == package else [root / package])
        yield from _folders(root / "share" / package for root in _listed("AMENT_PREFIX_PATH"))
        for up in self._above:
            if up.name == "src":
                yield from self._within(up, _DEPTH, package)
            elif self.own and up == self.own.parent:
                yield from self._within(up, _DEPTH_OUTSIDE, package)
            yield from _folders([up / package / "share" / package, up / package])

    def _within(self, root: Path, depth: int, package: str) -> list[Path]:
        found = {one.resolve(): one for name, one in self._crawl(root, depth) if name == package}
        if len(found) > 1:
            raise ValueError(
                f"the ROS package {package!r} is in {' and in '.join(map(str, found.values()))}: "
                "put the right folder first in ROS_PACKAGE_PATH"
            )
        return list(found.values())


def _listed(variable: str) -> list[Path]:
    entries = os.environ.get(variable, "").split(os.pathsep)
    return [Path(entry).absolute() for entry in entries if entry]


_is_file = os.path.isfile  # Unlike Path's, it does not raise in another user's folder.


def _folders(paths: Iterable[Path]) -> Iterator[Path]:
    folders = filter(os.path.isdir, paths)
    return (one for one in folders if not any(_is_file(one / mark) for mark in _IGNORE_MARKS))


def _crawl(folder: Path, depth: int) -> Iterator[tuple[str, Path]]:
    """The names and folders of packages. As in ROS, none lies in another, or in a hidden folder."""
    if name := _name(folder):
        yield name, folder
    elif depth:
        for child in _folders(sorted(folder.glob("[!.]*/"))):
            yield from _crawl(child, depth - 1)


def _name(folder: Path) -> str | None:
    """What the folder's manifest calls the package."""
    if not (_is_file(path := folder / _MANIFEST) and os.access(path, os.R_OK)):
        return None
    text = decoding.decode(decoding.read_bytes(path), path)
    names = (text[tag.end :] for tag in tags.scan(text) if tag.name == "name")
    return next(names, "").partition("<")[0].strip() or None
