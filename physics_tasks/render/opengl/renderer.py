"""Draws a scene with `mjr_render`, and keeps what OpenGL holds in step with the model."""

import weakref
from collections.abc import Callable

import mujoco
import numpy as np

from physics_tasks.caching import cached_property
from physics_tasks.models.edits.watch import ArrayWatch
from physics_tasks.render.assets import (
    check_texture_sizes,
    hfield_arrays,
    mesh_arrays,
    texture_arrays,
    texture_formats,
)
from physics_tasks.render.opengl import backends
from physics_tasks.render.opengl.thread import WORKER
from physics_tasks.render.request import FLAGS, Images, Request
from physics_tasks.render.scene import Scene, overriding_flags

_FONT_SCALE = 150
# With these, each geom is drawn in the colour whose bytes spell its `segid` + 1.
_ID_COLOURS = {FLAGS["segment"]: True, FLAGS["idcolor"]: True}


class OpenGLRenderer:
    """Usable from any thread. Its context is released when it is dropped."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._context = _Context(model)
        weakref.finalize(self, WORKER.unregister, self._context.release).atexit = False

    def draw(self, scene: Scene, request: Request, images: Images) -> None:
        WORKER.run(lambda: self._context.draw(scene, request, images))


class _Context:
    """An OpenGL context and the model's assets in it. Its methods run on the OpenGL thread."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        self._assets: mujoco.MjrContext | None = None
        self._built_from: tuple[object, ...] = ()
        self._uploads: list[tuple[ArrayWatch, Callable[..., None], int]] = []

    @cached_property
    def _gl(self) -> "mujoco.GLContext":
        context = backends.make_context()
        WORKER.register(self.release)
        return context

    def draw(self, scene: Scene, request: Request, images: Images) -> None:
        self._gl.make_current()
        self._follow_model()
        _make_room(self._assets, request)
        rect = mujoco.MjrRect(0, 0, request.width, request.height)
        if "rgb" in images:
            mujoco.mjr_render(rect, scene, self._assets)
            for overlay in request.overlays:
                overlay.draw(self._assets, rect)
            images["rgb"][::-1] = self._colour(rect)
        if request.depth:
            mujoco.mjr_render(rect, scene, self._assets)
        elif images.keys() != {"rgb"}:
            with overriding_flags(scene, _ID_COLOURS):
                mujoco.mjr_render(rect, scene, self._assets)
        if "depth" in images:
            images["depth"][::-1] = self._depth(scene, rect)
        if "segmentation" in images:
            images["segmentation"][::-1] = self._segmentation(scene, rect)

    def _colour(self, rect: "mujoco.MjrRect") -> np.ndarray:
        pixels = np.empty((rect.height, rect.width, 3), np.uint8)
        mujoco.mjr_readPixels(pixels, None, rect, self._assets)
        return pixels

    def _depth(self, scene: Scene, rect: "mujoco.MjrRect") -> np.ndarray:
        """The buffer runs from 0 at the near plane to 1 at the far, in 1/depth for perspective."""
        buffer = np.empty((rect.height, rect.width), np.float32)
        mujoco.mjr_readPixels(None, buffer, rect, self._assets)
        extent, limits = self._model.stat.extent, self._model.vis.map
        near, far = limits.znear * extent, limits.zfar * extent
        if scene.camera[0].orthographic:
            return near + buffer * (far - near)
        return near / (1 - buffer * (1 - near / far))

    def _segmentation(self, scene: Scene, rect: "mujoco.MjrRect") -> np.ndarray:
        codes = self._colour(rect) @ np.array([1, 1 << 8, 1 << 16])
        geoms = scene.records[: scene.ngeom]
        geoms = geoms[geoms["segid"] >= 0]
        last = max(codes.max(), geoms["segid"].max(initial=0) + 1)
        objects = np.full((last + 1, 2), -1, np.int32)
        objects[geoms["segid"] + 1] = np.column_stack([geoms["objid"], geoms["objtype"]])
        return objects[codes]

    def _follow_model(self) -> None:
        fixed = _fixed_at_build(self._model)
        if fixed != self._built_from:
            self._build()
            self._built_from = fixed
        for watch, upload, index in self._uploads:
            if watch.differs():
                watch.accept()
                upload(self._model, self._assets, index)

    def _build(self) -> None:
        check_texture_sizes(self._model)
        if self._assets is not None:
            self._assets.free()
        self._assets, self._built_from = None, ()
        kinds = (
            (self._model.ntex, texture_arrays, mujoco.mjr_uploadTexture),
            (self._model.nmesh, mesh_arrays, mujoco.mjr_uploadMesh),
            (self._model.nhfield, hfield_arrays, mujoco.mjr_uploadHField),
        )
        self._uploads = [
            (ArrayWatch(arrays(self._model, index)), upload, index)
            for count, arrays, upload in kinds
            for index in range(count)
        ]
        try:
            self._assets = mujoco.MjrContext(self._model, _FONT_SCALE)
        except mujoco.FatalError as error:
            failure = f"{backends.requested() or 'the default back end'}: {error}"
            raise RuntimeError(backends.no_backend_message((failure,))) from error

    def release(self) -> None:
        self._gl.make_current()
        if self._assets is not None:
            self._assets.free()
        self._gl.free()


def _make_room(assets: "mujoco.MjrContext", request: Request) -> None:
    if request.width > assets.offWidth or request.height > assets.offHeight:
        size = max(request.width, assets.offWidth), max(request.height, assets.offHeight)
        mujoco.mjr_resizeOffscreen(*size, assets)
    mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, assets)


def _fixed_at_build(model: mujoco.MjModel) -> tuple[object, ...]:
    """What `mjr_makeContext` reads and MuJoCo has no call to update."""
    vis, planes = model.vis, model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE
    quality, scales = vis.quality, vis.map
    arrays = (
        *(planes, model.geom_size[planes], model.geom_matid[planes]),
        *(model.mat_texid, model.mat_texrepeat, model.mat_texuniform, *texture_formats(model)),
        *(model.skin_face, model.skin_texcoord, vis.rgba.fog, vis.rgba.haze),
    )
    return (
        *(model.stat.extent, vis.global_.linewidth, quality.shadowsize, quality.offsamples),
        *(quality.numslices, quality.numstacks, quality.numquads, scales.zfar, scales.haze),
        *(scales.fogstart, scales.fogend, scales.shadowclip, scales.shadowscale),
        *(array.tobytes() for array in arrays),
    )
