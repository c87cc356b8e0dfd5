"""States of a model, and how far the compiled back end is from MuJoCo after one call from them.

    agreement.report(generated.model(seed=3, without=["tendons"]))

States are integration states, one a row. An error is one number for each state: the largest
difference within a field, relative to 1 + the largest magnitude that MuJoCo has there.
"""

import contextlib
import copy
from typing import NamedTuple

import mujoco
import numpy as np

from physics_tasks import backends
from physics_tasks.backends.data_fields import integration_state
from physics_tasks.backends.flags import INTEGRATION

STATE = ("qvel", "qpos", "act", "time")
FIELDS = (
    *("xpos", "xquat", "xmat", "xipos", "ximat", "xiquat", "xanchor", "xaxis"),
    *("geom_xpos", "geom_xmat", "geom_xquat", "site_xpos", "site_xmat", "site_xquat"),
    *("subtree_com", "cvel", "cinert", "cdof", "ten_length", "ten_velocity"),
    *("actuator_length", "actuator_velocity", "actuator_force", "act_dot"),
    *("qfrc_bias", "qfrc_passive", "qfrc_actuator", "qfrc_smooth", "qfrc_constraint"),
    *("qacc", "qacc_smooth", "sensordata", "cacc", "cfrc_int", "cfrc_ext"),
    *("subtree_linvel", "subtree_angmom", "energy", "ncon"),
)
RARE_FIELDS = ("cam_xpos", "M")
CALLS = {
    "step": lambda backend: backend.step(1, refresh=True),
    "lagging step": lambda backend: backend.step(1, refresh=False),
    "forward": lambda backend: backend.forward(),
}
MEDIAN, TAIL = 1e-9, 1e-5  # The bounds on half of the states, and on 99.9% of them.

_NUDGES = 200
_UNSTABLE_SPEED = 200
_JOINT = mujoco.mjtJoint


def converged(model):
    """A copy whose constraints MuJoCo solves as exactly as it can."""
    model = copy.copy(model)
    model.opt.solver = mujoco.mjtSolver.mjSOL_NEWTON
    model.opt.iterations, model.opt.ls_iterations = 200, 100
    model.opt.tolerance = 1e-14
    return model


def batch(model, rows, name="compiled", threads=1, per_row=(), lagging=False):
    """A batch of a copy of the model, in which a divergence only marks its row."""
    single = backends.wrap(mujoco.MjData(copy.copy(model)))
    backend = backends.batched(single, rows, threads, per_row, lagging, name)
    backend.raises = False
    return backend


# States.


def _control_range(model):
    limited = model.actuator_ctrllimited.astype(bool)[:, None]
    return np.where(limited, model.actuator_ctrlrange, (-1, 1)).T


def controls(model, kind, random, rows):
    """Uniform over the range for "random" play, and at one of its ends for "saturated" play."""
    low, high = _control_range(model)
    fraction = random.uniform(size=(rows, len(low)))
    return low + (high - low) * {"random": fraction, "saturated": fraction.round()}[kind]


def _turn(quat, random, angle):
    axis = random.normal(size=3)
    mujoco.mju_quatIntegrate(quat, axis / np.linalg.norm(axis), angle)


def _scatter_joint(joint, qpos, random):
    kind, limited, (low, high) = joint.type[0], joint.limited[0], joint.range
    if kind == _JOINT.mjJNT_FREE:
        qpos[:2] += random.uniform(-0.15, 0.15, 2)
        qpos[2] *= random.uniform(0.3, 1.4)
        _turn(qpos[3:7], random, random.uniform(0, 2 * np.pi))
    elif kind == _JOINT.mjJNT_BALL:
        qpos[:4] = 1, 0, 0, 0
        _turn(qpos[:4], random, random.uniform(0, 1.25 * high if limited else 2 * np.pi))
    elif limited:
        qpos[0] = low + (high - low) * random.uniform(-0.1, 1.1)
    else:
        qpos[0] += random.uniform(-1, 1) * (0.2 if kind == _JOINT.mjJNT_SLIDE else np.pi)


def _scatter(model, data, random):
    for index in range(model.njnt):
        _scatter_joint(model.joint(index), data.qpos[model.jnt_qposadr[index] :], random)
    data.time = random.uniform(0, 3)
    data.qvel = random.normal(size=model.nv) * random.choice([0.01, 0.5, 2])
    data.qacc_warmstart = random.normal(size=model.nv) * random.choice([0, 10])
    data.act = random.uniform(-1, 1, model.na)
    low, high = _control_range(model)
    data.ctrl = low + (high - low) * random.uniform(-0.2, 1.2, len(low))
    # Forces in proportion to the inertias, so that the lightest parts do not fly off.
    data.qfrc_applied = random.normal(size=model.nv) * model.dof_M0 * random.choice([0, 10])
    inertias = np.c_[model.body_mass, model.body_inertia.min(axis=1)].repeat(3, axis=1)
    pushed = random.uniform(size=(model.nbody, 1)) < random.choice([0, 0.5])
    data.xfrc_applied = random.normal(size=inertias.shape) * inertias * pushed * 10
    data.mocap_pos += random.uniform(-0.1, 0.1, data.mocap_pos.shape)
    for quat in data.mocap_quat:
        _turn(quat, random, random.uniform(0, np.pi))
    data.eq_active = data.eq_active ^ (random.uniform(size=model.neq) < 0.3)


def first_state(model):
    """That of the first keyframe, or the model's defaults."""
    data = mujoco.MjData(model)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, 0)
    return integration_state(data)


def scattered(model, count, seed=0, starts=None):
    """Poses in and beyond the limits, with every input at random, about each of `starts`."""
    random, data = np.random.default_rng(seed), mujoco.MjData(model)
    starts = first_state(model) if starts is None else starts
    states = np.broadcast_to(starts, (count, starts.shape[-1])).copy()
    for state in states:
        mujoco.mj_setState(model, data, state, INTEGRATION)
        _scatter(model, data, random)
        mujoco.mj_getState(model, data, state, INTEGRATION)
    return states


def play(backend, kind, count, seed=0, interval=10):
    """Plays on from a batch's states, and gives `count` of each row's: (count, rows, size).

    The controls change `interval` physics steps before each state is taken. A row that becomes
    unstable starts again.
    """
    random, starts, states = np.random.default_rng(seed), backend.read_state(), []
    for _ in range(count):
        backend.field("ctrl")[...] = controls(backend.model, kind, random, *backend.batch_shape)
        backend.step(interval, refresh=False)
        unstable = abs(backend.field("qvel")).max(axis=1, keepdims=True) > _UNSTABLE_SPEED
        backend.write_state(np.where(unstable, starts, backend.read_state()))
        states.append(backend.read_state())
    return np.array(states)


def played(model, kind, count, seed=0):
    """States of "random" or "saturated" play on MuJoCo, from the first state."""
    rows = -(-count // 16)
    backend = batch(model, rows, "mujoco")
    backend.write_state(first_state(model))
    backend.field("qvel")[...] = np.random.default_rng(seed).normal(0, 0.1, (rows, model.nv))
    return np.concatenate(play(backend, kind, 16, seed, interval=15))[:count]


def mixed(model, count, seed=0):
    """Scattered states in the first half, then a quarter each of random and saturated play."""
    plays = [played(model, kind, count // 4, seed) for kind in ("random", "saturated")]
    return np.concatenate([scattered(model, count - 2 * (count // 4), seed), *plays])


# Errors.


def relative_error(actual, expected):
    """One number for each row. It is infinite where either has a NaN."""
    assert actual.shape == expected.shape
    actual, expected = (np.reshape(x, (len(x), -1)).astype(float) for x in (actual, expected))
    error = abs(actual - expected).max(axis=1) / (1 + abs(expected).max(axis=1))
    return np.where(np.isnan(error), np.inf, error)


def _relative_errors(actual, expected):
    return {name: relative_error(actual[name], values) for name, values in expected.items()}


def _sensor_columns(model):
    kinds = np.repeat(model.sensor_type, model.sensor_dim)
    word = lambda kind: mujoco.mjtSensor(kind).name.removeprefix("mjSENS_").lower()  # noqa: E731
    return {f"sensor {word(kind)}": kinds == kind for kind in np.unique(kinds).tolist()}


@contextlib.contextmanager
def _tilted(reference, rows, random):
    """Turns some rows' bodies by a rounding error, which `qpos` cannot do to a planar model."""
    models, rows = reference.rows, np.flatnonzero(rows)
    models.make_room("body_quat")
    kept = models.values["body_quat"].copy()
    for row in rows:
        models.store(row, "body_quat", kept[row] + random.normal(0, 1e-16, kept[row].shape))
    yield
    for row in rows:
        models.store(row, "body_quat", kept[row])


class Comparison(NamedTuple):
    """The errors of some states, by field and by kind of sensor.

    Attributes:
        errors: As they were measured.
        noise: MuJoCo's against itself, when the last bits of `qpos` change.
        unexplained: Masks of those over `TAIL` that MuJoCo's own sensitivity does not account for.
    """

    errors: dict[str, np.ndarray]
    noise: dict[str, np.ndarray]
    unexplained: dict[str, np.ndarray]


class Pair:
    """The compiled back end and MuJoCo's, over one model.

    Attributes:
        compiled: The batch under test.
        reference: MuJoCo's batch, which solves to convergence.
    """

    def __init__(self, model, rows, fields=FIELDS, per_row=(), lagging=False):
        self.fields, self._sensors = (*STATE, *fields), _sensor_columns(model)
        self.compiled = batch(model, rows, per_row=per_row, lagging=lagging)
        self.reference = batch(converged(model), rows, "mujoco", per_row=per_row, lagging=lagging)
        # A batch keeps only the fields that were asked for before the call.
        for backend in self:
            self._read(backend)

    def __iter__(self):
        return iter((self.compiled, self.reference))

    def _read(self, backend):
        values = {name: np.array(backend.field(name)) for name in self.fields}
        if (sensordata := values.pop("sensordata", None)) is not None:
            values |= {kind: sensordata[:, columns] for kind, columns in self._sensors.items()}
        values["diverged"] = backend.diverged.copy()
        return {name: value for name, value in values.items() if value.size}

    def _after(self, backend, states, call):
        backend.diverged[:] = False
        backend.write_state(states)
        CALLS[call](backend)
        return self._read(backend)

    def errors(self, states, call="step"):
        """The errors after one of `CALLS`, by field and by kind of sensor."""
        return _relative_errors(*(self._after(backend, states, call) for backend in self))

    def compare(self, states, call="step"):
        """`errors`, and which outliers are not MuJoCo's own.

        An outlier is explained if MuJoCo moves that field at least a hundredth as far when only
        the last bits of the poses change. Its iterative convex collisions do so now and then, and
        a capsule that lies in a plane of a box's symmetry gains or loses a contact.
        """
        reference, random = self.reference, np.random.default_rng(0)
        actual, expected = (self._after(backend, states, call) for backend in self)

        def moved(rows):
            nudged = states.copy()
            qpos = nudged[:, reference.components["qpos"]]
            qpos += random.normal(0, 1e-15, qpos.shape)
            with reference.masked(rows):
                return _relative_errors(self._after(reference, nudged, call), expected)

        errors, noise = _relative_errors(actual, expected), moved(np.ones(len(states), bool))
        unexplained = {name: error > TAIL for name, error in errors.items()}
        for _ in range(_NUDGES):
            if not (rows := np.any([*unexplained.values()], axis=0)).any():
                break
            with _tilted(reference, rows, random):
                for name, change in moved(rows).items():
                    unexplained[name] &= change < errors[name] / 100
        return Comparison(errors, noise, unexplained)


def compare(model, states, call="step", fields=FIELDS):
    """`Pair.compare`, on batches that are made for these states."""
    return Pair(model, len(states), fields, lagging=call == "lagging step").compare(states, call)


def errors(model, states, call="step", fields=FIELDS):
    """`Pair.errors`, on batches that are made for these states."""
    return Pair(model, len(states), fields, lagging=call == "lagging step").errors(states, call)


def pooled(comparisons):
    """Several comparisons as one."""

    def joined(parts):
        names = dict.fromkeys(name for part in parts for name in part)
        return {name: np.hstack([part[name] for part in parts if name in part]) for name in names}

    return Comparison(*map(joined, zip(*comparisons, strict=True)))


def describe(comparison, name):
    error, unexplained = comparison.errors[name], np.flatnonzero(comparison.unexplained[name])
    median, tail = np.quantile(error, (0.5, 0.999), method="lower")
    return (
        f"{name:22} median {median:7.1e}  99.9% {tail:7.1e}  max {error.max():7.1e} in state "
        f"{error.argmax()}; {np.count_nonzero(error > TAIL)} of {len(error)} over {TAIL:g}, "
        f"{len(unexplained)} unexplained {unexplained[:4].tolist()}"
    )


def assert_agrees(comparison):
    """In each field, at most one state in 1,000 is an unexplained outlier.

    Its median is within `MEDIAN`, or near MuJoCo's own noise where that is larger.
    """
    lines = [
        describe(comparison, name)
        for name, error in comparison.errors.items()
        if np.median(error) > max(MEDIAN, 10 * np.median(comparison.noise[name]))
        or comparison.unexplained[name].mean() > 0.001
    ]
    assert not lines, "\n".join(["these disagree with MuJoCo:", *lines])


def assert_outliers_are_rare(comparison):
    """`qvel` is within `MEDIAN` and `TAIL`, with no allowance for MuJoCo's own noise."""
    error = comparison.errors["qvel"]
    assert np.median(error) <= MEDIAN, describe(comparison, "qvel")
    assert (error > TAIL).mean() <= 0.001, describe(comparison, "qvel")


def report(model, states=256, calls=tuple(CALLS), fields=FIELDS, above=1e-8, seed=0):
    """Prints the fields whose largest error is `above` a bound. Returns the comparisons by call.

    `states` is an array of them, or a count of `mixed` ones.
    """
    states = mixed(model, states, seed) if isinstance(states, int) else states
    results = {call: compare(model, states, call, fields) for call in calls}
    for call, result in results.items():
        names = [name for name, error in result.errors.items() if error.max() > above]
        lines = [describe(result, name) for name in names]
        print(f"{call}: {len(lines)} of {len(result.errors)} disagree", *lines, sep="\n  ")
    return results
