"""The Python side of the built-in renderer: hands a scene to the kernels."""

import collections
import weakref

import mujoco
import numpy as np

from physics_tasks.models.edits.watch import ArrayWatch
from physics_tasks.render.builtin import compounds, layout, tiles
from physics_tasks.render.builtin.memory import FrameMemory, Textures, texture_formats
from physics_tasks.render.builtin.meshes import Meshes, Trees
from physics_tasks.render.request import FLAGS, Request
from physics_tasks.render.scene import DEFAULT_FLAGS, Scene

# The flags that only OpenGL honours, each with the value that needs it.
_OPENGL_FLAGS = {"wireframe": True, "depth": True, "segment": True, "cull_face": False}
_NOT_DRAWN = {layout.HAS_LABELS: "text labels", layout.HAS_UNKNOWN_GEOM: "this type of geom"}
_SPARE_SHAPES = 64

Part = tuple[int, int]  # The first of a picture's rows of tiles to draw, and the step to the next.

# What the last renderers to be dropped had built. A model that is compiled anew for each episode
# has mostly the same meshes and textures, and each is checked before it is used again.
_left_behind: collections.deque[tuple[Textures, Trees]] = collections.deque(maxlen=4)


def _leave_behind(textures: Textures, meshes: Meshes) -> None:
    textures.forget_source()
    _left_behind.append((textures, meshes.trees()))


class BuiltinRenderer:
    """Draws scenes of one model. One thread uses it at a time."""

    def __init__(self, model: mujoco.MjModel) -> None:
        vis, self._stat = model.vis, model.stat
        self._global, self._quality, self._map = vis.global_, vis.quality, vis.map
        self._fog, self._haze = vis.rgba.fog[:3], vis.rgba.haze[:3]
        try:
            textures, trees = _left_behind.pop()
        except IndexError:
            textures, trees = None, {}
        self._model, self._meshes = model, Meshes(model, trees)
        self._formats = ArrayWatch(texture_formats(model))
        self._on_drop = self._lay_out(textures)

    def _lay_out(self, earlier: Textures | None) -> weakref.finalize:
        self._textures = Textures(self._model, earlier)
        self._memory = FrameMemory(self._model.ngeom + _SPARE_SHAPES, self._textures)
        on_drop = weakref.finalize(self, _leave_behind, self._textures, self._meshes)
        on_drop.atexit = False
        return on_drop

    def draw(
        self,
        scene: Scene,
        request: Request,
        image: np.ndarray,
        tex_data: np.ndarray,
        part: Part,
    ) -> str | None:
        """Fills a part of `image`, or names something in the scene that it cannot draw."""
        if missing := _unsupported(scene, request):
            return missing
        if not 0 <= scene.ngeom <= scene.maxgeom:
            raise ValueError(f"scene.ngeom is {scene.ngeom}; it must be from 0 to {scene.maxgeom}")
        if self._formats.differs():  # Programs cut a skybox down to one face, to show a video.
            outdated, self._on_drop = self._on_drop, self._lay_out(self._textures)
            outdated.detach()
            self._formats.accept()
        self._textures.read_from(tex_data)
        # A scene of primitives goes straight from MuJoCo to the kernels.
        status = self._run(scene, request, image, part, scene.geoms_address, scene.ngeom, 0)
        if status == layout.NEEDS_TESSELLATION:
            geoms = compounds.expand(scene)
            meshes = self._meshes.links(scene, geoms)
            status = self._run(
                scene, request, image, part, geoms.ctypes.data, len(geoms), meshes.ctypes.data
            )
        return _NOT_DRAWN.get(status)

    def _run(
        self,
        scene: Scene,
        request: Request,
        image: np.ndarray,
        part: Part,
        geoms: int,
        count: int,
        meshes: int,
    ) -> int:
        if count > self._memory.capacity:
            self._memory = FrameMemory(2 * count, self._textures)
        output = layout.SEGMENTATION if request.segmentation else layout.COLOUR
        pixels, extent = image.ctypes.data, self._stat.extent
        quality, scales = self._quality, self._map
        self._memory.settings[0] = (  # in the order of layout.Settings
            *(pixels, pixels, geoms, meshes),
            *(scene.lights_address, scene.cameras_address, scene.flags_address),
            *(meshes != 0, count, min(scene.nlight, mujoco.mjMAXLIGHT)),
            *(layout.DEPTH if request.depth else output, request.height, request.width, *part),
            *(quality.offsamples > 1, quality.shadowsize, quality.numquads),
            *(scales.shadowclip * extent, scales.shadowscale),
            *(scales.fogstart * extent, scales.fogend * extent, scales.haze),
            *(self._global.linewidth, self._fog, self._haze),
        )
        return tiles.draw(self._memory.address)


def _unsupported(scene: Scene, request: Request) -> str | None:
    if request.overlays:
        return "text overlays"
    if scene.stereo or scene.framewidth or scene.enabletransform:
        return "a scene with stereo, a frame or a transform"
    flags = scene.flags.tobytes()
    if flags != DEFAULT_FLAGS:
        for name, value in _OPENGL_FLAGS.items():
            asked_for = name == "segment" and request.segmentation
            if bool(flags[FLAGS[name]]) == value and not asked_for:
                return f"with the render flag {name}={value}"
    return None
