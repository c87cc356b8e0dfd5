"""`Physics`: a MuJoCo model and its state, for one simulation or a batch."""

import contextlib
import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, Self

import mujoco
import numpy as np
import numpy.typing as npt
from dm_env import specs

from physics_tasks import backends
from physics_tasks.arrays import Array
from physics_tasks.backends import Backend, BatchBackend, SingleBackend
from physics_tasks.errors import PhysicsError
from physics_tasks.log import logger
from physics_tasks.models import binary, files, pymjcf
from physics_tasks.models.edits import conventions
from physics_tasks.models.edits.baseline import Baseline
from physics_tasks.objects import Handle
from physics_tasks.physics import action_specs, handles
from physics_tasks.physics.batch_model import BatchModel
from physics_tasks.physics.data import Data, SingleData
from physics_tasks.physics.model import Model
from physics_tasks.physics.named import Named
from physics_tasks.tree import Tree, scattered

if TYPE_CHECKING:
    from physics_tasks.render import TextOverlay

_STATE = mujoco.mjtState
_DEFAULT_STATE = (
    int(_STATE.mjSTATE_QPOS)
    | int(_STATE.mjSTATE_QVEL)
    | int(_STATE.mjSTATE_ACT)
    | int(_STATE.mjSTATE_PLUGIN)
)
_FREED = ("backend", "model", "data", "named")
_VIEWS = (*_FREED, "baseline", "batch_shape")


class _Freed:
    def __getattr__(self, name: str) -> NoReturn:
        raise RuntimeError("this physics was freed, or its environment closed: make a new one")


class Physics(Handle):
    """A MuJoCo simulation with dm_control's methods. Subclass it to add a domain's quantities.

    An edit to the model takes effect at the next call that computes anything, as if the model's
    file had that value. If it cannot, that call undoes it and raises `ValueError`.

    Attributes:
        model: The fields of `MjModel`.
        data: The fields of `MjData`, with `batch_shape` in front.
        named: Both of them, indexed by name: `named.data.xpos["torso", "z"]`.
        batch_shape: `()` for one simulation, `(N,)` for a batch.
        baseline: The model's fields as they were loaded.
        backend: What simulates it. Its `name` is "mujoco" or "compiled".
        legacy_step: Whether a step ends by bringing positions, velocities and their sensors up to
            date. Without it they lag by one substep, as after `mj_step`.
    """

    backend: Backend
    model: Model
    data: Data
    named: Named
    baseline: Baseline
    batch_shape: tuple[int, ...]
    legacy_step = True

    def __init__(self, data: backends.Engine | Backend) -> None:
        """Wraps `data` itself, where the `from_...` constructors make their own."""
        self._load(data)

    def _load(self, data: backends.Engine | Backend) -> None:
        if isinstance(data, Backend):  # It is left as it is.
            self._attach(data)
        else:
            name = getattr(vars(self).get("backend"), "name", backends.DEFAULT)
            self._attach(backends.wrap(data))
            self._start()
            if name != backends.DEFAULT:  # A model that is loaded again stays on its back end.
                self.use_backend(name)

    def _start(self) -> None:
        try:
            self.after_reset()
        except PhysicsError as error:  # A task may yet move it to a valid state.
            logger.warning("%s", error)

    def _attach(self, backend: Backend) -> None:
        self.backend, compiled = backend, backend.model
        self.baseline, self.batch_shape = backend.baseline, backend.batch_shape
        if isinstance(backend, BatchBackend):
            self.model = BatchModel(compiled, backend.row_fields)
            self.data = Data(backend, self.model, mujoco.MjData(compiled))
            self.named = Named(compiled, self.model, self.data)
            backend.caches += vars(self.model), vars(self.named.model)
        else:
            self.data = SingleData(self.single("Physics"))
            self.model = self.data.model
            self.named = Named(compiled, self.model, self.data)

    def use_backend(self, name: str) -> None:
        """Has "mujoco" or "compiled" take one simulation's steps from now on.

        Raises:
            ValueError: If the compiled back end cannot run the model.
        """
        old = self.single("use_backend")
        if (backend := backends.single(old, name)) is not old:
            assert isinstance(self.data, SingleData)
            self.backend = backend
            self.data.move_to(backend)

    # Loading.

    @classmethod
    def from_xml_path(
        cls, file_path: files.FilePath, template_args: Mapping[str, object] | None = None
    ) -> Self:
        """Loads an MJCF or URDF file, or runs a `.mako` template with these arguments."""
        return cls(mujoco.MjData(files.compile_file(file_path, template_args)))

    @classmethod
    def from_xml_string(cls, xml_string: str | bytes, assets: files.Assets | None = None) -> Self:
        """Loads MJCF or URDF text. `assets` maps the file names in it to their contents."""
        return cls(mujoco.MjData(files.compile_string(xml_string, assets)))

    @classmethod
    def from_spec(cls, spec: mujoco.MjSpec | pymjcf.Model) -> Self:
        """Compiles an `MjSpec`, or a model or an entity of dm_control's PyMJCF."""
        source = spec if isinstance(spec, mujoco.MjSpec) else files.load_spec(spec)
        return cls(mujoco.MjData(conventions.compile_spec(source)))

    from_mjcf_model = from_spec

    @classmethod
    def from_model(cls, model: mujoco.MjModel | Model) -> Self:
        """Simulates a copy of `model`, so that one environment's edits never reach another."""
        if files.is_in_memory(model):
            return cls.from_spec(model)
        source = model if isinstance(model, Model) else Model(getattr(model, "ptr", model))
        physics = cls(mujoco.MjData(source.copy().ptr))
        if physics.single("from_model").upkeep.mend():  # The model was edited after it compiled.
            physics._start()
        return physics

    @classmethod
    def from_byte_string(cls, byte_string: bytes) -> Self:
        """Loads a model in MuJoCo's binary form."""
        return cls(mujoco.MjData(binary.from_bytes(byte_string)))

    @classmethod
    def from_binary_path(cls, file_path: files.FilePath) -> Self:
        """Loads an MJB file."""
        return cls.from_byte_string(Path(file_path).read_bytes())

    def reload_from_xml_string(
        self, xml_string: str | bytes, assets: files.Assets | None = None
    ) -> None:
        """Replaces the model and its data with those of some text, as in `from_xml_string`."""
        self._load(mujoco.MjData(files.compile_string(xml_string, assets)))

    def reload_from_xml_path(self, file_path: files.FilePath) -> None:
        """Replaces the model and its data with those of a file."""
        self._load(mujoco.MjData(files.compile_file(file_path)))

    # Simulating.

    def set_control(self, control: Array) -> None:
        """Sets `data.ctrl`."""
        self.data.ctrl[...] = control

    def step(self, nstep: int = 1) -> None:
        """Takes `nstep` physics steps from the state and model as they are now.

        Raises:
            PhysicsError: If the simulation diverges.
        """
        self.backend.step(nstep, self.legacy_step)

    def finish_step(self) -> None:
        """Takes one step from the derived values as they stand, stale or not: `mj_step2`."""
        self.single("finish_step").finish_step()

    def forward(self) -> None:
        """Computes everything that follows from the state, accelerations included."""
        self.backend.forward()

    def reset(self, keyframe_id: int | str | None = None) -> None:
        """Returns to the model's initial state, or to the keyframe of this number or name."""
        if isinstance(keyframe_id, str):
            keyframe_id = self.model.name2id(keyframe_id, "key")
        if keyframe_id is not None and not 0 <= keyframe_id < self.model.nkey:
            raise ValueError(f"there is no keyframe {keyframe_id}: the model has {self.model.nkey}")
        self.backend.clear(-1 if keyframe_id is None else keyframe_id)
        self.backend.forward_unactuated()

    def after_reset(self) -> None:
        """As `forward`, with the actuators off, since nothing has set their controls yet."""
        self.backend.forward_unactuated()

    @contextlib.contextmanager
    def reset_context(self) -> Iterator[Self]:
        """Resets, lets the block set up a state, and computes what follows from it."""
        try:  # noqa: SIM105 - `suppress` is slow.
            self.reset()
        except PhysicsError:  # The block may be what mends it.
            pass
        self.backend.starting = True
        try:
            yield self
        finally:
            self.backend.starting = False
        self.backend.check_assets()
        self.after_reset()

    def unfollowed_edits(self) -> contextlib.AbstractContextManager[None]:
        """Within the block, edits to one simulation's model are as in bare MuJoCo.

        None is refused, and nothing that follows from them is brought up to date. It saves time
        where nothing does follow, as when a task moves a target that touches nothing.
        """
        return self.backend.unfollowed_edits()

    def count_contacts(self) -> int:
        """Finds the contacts of the current pose, in a fraction of `forward`'s time."""
        return self.single("count_contacts").collide()

    def suppress_physics_errors(self) -> contextlib.AbstractContextManager[None]:
        """Logs a divergence within the block, and does not raise."""
        return self.backend.logging_divergence()

    @contextlib.contextmanager
    def check_invalid_state(self) -> Iterator[None]:
        """Raises `PhysicsError` if MuJoCo's own functions diverge within the block."""
        backend = self.single("check_invalid_state")
        warnings = backend.raw.warning.number
        warnings.fill(0)
        yield
        if warnings.any():
            backend.report_warnings()

    # The state.

    def get_state(self, sig: int | None = None) -> np.ndarray:
        """A copy of `qpos`, `qvel`, `act` and plugin state, or of the parts in an `mjtState`."""
        columns = self.backend.columns(_DEFAULT_STATE if sig is None else int(sig))
        return self.backend.read_state()[..., columns]

    def set_state(self, physics_state: Array, sig: int | None = None) -> None:
        """Sets what `get_state` gave, and updates what follows from positions and velocities."""
        columns = self.backend.columns(_DEFAULT_STATE if sig is None else int(sig))
        shapes = {columns.shape, self.batch_shape + columns.shape}
        if np.shape(physics_state) not in shapes:
            expected = " or ".join(map(str, sorted(shapes)))
            raise ValueError(f"the state has shape {np.shape(physics_state)}, not {expected}")
        state = self.backend.read_state()
        state[..., columns] = physics_state
        self.backend.write_state(state)
        self.backend.refresh()

    def state(self) -> np.ndarray:
        """The same as `get_state()`."""
        data = self.data
        return np.concatenate([data.qpos, data.qvel, data.act, data.plugin_state], axis=-1)

    def position(self) -> np.ndarray:
        """A copy of `qpos`."""
        return self.data.qpos.copy()

    def velocity(self) -> np.ndarray:
        """A copy of `qvel`."""
        return self.data.qvel.copy()

    def control(self) -> np.ndarray:
        """A copy of `ctrl`."""
        return self.data.ctrl.copy()

    def activation(self) -> np.ndarray:
        """A copy of `act`."""
        return self.data.act.copy()

    def time(self) -> Array:
        """The time since the reset, in seconds."""
        return copy.copy(self.data.time)

    def timestep(self) -> Array:
        """The length of a physics step, in seconds."""
        return self.model.opt.timestep

    def action_spec(self) -> specs.BoundedArray:
        """The bounds and names of the controls."""
        return action_specs.action_spec(self)

    def render(
        self,
        height: int = 240,
        width: int = 320,
        camera_id: int | str = -1,
        overlays: Sequence["TextOverlay"] = (),
        depth: bool = False,
        segmentation: bool = False,
        scene_option: mujoco.MjvOption | None = None,
        render_flag_overrides: Mapping[str | mujoco.mjtRndFlag, bool] | None = None,
        scene_callback: Callable[[Self, mujoco.MjvScene], None] | None = None,
        renderer: str | None = None,
        rows: npt.ArrayLike | slice | None = None,
        outputs: Sequence[str] | None = None,
    ) -> Tree:
        """A picture, or one for each row of a batch. The arguments are those of `render.render`.

        `rows` chooses some of a batch's: a slice, indices or a mask. While a task's hooks work on
        only some rows, the pictures of the others are left blank.
        """
        from physics_tasks import render  # Slow to import, and many programs never draw.

        backend, view = self.backend, (height, width, camera_id)
        backend.follow_edits()
        if not isinstance(backend, BatchBackend):
            if rows is not None:
                raise ValueError("rows is for a batch, and this physics is one simulation")
            return render.render(
                self,
                *view,
                overlays,
                depth,
                segmentation,
                scene_option,
                render_flag_overrides,
                scene_callback,
                renderer,
                outputs,
            )
        if overlays or scene_callback:
            raise ValueError("overlays and scene_callback are for one simulation, not a batch")
        # A mask of no rows is for hooks that look at them all, and must have no effect.
        active = backend.active
        needed = active if rows is None and active is not None and active.any() else None
        pictures = render.render_rows(
            backend.model,
            backend.read_state(),
            backend.row_fields.values,
            *view,
            num_threads=backend.num_threads,
            depth=depth,
            segmentation=segmentation,
            scene_option=scene_option,
            render_flag_overrides=render_flag_overrides,
            renderer=renderer,
            outputs=outputs,
            rows=rows if needed is None else needed,
            poses=backend.poses,
        )
        return pictures if needed is None else scattered(pictures, needed)

    # Batches and copies.

    def batched(
        self,
        num_envs: int,
        num_threads: int = 0,
        per_row: Iterable[str] = (),
        *,
        backend: str = backends.DEFAULT,
    ) -> Self:
        """This physics `num_envs` times over, with the model fields in `per_row` not shared.

        `backend` is as in `pt.batch`.
        """
        source, lagging = self.single("batched"), not self.legacy_step
        return self._over(
            backends.batched(source, num_envs, num_threads, per_row, lagging, backend)
        )

    def expand(self, field: str) -> np.ndarray:
        """Gives each row of a batch its own value of a model field, and returns them all."""
        if not isinstance(self.backend, BatchBackend):
            raise TypeError("expand() is for a batch: one simulation's model is its own already")
        return self.backend.expand(field)

    def copy(self, share_model: bool = False) -> Self:
        """An independent copy of the data and, unless `share_model`, of the model."""
        backend = self.single("copy")
        backend.follow_edits()
        backend.solve_contacts()
        raw = copy.copy(backend.raw) if share_model else copy.deepcopy(backend.raw)
        other = self._over(SingleBackend(raw, self.baseline))
        other.use_backend(backend.name)
        return other

    def on_model(self, model: mujoco.MjModel) -> Self:
        """A physics of this class with fresh data, on a variant of its model."""
        other = self._over(SingleBackend(mujoco.MjData(model), self.baseline.detached()))
        other.use_backend(self.backend.name)
        return other

    def own_attributes(self) -> dict[str, object]:
        """What a subclass or a program keeps on this physics."""
        return {name: value for name, value in vars(self).items() if name not in _VIEWS}

    def free(self) -> None:
        """Lets go of the model, the data and a batch's threads. Later use raises."""
        vars(self).update(dict.fromkeys(_FREED, _Freed()))

    def _over(self, backend: Backend) -> Self:
        other = object.__new__(type(self))
        other._attach(backend)
        own = self.own_attributes()
        if not other.batch_shape:
            own = handles.attached(other, handles.detached(self, own))
        vars(other).update(own)
        return other

    def single(self, what: str) -> SingleBackend:
        """The one simulation behind this physics. A batch raises, saying that `what` needs one."""
        if self.backend.batch_shape:
            raise TypeError(f"{what} is for one simulation, and this physics is a batch")
        assert isinstance(self.backend, SingleBackend)
        return self.backend

    def __getstate__(self) -> dict[str, object]:
        backend = self.single("pickling or copying")
        return {"backend": backend, "own": handles.detached(self, self.own_attributes())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._attach(state["backend"])
        vars(self).update(handles.attached(self, state["own"]))

    def __copy__(self) -> Self:
        return self.copy(share_model=True)
