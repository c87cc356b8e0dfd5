"""Tells the kernel how each type of geom is drawn, and builds the triangles that it asks for."""

from collections.abc import Callable, Sequence

import mujoco
import numpy as np

from physics_tasks.jit.records import Records
from physics_tasks.objects import address
from physics_tasks.render.assets import Assets, hfield_arrays, hull_arrays, mesh_arrays, skin_arrays
from physics_tasks.render.builtin import layout, meshes, triangles
from physics_tasks.render.builtin.meshes import Mesh
from physics_tasks.render.builtin.program import Program

_PRIMITIVES = {
    **{"PLANE": layout.PLANE, "SPHERE": layout.SPHERE, "ELLIPSOID": layout.SPHERE},
    **{"CAPSULE": layout.CAPSULE, "CYLINDER": layout.CYLINDER, "BOX": layout.BOX},
    **{"LINE": layout.LINE, "LINEBOX": layout.HIDDEN, "LABEL": layout.HIDDEN},
}

# A mesh, the model's arrays that decide where it lies, and the others that it was made from.
_Made = tuple[Mesh, Sequence[np.ndarray], Sequence[np.ndarray]]


def _number(name: str) -> int:
    return int(getattr(mujoco.mjtGeom, f"mjGEOM_{name}"))


class _Shelf:
    """The `layout.Asset`s of one type of geom. `make` gives one's contents from its number."""

    def __init__(self, program: Program, count: int, make: Callable[[Assets, int], _Made]) -> None:
        self._program, self._make = program, make
        self.records = program.new(layout.Asset, count)
        self.meshes: dict[int, Mesh] = {}

    def supply(self, assets: Assets) -> None:
        array = self.records.array
        for index in array["wanted"].nonzero()[0].tolist():
            if array["is_described"][index]:
                for level in range(layout.DETAILS):
                    if array["wanted"][index] >> level & 1:
                        self._link(index, level)
            else:
                self._describe(index, assets)
            array["wanted"][index] = 0

    def _link(self, index: int, level: int) -> None:
        self.records.array["trees"][index, level] = self.meshes[index].tree(self._program, level).address

    def _describe(self, index: int, assets: Assets) -> None:
        mesh, *groups = self._make(assets, index)
        placing, others = ([_run(assets, a) for a in group if a.size] for group in groups)
        asset, self.meshes[index] = self.records.array[index], mesh
        asset["centre"], asset["half"] = (mesh.high + mesh.low) / 2, (mesh.high - mesh.low) / 2
        asset["run_bounds"] = 0, len(placing), len(placing + others)
        asset["trees"] = asset["checked"] = 0
        self.records.set(index, runs=np.array(placing + others, np.int64), finest_cell=mesh.finest_cell)
        if mesh.finest_cell == np.inf:
            self._link(index, 0)
        asset["is_described"] = True


def _run(assets: Assets, array: np.ndarray) -> tuple[int, int, int]:
    """A `layout.Run` for a part of one of the model's arrays."""
    sources = (getattr(assets, name) for name in layout.SOURCES)
    number, source = next((n, s) for n, s in enumerate(sources) if np.may_share_memory(s, array))
    return number, address(array) - address(source), array.nbytes


def _mesh(assets: Assets, data: int) -> _Made:
    """An odd `dataid` names the convex hull."""
    if data % 2:
        arrays = hull_arrays(assets, data // 2)
        mesh = meshes.shared("hull", arrays, lambda: Mesh(triangles.convex_hull(*arrays), is_fine=True))
    else:
        arrays = mesh_arrays(assets, data // 2)
        mesh = meshes.shared("mesh", arrays, lambda: Mesh(triangles.mesh(*arrays), is_fine=True))
    return mesh, arrays[:1], arrays[1:]


class Catalogue:
    """A `layout.GeomType` for each `mjtGeom`, in `types`. It has no tie to the model."""

    def __init__(self, program: Program, model: mujoco.MjModel) -> None:
        self._program, self.types = program, program.new(layout.GeomType, layout.GEOM_TYPES)
        self._shelves: dict[str, _Shelf] = {}
        for name, kind in _PRIMITIVES.items():
            self.types.set(_number(name), kind=kind, is_compound=name == "LINEBOX")

        def terrain(assets: Assets, index: int) -> _Made:
            arrays = hfield_arrays(assets, index)
            return meshes.shared("terrain", arrays, lambda: meshes.terrain(program, *arrays)), arrays, ()

        def skin(assets: Assets, index: int) -> _Made:
            """Its tree is arranged in the bind pose. The kernel moves it, so it is not shared."""
            vertices, texcoords, faces = skin_arrays(assets, index)
            mesh = Mesh(triangles.skin(vertices, texcoords, faces))
            mesh.tree(program, 0).set(is_skin=True)
            return mesh, [faces], [texcoords]

        self._stock(["MESH", "SDF"], 2 * model.nmesh, _mesh, by_data=1)
        self._stock(["HFIELD"], model.nhfield, terrain, by_data=1)
        self._stock(["SKIN"], model.nskin, skin, by_object=1, is_global=True)
        for name in ("TRIANGLE", *triangles.ARROW_PROFILES):
            self._stock([name], 1, lambda *_, name=name: (Mesh(triangles.unit(name)), (), ()), is_unit=True)
        self.types.set(_number("FLEX"), is_compound=True, is_global=True)
        self.types.set(_number("DISC"), is_compound=True, is_unit=True)

    def _stock(self, names: list[str], count: int, make: Callable[..., _Made], **fields: int) -> None:
        shelf = self._shelves[names[0]] = _Shelf(self._program, count, make)
        for name in names:
            self.types.set(_number(name), kind=layout.MESH, assets=shelf.records, asset_count=count, **fields)

    def stock_compounds(self, made: list[triangles.Triangles]) -> None:
        """The triangles of this frame's flexes and discs, which name them by `dataid`."""
        self._stock(["FLEX", "DISC"], len(made), lambda _, n: (Mesh(made[n]), (), ()), by_data=1)

    def supply(self, assets: Assets) -> None:
        """Builds what the kernel has marked as wanted."""
        for shelf in self._shelves.values():
            shelf.supply(assets)
