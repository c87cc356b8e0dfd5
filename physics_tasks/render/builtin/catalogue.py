"""Tells the kernel how each type of geom is drawn, and builds the trees that it asks for."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import mujoco
import numpy as np

from physics_tasks.jit.records import Records
from physics_tasks.objects import address
from physics_tasks.render.assets import Assets, hfield_arrays, hull_faces, mesh_arrays, skin_arrays
from physics_tasks.render.builtin import layout, trees, triangles
from physics_tasks.render.builtin.program import Program
from physics_tasks.render.builtin.triangles import NOTHING, Triangles

_PRIMITIVES = {
    **{"PLANE": layout.PLANE, "SPHERE": layout.SPHERE, "ELLIPSOID": layout.SPHERE},
    **{"CAPSULE": layout.CAPSULE, "CYLINDER": layout.CYLINDER, "BOX": layout.BOX},
    **{"LINE": layout.LINE, "LINEBOX": layout.HIDDEN, "LABEL": layout.HIDDEN},
}


class _Contents(NamedTuple):
    """What a `layout.Asset` holds."""

    tree: Records
    source: Triangles
    placing: tuple[np.ndarray, np.ndarray] = (NOTHING, NOTHING)
    joining: tuple[np.ndarray, np.ndarray] = (NOTHING, NOTHING)


_Maker = Callable[[Program, Assets, int], _Contents]


def _mesh(program: Program, assets: Assets, data: int) -> _Contents:
    """An odd `dataid` names the convex hull."""
    source = Triangles(*mesh_arrays(assets, data // 2))
    if data % 2:
        faces = hull_faces(assets, data // 2)
        source = Triangles(source.vertices, faces, texcoords=source.texcoords, texcoord_faces=faces)
    tree = trees.shared(trees.build, program, source.vertices, source.faces)
    return _Contents(tree, source, (source.vertices, NOTHING), (source.faces, NOTHING))


def _terrain(program: Program, assets: Assets, index: int) -> _Contents:
    heights, size = hfield_arrays(assets, index)
    tree = trees.shared(trees.terrain, program, heights, size)
    return _Contents(tree, Triangles(NOTHING, NOTHING), (heights, size))


def _skin(program: Program, assets: Assets, index: int) -> _Contents:
    """It is arranged in the bind pose. The kernel takes vertices and normals from the scene."""
    vertices, texcoords, faces = skin_arrays(assets, index)
    source = Triangles(vertices, faces, vertices, faces, texcoords, faces)
    return _Contents(trees.build(program, vertices, faces, moves=True), source, (faces, NOTHING))


def _made_up(
    sources: Sequence[Triangles], program: Program, assets: Assets, index: int
) -> _Contents:
    return _Contents(trees.build(program, *sources[index][:2]), sources[index])


def _run(assets: Assets, array: np.ndarray) -> tuple[int, int, int]:
    """A `layout.Run`."""
    for number, name in enumerate(layout.SOURCES):
        if np.may_share_memory(source := getattr(assets, name), array):
            return number, address(array) - address(source), array.nbytes
    return len(layout.SOURCES), address(array), array.nbytes


class Catalogue:
    """A `layout.GeomType` for each `mjtGeom`, in `types`. It has no tie to the model."""

    def __init__(self, program: Program, model: mujoco.MjModel) -> None:
        self._program, self.types = program, program.new(layout.GeomType, layout.GEOM_TYPES)
        self._shelves: dict[str, tuple[Records, _Maker]] = {}
        for name, kind in _PRIMITIVES.items():
            self._set(name, kind=kind, is_compound=name == "LINEBOX")
        self._stock(["MESH", "SDF"], 2 * model.nmesh, _mesh, by_data=1, has_creases=True)
        self._stock(["HFIELD"], model.nhfield, _terrain, by_data=1)
        self._stock(["SKIN"], model.nskin, _skin, by_object=1, is_global=True)
        for name, source in triangles.units().items():
            self._stock([name], 1, functools.partial(_made_up, [source]), is_unit=True)
        self._set("FLEX", is_compound=True, is_global=True)
        self._set("DISC", is_compound=True, is_unit=True)

    def _set(self, name: str, **fields: int | Records) -> None:
        self.types.set(int(getattr(mujoco.mjtGeom, f"mjGEOM_{name}")), **fields)

    def _stock(self, names: list[str], count: int, make: _Maker, **fields: int) -> None:
        shelf = self._program.new(layout.Asset, count)
        self._shelves[names[0]] = shelf, make
        for name in names:
            self._set(name, kind=layout.MESH, assets=shelf, asset_count=count, **fields)

    def stock_compounds(self, sources: list[Triangles]) -> None:
        """The triangles of this frame's flexes and discs, which name them by `dataid`."""
        self._stock(["FLEX", "DISC"], len(sources), functools.partial(_made_up, sources), by_data=1)

    def supply(self, assets: Assets) -> None:
        """Builds what the kernel has marked as wanted."""
        for shelf, make in self._shelves.values():
            for index in shelf.array["is_wanted"].nonzero()[0].tolist():
                contents, asset = make(self._program, assets, index), shelf.array[index]
                watched = contents.placing, contents.joining
                asset["watched"]["runs"] = [[_run(assets, a) for a in group] for group in watched]
                asset["watched"]["checked"] = 0
                for name in Triangles._fields[2:]:
                    asset[name] = _run(assets, getattr(contents.source, name))
                shelf.set(index, tree=contents.tree, is_built=True, is_wanted=False)
