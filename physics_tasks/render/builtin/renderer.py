"""The Python side of the built-in renderer: hands a scene to the kernel."""

import collections
import ctypes
import itertools
import struct
import weakref

import mujoco
import numpy as np

from physics_tasks.jit.kernel import addresses
from physics_tasks.models.edits.watch import ArrayWatch
from physics_tasks.models.layout import offset_of
from physics_tasks.objects import address
from physics_tasks.render.assets import Assets, texture_formats
from physics_tasks.render.builtin import compounds, layout, textures
from physics_tasks.render.builtin.catalogue import Catalogue
from physics_tasks.render.builtin.program import Program
from physics_tasks.render.builtin.textures import Textures
from physics_tasks.render.request import FLAGS, OUTPUTS, Images, Request
from physics_tasks.render.scene import PLAIN_SETTINGS, Scene

# The flags that only OpenGL honours, each with the value that needs it.
_OPENGL_FLAGS = {"wireframe": True, "depth": True, "segment": True, "cull_face": False}
_NOT_DRAWN = {layout.HAS_LABELS: "text labels", layout.HAS_UNKNOWN_GEOM: "this type of geom"}
_SPARE_SHAPES = 64
_ORDER = struct.Struct("11q2?")  # layout.Order

Part = tuple[int, int]  # The first of a picture's rows of tiles to draw, and the step to the next.

# What the last renderers to be dropped had built. A model that is compiled anew for each episode
# has mostly the same meshes and textures, and each is checked before it is used again.
_left_behind: collections.deque[tuple[Textures, Catalogue]] = collections.deque(maxlen=4)
_epochs = itertools.count(1)


def _start_of(image: np.ndarray | None) -> int:
    """Quicker than `address`."""
    return 0 if image is None else ctypes.addressof(ctypes.c_char.from_buffer(image.data))


class BuiltinRenderer:
    """Draws scenes of one model, whose `assets` may lie elsewhere. One thread uses it at a time."""

    _spare: Catalogue | None  # An earlier renderer's, whose trees stay alive until the first frame.
    _sources: object  # The `version` of the assets whose addresses the frame holds.

    def __init__(self, model: mujoco.MjModel, assets: Assets) -> None:
        self._model, self._assets = model, assets
        self.program = program = Program()
        self._frame = frame = program.frame
        self._catalogue = Catalogue(program, model)
        vis, stat = (model._address + offset_of("mjModel", name) for name in ("vis", "stat"))
        frame.set(visual=vis, statistic=stat, types=self._catalogue.types)
        frame.array["to_linear"] = textures.to_linear()
        frame.array["views"]["number"] = range(layout.VIEWS)
        self._order = frame.array["order"].view(np.uint8).data
        self._status = frame.array["status"].data
        self._make_room(model.ngeom + _SPARE_SHAPES)
        self._formats, self._sources, self._epoch = ArrayWatch(texture_formats(model)), None, 0
        earlier: Textures | None
        try:
            earlier, self._spare = _left_behind.pop()
        except IndexError:
            earlier, self._spare = None, None
        self._on_drop = self._lay_out(earlier)

    def _make_room(self, capacity: int) -> None:
        new, frame, self._capacity = self.program.new, self._frame, 0
        frame.set(shapes=new(layout.Shape, capacity), capacity=capacity)
        frame.set(distances=np.zeros(capacity, "f4"), geom_numbers=np.zeros(capacity, "i4"))
        groups = capacity // self.program.width + 1
        self._outlines = new(layout.Outlines, layout.VIEWS * groups)
        self._candidates = np.zeros((layout.VIEWS, capacity), np.int32)
        frame.array["views"]["outlines"] = addresses(self._outlines.array[::groups])
        frame.array["views"]["candidates"] = addresses(self._candidates)
        self._capacity = capacity

    def _lay_out(self, earlier: Textures | None) -> weakref.finalize:
        self._textures = laid = Textures(self.program, self._model, earlier)
        self._frame.set(textures=laid.records, texture_count=self._model.ntex, skybox=laid.skybox)
        on_drop = weakref.finalize(self, _left_behind.append, (laid, self._catalogue))
        on_drop.atexit = False
        return on_drop

    def draw(self, scene: Scene, request: Request, images: Images, part: Part) -> str | None:
        """Fills a part of the images, or names something in the scene that it cannot draw."""
        is_unusual = request.overlays or scene.enabletransform or scene.settings != PLAIN_SETTINGS
        if is_unusual and (missing := _unsupported(scene, request)):
            return missing
        if not 0 <= (count := scene.ngeom) <= len(scene.records):
            raise ValueError(f"scene.ngeom is {count}; it must be from 0 to {scene.maxgeom}")
        if self._formats.differs():  # Programs cut a skybox down to one face, to show a video.
            outdated, self._on_drop = self._on_drop, self._lay_out(self._textures)
            outdated.detach()
            self._formats.accept()
        if self._sources is not self._assets.version:
            starts = [address(getattr(self._assets, name)) for name in layout.SOURCES]
            self._frame.array["sources"] = [*starts, 0]
            self._sources, self._epoch = self._assets.version, next(_epochs)
        elif not self._assets.are_steady:
            self._epoch = next(_epochs)
        targets = map(_start_of, map(images.get, OUTPUTS))
        picture = *targets, request.height, request.width, *part, self._epoch
        geoms, start = None, scene.geoms_address  # Mostly they go straight from MuJoCo.
        while True:
            if count > self._capacity:
                self._make_room(2 * count)
            modes = geoms is not None, request.depth
            _ORDER.pack_into(self._order, 0, scene.address, start, count, *picture, *modes)
            self.program.draw()
            if (status := self._status[0]) == layout.AGAIN:
                self._catalogue.supply(self._assets)
            elif status == layout.HAS_COMPOUNDS:
                geoms, made = compounds.expand(scene)
                self._catalogue.stock_compounds(made)
                start, count = address(geoms), len(geoms)
            elif status == layout.LACKS_ASSET:
                culprit = self._frame.array["culprit"][0]
                raise compounds.unknown_asset((scene.records if geoms is None else geoms)[culprit])
            else:
                self._spare = None
                return _NOT_DRAWN.get(status)


def _unsupported(scene: Scene, request: Request) -> str | None:
    if request.overlays:
        return "text overlays"
    if scene.stereo or scene.framewidth or scene.enabletransform:
        return "a scene with stereo, a frame or a transform"
    for name, value in _OPENGL_FLAGS.items():
        asked_for = name == "segment" and request.segmentation
        if bool(scene.flags[FLAGS[name]]) == value and not asked_for:
            return f"with the render flag {name}={value}"
    return None
