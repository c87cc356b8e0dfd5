"""`render`, and camera objects with dm_control's interface."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, Self

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from physics_tasks.backends import BatchBackend, SingleBackend
from physics_tasks.backends.poses import Poses
from physics_tasks.render.overlay import TextOverlay
from physics_tasks.render.pool import Pool
from physics_tasks.render.request import FlagOverrides, Request, camera_index
from physics_tasks.render.scene import Scene, aim, check_option, default_option
from physics_tasks.render.workspace import Workspace
from physics_tasks.tree import Tree

SceneCallback = Callable[[Any, mujoco.MjvScene], None]  # It gets the physics, of whatever class.

_workspaces: Pool[Workspace] = Pool()


class _Wrapper(Protocol):
    @property
    def ptr(self) -> mujoco.MjModel | mujoco.MjData: ...


class Drawable(Protocol):
    """A physics of this package's or of dm_control's."""

    @property
    def model(self) -> _Wrapper: ...
    @property
    def data(self) -> _Wrapper: ...


class CameraMatrices(NamedTuple):
    """The factors of `Camera.matrix`, from the left.

    Attributes:
        image: Shifts the origin to the picture's corner, `(3, 3)`.
        focal: Projects onto the picture, in pixels, `(3, 4)`.
        rotation: Turns the world's axes into the camera's, `(4, 4)`.
        translation: Moves the origin to the camera, `(4, 4)`.
    """

    image: np.ndarray
    focal: np.ndarray
    rotation: np.ndarray
    translation: np.ndarray


class Pose(NamedTuple):
    """Where a free camera is. The angles are in degrees."""

    lookat: np.ndarray
    distance: float
    azimuth: float
    elevation: float


class Selected(NamedTuple):
    """What lies under a point of the picture. A field is None if nothing of its kind does."""

    body: int | None
    geom: int | None
    flex: int | None
    skin: int | None
    world_position: np.ndarray | None


class Borrowed:
    """What this thread draws a physics with, for the length of a `with` block.

    Attributes:
        data: Asked for its `ptr`, this package's would solve for contact forces at every step.
    """

    _own: Poses | None

    def __init__(self, physics: Drawable) -> None:
        backend = getattr(physics, "backend", None)  # dm_control's has none.
        if isinstance(backend, SingleBackend):
            backend.follow_edits()
            model, self.data, self._own = backend.model, backend.held, backend.poses
        elif isinstance(backend, BatchBackend):
            raise TypeError(
                "this draws one simulation, and the physics is a batch: use its render()"
            )
        else:
            model, self.data, self._own = physics.model.ptr, physics.data.ptr, None
        # The data is the owner: a physics may be a weak proxy, like Composer's, or be freed.
        self.workspace = _workspaces.take(
            self.data, lambda: Workspace(model), lambda old: old.model is model
        )

    def posed(self, option: mujoco.MjvOption) -> mujoco.MjData:
        """Scratch data that shows the physics."""
        return self.workspace.poser.pose_as(self.data, self._own, option)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        _workspaces.give_back(self.data, self.workspace)


def render(
    physics: Drawable,
    height: int = 240,
    width: int = 320,
    camera_id: int | str = -1,
    overlays: Sequence[TextOverlay] = (),
    depth: bool = False,
    segmentation: bool = False,
    scene_option: mujoco.MjvOption | None = None,
    render_flag_overrides: FlagOverrides | None = None,
    scene_callback: SceneCallback | None = None,
    renderer: str | None = None,
    outputs: Sequence[str] | None = None,
) -> Tree:
    """Draws `physics` as it is now, and changes nothing in it.

    Args:
        physics: Anything with `model.ptr` and `data.ptr`, such as dm_control's `Physics`.
        height: In pixels, up to 8192.
        width: In pixels, up to 8192.
        camera_id: A camera's name or index, or -1 for the free camera.
        overlays: `TextOverlay`s, which need OpenGL.
        depth: Return the distance along the camera's axis, in metres.
        segmentation: Return each pixel's object id and `mjtObj` type, or (-1, -1).
        scene_option: What to show, as a `mujoco.MjvOption`.
        render_flag_overrides: `mjtRndFlag`s or their names, such as `{"shadow": False}`.
        scene_callback: Called with `physics` and the `MjvScene` just before it is drawn.
        renderer: "builtin" or "opengl". `choose_renderer` gives the default.
        outputs: Some of "rgb", "depth" and "segmentation", to draw in one pass. The depth is then
            that of the object which the segmentation names.

    Returns:
        A new array: (height, width, 3) uint8, (height, width) float32 for depth, or
        (height, width, 2) int32 for segmentation. With `outputs`, a dict of them.
    """
    flags, option = render_flag_overrides, check_option(scene_option)
    request = Request(height, width, depth, segmentation, flags, renderer, overlays, outputs)
    images = request.new_images()
    with Borrowed(physics) as borrowed:
        workspace = borrowed.workspace
        camera = camera_index(workspace.model, camera_id)
        scene = workspace.describe(borrowed.posed(option), option, camera)
        try:
            if scene_callback is not None:
                scene.clear_spare_geoms()
                scene_callback(physics, scene)
            workspace.draw(scene, request, images)
        finally:
            if scene_callback is not None:
                scene.restore_settings()
    return request.result(images)


class Camera:
    """A view of `physics` that keeps its size, options and scene between frames.

    The arguments are those of `render`. `max_geom` fixes the capacity of the scene, which otherwise
    grows as needed.
    """

    def __init__(
        self,
        physics: Drawable,
        height: int = 240,
        width: int = 320,
        camera_id: int | str = -1,
        max_geom: int | None = None,
        scene_callback: SceneCallback | None = None,
        renderer: str | None = None,
    ) -> None:
        request = Request(height, width, renderer=renderer)
        self.height, self.width = request.height, request.width
        self._physics, self._model = physics, physics.model.ptr
        self._camera_id, self._max_geom = camera_id, max_geom
        self._scene_callback, self._renderer = scene_callback, renderer
        self._viewpoint = mujoco.MjvCamera()
        aim(self._viewpoint, self._model, camera_index(self._model, camera_id))
        self._option = default_option()
        self._scene = Scene(self._model, max_geom)

    @property
    def option(self) -> mujoco.MjvOption:
        """What the camera shows. Edit it in place."""
        return self._option

    @property
    def scene(self) -> mujoco.MjvScene:
        """The scene as of the last `update` or `render`. Its `flags` persist."""
        return self._scene

    def update(self, scene_option: mujoco.MjvOption | None = None) -> None:
        """Brings `scene` up to date with the physics."""
        with Borrowed(self._physics) as borrowed:
            self._update(borrowed, scene_option)

    def render(
        self,
        overlays: Sequence[TextOverlay] = (),
        depth: bool = False,
        segmentation: bool = False,
        scene_option: mujoco.MjvOption | None = None,
        render_flag_overrides: FlagOverrides | None = None,
        outputs: Sequence[str] | None = None,
    ) -> Tree:
        """Draws the physics as it is now. See `render` for the arguments and the result."""
        size, flags = (self.height, self.width), render_flag_overrides
        request = Request(*size, depth, segmentation, flags, self._renderer, overlays, outputs)
        images = request.new_images()
        with Borrowed(self._physics) as borrowed:
            self._update(borrowed, scene_option)
            if self._scene_callback is not None:
                self._scene.clear_spare_geoms()
                self._scene_callback(self._physics, self._scene)
            borrowed.workspace.draw(self._scene, request, images)
        return request.result(images)

    def matrices(self) -> CameraMatrices:
        """The factors of `matrix`."""
        self.update()
        eye = mujoco.mjv_averageCamera(*self._scene.camera)
        translation, rotation, image = np.eye(4), np.eye(4), np.eye(3)
        translation[:3, 3] = -eye.pos
        rotation[:3, :3] = np.cross(eye.forward, eye.up), eye.up, -eye.forward

        # Pixels for each unit of the near plane. The camera looks along −z, and rows count down.
        down = self.height / (eye.frustum_top - eye.frustum_bottom)
        across = 0.5 * self.width / eye.frustum_width if eye.frustum_width else down
        focal = np.zeros((3, 4))
        if eye.orthographic:
            focal[0, 0], focal[1, 1], focal[2, 3] = across, -down, 1.0
        else:
            focal[:, :3] = np.diag([-across * eye.frustum_near, down * eye.frustum_near, 1.0])
        image[0, 2] = (self.width - 1) / 2 - across * eye.frustum_center
        image[1, 2] = (self.height - 1) / 2 + down * (eye.frustum_top + eye.frustum_bottom) / 2
        return CameraMatrices(image, focal, rotation, translation)

    @property
    def matrix(self) -> np.ndarray:
        """The 3x4 projection: `matrix @ (x, y, z, 1)` is proportional to (column, row, 1)."""
        return np.linalg.multi_dot(self.matrices())

    def select(self, cursor_position: tuple[float, float]) -> Selected:
        """What is at (x, y), where (0, 0) is the picture's bottom left and (1, 1) its top right."""
        point, ids = np.zeros(3), np.full((3, 1), -1, np.int32)
        with Borrowed(self._physics) as borrowed:
            self._update(borrowed, None)
            view = (self._option, self.width / self.height, *cursor_position, self._scene)
            body = mujoco.mjv_select(self._model, borrowed.workspace.poser.data, *view, point, *ids)
        body, geom, flex, skin = (None if i < 0 else int(i) for i in (body, *ids.flat))
        return Selected(body, geom, flex, skin, None if body is None else point)

    def _update(self, borrowed: Borrowed, scene_option: mujoco.MjvOption | None) -> None:
        model = borrowed.workspace.model
        if model is not self._model:  # The physics has been reloaded.
            self._viewpoint.fixedcamid = camera_index(model, self._camera_id)
            self._model = model
            self._replace_scene(self._max_geom)
        option = self._option if scene_option is None else check_option(scene_option)
        data = borrowed.posed(option)
        while not self._scene.fill(model, data, option, self._viewpoint):
            if (limit := self._max_geom) is not None:
                raise ValueError(f"the scene has more than max_geom={limit} geoms; raise it")
            self._replace_scene(4 * self._scene.maxgeom)

    def _replace_scene(self, max_geom: int | None) -> None:
        flags = self._scene.flags.copy()
        self._scene = Scene(self._model, max_geom)
        self._scene.flags[:] = flags


class MovableCamera(Camera):
    """A free camera that orbits a point."""

    def __init__(
        self,
        physics: Drawable,
        height: int = 240,
        width: int = 320,
        max_geom: int | None = None,
        scene_callback: SceneCallback | None = None,
        renderer: str | None = None,
    ) -> None:
        super().__init__(physics, height, width, -1, max_geom, scene_callback, renderer)

    def get_pose(self) -> Pose:
        """The point that it looks at, and from where."""
        view = self._viewpoint
        return Pose(view.lookat.copy(), view.distance, view.azimuth, view.elevation)

    def set_pose(
        self, lookat: ArrayLike, distance: float, azimuth: float, elevation: float
    ) -> None:
        """Looks at `lookat` from `distance` metres away. The angles are in degrees."""
        point = np.asarray(lookat, float)
        if point.shape != (3,) or not np.isfinite([*point, distance, azimuth, elevation]).all():
            raise ValueError(
                f"the pose is {Pose(point, distance, azimuth, elevation)}; "
                "give a point of three numbers, and finite values throughout"
            )
        view = self._viewpoint
        view.lookat, view.distance = point, distance
        view.azimuth, view.elevation = azimuth, elevation
