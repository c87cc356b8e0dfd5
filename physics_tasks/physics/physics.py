"""`Physics`: a MuJoCo model and its state, for one simulation or a batch."""

import contextlib
import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import mujoco
import numpy as np
from dm_env import specs
from mujoco import batch

from physics_tasks.arrays import Array
from physics_tasks.errors import PhysicsError
from physics_tasks.log import logger
from physics_tasks.models import binary, files
from physics_tasks.models.edits import conventions
from physics_tasks.models.edits.baseline import Baseline
from physics_tasks.objects import Handle
from physics_tasks.physics import action_specs, handles
from physics_tasks.physics.batched import BatchSimulation
from physics_tasks.physics.model import Model
from physics_tasks.physics.named import Named
from physics_tasks.physics.pickling import portable
from physics_tasks.physics.simulation import Simulation
from physics_tasks.physics.single import SingleSimulation

_STATE = mujoco.mjtState
_DEFAULT_STATE = (
    int(_STATE.mjSTATE_QPOS)
    | int(_STATE.mjSTATE_QVEL)
    | int(_STATE.mjSTATE_ACT)
    | int(_STATE.mjSTATE_PLUGIN)
)
_FREED = ("simulation", "model", "data", "named")
_VIEWS = (*_FREED, "baseline", "batch_shape")


class _Freed:
    def __getattr__(self, name: str) -> Any:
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
        legacy_step: Whether a step ends by bringing positions, velocities and their sensors up to
            date. Without it they lag by one substep, as after `mj_step`.
    """

    simulation: Simulation
    model: Model
    data: Any
    named: Named
    baseline: Baseline
    batch_shape: tuple[int, ...]
    legacy_step = True

    def __init__(self, data: mujoco.MjData | batch.Batch) -> None:
        """Wraps `data` itself, where the `from_...` constructors make their own."""
        self._load(data)

    def _load(self, data: mujoco.MjData | batch.Batch) -> None:
        if not isinstance(data, mujoco.MjData | batch.Batch):
            raise TypeError(
                f"Physics wraps an MjData or a Batch, not a {type(data).__name__}: "
                "see from_xml_path, from_xml_string, from_spec and from_model"
            )
        kind = SingleSimulation if isinstance(data, mujoco.MjData) else BatchSimulation
        self._attach(kind(data, Baseline(data.model)))
        self._start()

    def _start(self) -> None:
        try:
            self.after_reset()
        except PhysicsError as error:  # A task may yet move it to a valid state.
            logger.warning("%s", error)

    def _attach(self, simulation: Simulation) -> None:
        self.simulation = simulation
        for name in _VIEWS[1:]:
            setattr(self, name, getattr(simulation, name))

    # Loading.

    @classmethod
    def from_xml_path(
        cls, file_path: files.FilePath, template_args: Mapping[str, Any] | None = None
    ) -> Self:
        """Loads an MJCF or URDF file, or runs a `.mako` template with these arguments."""
        return cls(mujoco.MjData(files.compile_file(file_path, template_args)))

    @classmethod
    def from_xml_string(cls, xml_string: str | bytes, assets: files.Assets | None = None) -> Self:
        """Loads MJCF or URDF text. `assets` maps the file names in it to their contents."""
        return cls(mujoco.MjData(files.compile_string(xml_string, assets)))

    @classmethod
    def from_spec(cls, spec: mujoco.MjSpec) -> Self:
        """Compiles an `MjSpec`."""
        return cls(mujoco.MjData(conventions.compile_spec(spec)))

    @classmethod
    def from_model(cls, model: mujoco.MjModel | Model) -> Self:
        """Simulates a copy of `model`, so that one environment's edits never reach another."""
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
        """Replaces the model and its data."""
        self._load(mujoco.MjData(files.compile_string(xml_string, assets)))

    def reload_from_xml_path(self, file_path: files.FilePath) -> None:
        """Replaces the model and its data."""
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
        self.simulation.step(nstep, self.legacy_step)

    def finish_step(self) -> None:
        """Takes one step from the derived values as they stand, stale or not: `mj_step2`."""
        self.single("finish_step").run(mujoco.mj_step2, solves=True)

    def forward(self) -> None:
        """Computes everything that follows from the state, accelerations included."""
        self.simulation.forward()

    def reset(self, keyframe_id: int | None = None) -> None:
        """Returns to the model's initial state, or to a keyframe."""
        if keyframe_id is not None and not 0 <= keyframe_id < self.model.nkey:
            raise ValueError(f"there is no keyframe {keyframe_id}: the model has {self.model.nkey}")
        self.simulation.clear(-1 if keyframe_id is None else keyframe_id)
        self.simulation.forward_unactuated()

    def after_reset(self) -> None:
        """As `forward`, with the actuators off, since nothing has set their controls yet."""
        self.simulation.forward_unactuated()

    @contextlib.contextmanager
    def reset_context(self) -> Iterator[Self]:
        """Resets, lets the block set up a state, and computes what follows from it."""
        try:  # noqa: SIM105 - `suppress` is slow.
            self.reset()
        except PhysicsError:  # The block may be what mends it.
            pass
        self.simulation.starting = True
        try:
            yield self
        finally:
            self.simulation.starting = False
        self.simulation.check_assets()
        self.after_reset()

    def unfollowed_edits(self) -> contextlib.AbstractContextManager[None]:
        """Within the block, edits to one simulation's model are as in bare MuJoCo.

        None is refused, and nothing that follows from them is brought up to date. It saves time
        where nothing does follow, as when a task moves a target that touches nothing.
        """
        simulation = self.single("unfollowed_edits")
        simulation.follow_edits()
        return simulation.upkeep

    def count_contacts(self) -> int:
        """Finds the contacts of the current pose, in a fraction of `forward`'s time."""
        return self.single("count_contacts").collide()

    @contextlib.contextmanager
    def suppress_physics_errors(self) -> Iterator[None]:
        """Logs a divergence within the block, and does not raise."""
        simulation = self.simulation
        raised, simulation.raises = simulation.raises, False
        try:
            yield
        finally:
            simulation.raises = raised

    @contextlib.contextmanager
    def check_invalid_state(self) -> Iterator[None]:
        """Raises `PhysicsError` if MuJoCo's own functions diverge within the block."""
        simulation = self.single("check_invalid_state")
        warnings = simulation.raw.warning.number
        warnings.fill(0)
        yield
        if warnings.any():
            simulation.report_warnings()

    # The state.

    def get_state(self, sig: int | None = None) -> np.ndarray:
        """A copy of `qpos`, `qvel`, `act` and plugin state, or of the parts in an `mjtState`."""
        columns = self.simulation.columns(_DEFAULT_STATE if sig is None else int(sig))
        return self.simulation.read_state()[..., columns]

    def set_state(self, physics_state: Array, sig: int | None = None) -> None:
        """Sets what `get_state` gave, and updates what follows from positions and velocities."""
        columns = self.simulation.columns(_DEFAULT_STATE if sig is None else int(sig))
        shapes = {columns.shape, self.batch_shape + columns.shape}
        if np.shape(physics_state) not in shapes:
            expected = " or ".join(map(str, sorted(shapes)))
            raise ValueError(f"the state has shape {np.shape(physics_state)}, not {expected}")
        state = self.simulation.read_state()
        state[..., columns] = physics_state
        self.simulation.write_state(state)
        self.simulation.refresh()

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
        overlays: Sequence[Any] = (),
        depth: bool = False,
        segmentation: bool = False,
        scene_option: mujoco.MjvOption | None = None,
        render_flag_overrides: Mapping[Any, bool] | None = None,
        scene_callback: Any = None,
        renderer: str | None = None,
        rows: Any = None,
    ) -> np.ndarray:
        """A picture, or one for each row of a batch. `render.render` documents the arguments.

        `rows` chooses some of a batch's: a slice, indices or a mask.
        """
        from physics_tasks import render  # Slow to import, and many programs never draw.

        self.simulation.follow_edits()
        view = (height, width, camera_id)
        options: dict[str, Any] = {
            "depth": depth,
            "segmentation": segmentation,
            "scene_option": scene_option,
            "render_flag_overrides": render_flag_overrides,
            "renderer": renderer,
        }
        if not self.simulation.batch_shape:
            if rows is not None:
                raise ValueError("rows is for a batch, and this physics is one simulation")
            return render.render(self, *view, overlays, scene_callback=scene_callback, **options)
        if overlays or scene_callback:
            raise ValueError("overlays and scene_callback are for one simulation, not a batch")
        assert isinstance(self.simulation, BatchSimulation)
        engine, edits = self.simulation.engine, self.simulation.rows.values
        return render.render_rows(
            self.model.ptr,
            engine.state,
            edits,
            *view,
            num_threads=engine.nthread,
            rows=rows,
            **options,
        )

    # Batches and copies.

    def batched(self, num_envs: int, num_threads: int = 0, per_row: Iterable[str] = ()) -> Self:
        """This physics `num_envs` times over, with the model fields in `per_row` not shared."""
        source = self.single("batched")
        source.follow_edits()
        engine = batch.Batch(copy.copy(source.compiled), num_envs, num_threads)
        engine.state[...] = source.read_state()
        simulation = BatchSimulation(engine, self.baseline, per_row)
        for name, output in simulation.outputs.items():
            output[...] = getattr(self.data, name)
        return self._over(simulation)

    def expand(self, field: str) -> np.ndarray:
        """Gives each row of a batch its own value of a model field, and returns them all."""
        if not isinstance(self.simulation, BatchSimulation):
            raise TypeError("expand() is for a batch: one simulation's model is its own already")
        return self.simulation.expand(field)

    def copy(self, share_model: bool = False) -> Self:
        """An independent copy of the data and, unless `share_model`, of the model."""
        simulation = self.single("copy")
        simulation.follow_edits()
        raw = copy.copy(simulation.raw) if share_model else copy.deepcopy(simulation.raw)
        return self._over(self._resume(raw, self.baseline))

    def on_model(self, model: mujoco.MjModel) -> Self:
        """A physics of this class with fresh data, on a variant of its model."""
        return self._over(SingleSimulation(mujoco.MjData(model), self.baseline.detached()))

    def own_attributes(self) -> dict[str, object]:
        """What a subclass or a program keeps on this physics."""
        return {name: value for name, value in vars(self).items() if name not in _VIEWS}

    def free(self) -> None:
        """Lets go of the model, the data and a batch's threads. Later use raises."""
        vars(self).update(dict.fromkeys(_FREED, _Freed()))

    def _over(self, simulation: Simulation) -> Self:
        other = object.__new__(type(self))
        other._attach(simulation)
        own = self.own_attributes()
        if not other.batch_shape:
            own = handles.attached(other, handles.detached(self, own))
        vars(other).update(own)
        return other

    def single(self, what: str) -> SingleSimulation:
        """The one simulation behind this physics. A batch raises, saying that `what` needs one."""
        if self.simulation.batch_shape:
            raise TypeError(f"{what} is for one simulation, and this physics is a batch")
        assert isinstance(self.simulation, SingleSimulation)
        return self.simulation

    @staticmethod
    def _resume(raw: mujoco.MjData, baseline: Baseline) -> SingleSimulation:
        simulation = SingleSimulation(raw, baseline)
        simulation.lagging.contacts = True
        return simulation

    def __getstate__(self) -> dict[str, Any]:
        simulation = self.single("pickling or copying")
        simulation.follow_edits()
        own = handles.detached(self, self.own_attributes())
        return {"own": own, "data": portable(simulation.raw), "baseline": self.baseline}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._attach(self._resume(state["data"], state["baseline"]))
        vars(self).update(handles.attached(self, state["own"]))

    def __copy__(self) -> Self:
        return self.copy(share_model=True)
