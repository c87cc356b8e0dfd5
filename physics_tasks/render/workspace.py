"""Everything that one thread needs to draw one model."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import mujoco

from physics_tasks.caching import cached_property
from physics_tasks.render.assets import Assets
from physics_tasks.render.opengl.renderer import OpenGLRenderer
from physics_tasks.render.posing import Poser
from physics_tasks.render.request import Images, Request
from physics_tasks.render.scene import Scene, aim, overriding_flags
from physics_tasks.threads import share_out

if TYPE_CHECKING:
    from physics_tasks.jit.records import Records
    from physics_tasks.render.builtin.renderer import BuiltinRenderer


class Workspace:
    """Scratch data, a scene and the two renderers for `model`. One thread uses it at a time."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self.model = model
        self.scene, self.viewpoint = Scene(model), mujoco.MjvCamera()
        self.assets = Assets(model)  # where the built-in renderer reads them
        self._builtins: list[BuiltinRenderer] = []
        self._opengl: OpenGLRenderer | None = None

    @cached_property
    def poser(self) -> Poser:
        return Poser(self.model)

    def describe(self, data: mujoco.MjData, option: mujoco.MjvOption, camera: int) -> Scene:
        """The workspace's own scene, with the poses that `data` holds. It grows as it has to."""
        aim(self.viewpoint, self.model, camera)
        while not self.scene.fill(self.model, data, option, self.viewpoint):
            self.scene = Scene(self.model, 4 * self.scene.maxgeom)
        return self.scene

    def draw(self, scene: Scene, request: Request, images: Images) -> bool:
        """Returns whether the built-in renderer drew."""
        reason = None
        if request.renderer == "builtin":
            reason = self.try_builtin(scene, request, images)
            if reason is None:
                return True
        for name, array in self.assets.borrowed.items():
            getattr(self.model, name)[...] = array
        try:
            self._opengl = self._opengl or OpenGLRenderer(self.model)
            with overriding_flags(scene, request.flags):
                self._opengl.draw(scene, request, images)
        except RuntimeError as error:
            if reason is None:
                raise
            raise RuntimeError(f"{reason}, and {error}") from error
        return False

    def new_row_work(self) -> "Records":
        """An empty `layout.RowWork`."""
        from physics_tasks.render.builtin.layout import RowWork

        return self._builtins[0].program.new(RowWork)

    def draw_rows(self, work: "Records", request: Request, start: int, stop: int) -> int:
        """Draws those places as it drew its last frame. Returns the first that is left."""
        work.set(place_reached=start, stop=stop)
        with overriding_flags(self.scene, request.flags):
            self._builtins[0].program.run("rows", work)
        return int(work.array["place_reached"][0])

    def try_builtin(
        self, scene: Scene, request: Request, images: Images, threads: int = 1
    ) -> str | None:
        """Draws with the built-in renderer, or says why OpenGL must, if the request allows it."""
        if request.flags:  # Entering the block would slow the smallest pictures.
            with overriding_flags(scene, request.flags):
                missing = self._draw_in_parts(scene, request, images, threads)
        else:
            missing = self._draw_in_parts(scene, request, images, threads)
        if missing is None:
            return None
        reason = f"the built-in renderer cannot draw {missing}"
        if not request.may_switch:
            raise ValueError(f'{reason}; use renderer="opengl" or PHYSICS_TASKS_RENDERER=opengl')
        return reason

    def _draw_in_parts(
        self, scene: Scene, request: Request, images: Images, parts: int
    ) -> str | None:
        """Each part has a renderer of its own, so that the threads write to nothing in common."""
        while len(self._builtins) < parts:
            from physics_tasks.render.builtin.renderer import BuiltinRenderer  # It loads LLVM.

            self._builtins.append(BuiltinRenderer(self.model, self.assets))
        if parts == 1:
            return self._builtins[0].draw(scene, request, images, (0, 1))
        missing = []

        def draw(numbers: Iterator[int]) -> None:
            for n in numbers:
                missing.append(self._builtins[n].draw(scene, request, images, (n, parts)))

        share_out([draw] * parts, range(parts))
        return missing[0]
