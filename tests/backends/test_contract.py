"""What `backends/base.py` promises, of every back end, against plain MuJoCo."""

import copy
import math

import mujoco
import numpy as np
import pytest
from mujoco import batch

import physics_tasks as pt
from physics_tasks import backends
from physics_tasks.backends.flags import INTEGRATION
from physics_tasks.backends.single import BorrowedBackend
from physics_tasks.errors import ImpossibleEditError
from physics_tasks.models import fields
from physics_tasks.table import Repeated

XML = """
<mujoco>
  <worldbody>
    <geom type="plane" size="1 1 0.1"/>
    <body name="ball" pos="0 0 0.099">
      <freejoint/>
      <geom size="0.1"/>
      <body pos="0 0 0.2">
        <joint name="arm" axis="0 1 0" damping="0.1"/>
        <geom type="capsule" fromto="0 0 0 0.2 0 0" size="0.02"/>
        <site name="tip" pos="0.2 0 0"/>
      </body>
    </body>
  </worldbody>
  <actuator><general joint="arm" dyntype="filter" dynprm="0.05"/></actuator>
  <sensor><accelerometer site="tip"/><jointpos joint="arm"/></sensor>
  <keyframe><key qpos="0 0 0.5 1 0 0 0 1"/></keyframe>
</mujoco>"""
ROWS = 3
FIELDS = ("time", "qpos", "qvel", "act", "xpos", "cvel", "sensordata", "qacc", "actuator_force")


def one():
    return backends.wrap(mujoco.MjData(mujoco.MjModel.from_xml_string(XML)))


# A new back end adds a line here.
BACKENDS = {
    "one MjData": one,
    "one, compiled": lambda: backends.single(one(), "compiled"),
    "mujoco.batch": lambda: backends.batched(one(), ROWS, 2, ["body_mass"], lagging=False),
    "compiled": lambda: backends.batched(one(), ROWS, 2, ["body_mass"], False, "compiled"),
}
each = pytest.mark.parametrize("make", BACKENDS.values(), ids=BACKENDS)
WITH_ROWS = {name: make for name, make in BACKENDS.items() if make().batch_shape}
each_with_rows = pytest.mark.parametrize("make", WITH_ROWS.values(), ids=WITH_ROWS)


def rows_of(backend, array):
    array = np.asarray(array)
    return array.reshape(math.prod(backend.batch_shape), *array.shape[len(backend.batch_shape) :])


def stirred(make):
    """A back end whose rows have states and controls of their own."""
    backend, random = make(), np.random.default_rng(0)
    for name in ("qvel", "ctrl"):
        backend.field(name)[...] = random.uniform(-1, 1, backend.field(name).shape)
    backend.forward()
    return backend


def references(backend):
    """Plain data in each row's state."""
    datas = []
    for state in rows_of(backend, backend.read_state()):
        datas.append(data := mujoco.MjData(copy.copy(backend.model)))
        mujoco.mj_setState(data.model, data, state, INTEGRATION)
    return datas


def assert_equal(actual, expected, *sources, name=""):
    """To the bit, unless some of the numbers come from compiled code."""
    tolerance = 1e-9 if any(source.name == "compiled" for source in sources) else 0
    np.testing.assert_allclose(actual, expected, tolerance, tolerance, False, name)


def assert_matches(backend, datas, names=FIELDS):
    for name in names:
        expected = [getattr(data, name) for data in datas]
        assert_equal(rows_of(backend, backend.field(name)), expected, backend, name=name)


def step(datas, count):
    for data in datas:
        mujoco.mj_step(data.model, data, count)
        mujoco.mj_step1(data.model, data)


def test_every_back_end_is_listed():
    def concrete(kind):
        for child in kind.__subclasses__():
            yield from concrete(child)
            yield from () if child.__abstractmethods__ else [child]

    engines = set(concrete(backends.Backend)) - {BorrowedBackend}  # That only has another's data.
    assert engines == {type(make()) for make in BACKENDS.values()}


def test_the_fields_that_rows_can_have_are_those_of_mujocos_batch():
    assert {name for name in fields.small() if not fields.is_asset(name)} == {
        *batch.MODEL_FIELDS,
        *fields.settings(),
    }


@each
def test_steps_are_mujocos(make):
    backend = stirred(make)
    datas, kept = references(backend), backend.field("xpos")
    backend.step(7, refresh=True)
    step(datas, 7)
    assert_matches(backend, datas)
    assert backend.stays_live("xpos")
    np.testing.assert_array_equal(kept, backend.field("xpos"))


@each
def test_forward_computes_fields_that_mujoco_leaves_out_too(make):
    backend = stirred(make)
    backend.step(3, refresh=True)
    backend.forward()
    for data in (datas := references(backend)):
        mujoco.mj_forward(data.model, data)
        mujoco.mj_subtreeVel(data.model, data)
    assert_matches(backend, datas, (*FIELDS, "subtree_linvel"))
    backend.forward_unactuated()
    assert not backend.field("actuator_force").any()


@each
def test_refreshing_moves_poses_and_leaves_the_forces(make):
    backend = stirred(make)
    forces, state = backend.field("qacc").copy(), backend.read_state()
    state[..., backend.components["qpos"].start + 2] = 2
    backend.write_state(state)
    backend.refresh()
    assert (backend.field("xpos")[..., 1, 2] == 2).all()
    np.testing.assert_array_equal(backend.field("qacc"), forces)


@each
def test_clearing_goes_to_a_keyframe_or_the_defaults(make):
    backend = stirred(make)
    for keyframe, qpos in ((0, backend.model.key_qpos[0]), (-1, backend.model.qpos0)):
        backend.step(1, refresh=False)
        backend.clear(keyframe)
        assert (backend.field("qpos") == qpos).all()
        assert not np.any(backend.field("time"))
        assert not backend.field("qvel").any()


@each
def test_an_edit_to_the_model_takes_effect_or_is_undone(make):
    backend = stirred(make)
    masses = pt.Physics(backend).model.body_mass
    masses[..., 2] = 3
    for data in (datas := references(backend)):
        data.model.body_mass[2] = 3
        mujoco.mj_setConst(data.model, mujoco.MjData(data.model))
    backend.step(5, refresh=True)
    step(datas, 5)
    assert_matches(backend, datas)
    masses[..., 2] = -1
    with pytest.raises(ImpossibleEditError, match="body_mass"):
        backend.follow_edits()
    assert (masses[..., 2] == 3).all()


@each
def test_a_divergence_raises_unless_it_is_only_to_be_logged(make):
    backend = stirred(make)
    backend.field("qvel")[...] = np.nan
    with pytest.raises(pt.PhysicsError, match="BADQVEL"):
        backend.step(1, refresh=True)
    backend.field("qvel")[...] = np.nan
    with backend.logging_divergence():
        backend.step(1, refresh=True)
    assert backend.raises


@each
@pytest.mark.parametrize("other", BACKENDS.values(), ids=BACKENDS)
def test_a_row_moves_between_any_two_back_ends(make, other):
    source, target = stirred(make), other()
    pt.Physics(source).model.body_mass[..., 2] = 3
    source.step(4, refresh=True)
    last = source.read_rows(source.saved_fields(lagging=False))[-1]
    target.write_rows(Repeated(last, math.prod(target.batch_shape)))
    for _ in range(2):
        for name in FIELDS:
            expected = rows_of(source, source.field(name))[-1]
            sources = [] if make is other else [source, target]
            for actual in rows_of(target, target.field(name)):
                assert_equal(actual, expected, *sources, name=name)
        for backend in (source, target):
            backend.step(4, refresh=True)


@each_with_rows
def test_a_mask_confines_calls_and_writes_to_its_rows(make):
    backend, chosen = stirred(make), np.array([True, False, True])
    datas, masses = references(backend), backend.expand("body_mass")
    mujoco.mj_forward(datas[1].model, datas[1])
    with backend.masked(chosen):
        backend.field("qvel")[1], masses[1] = 9, 9
        backend.step(2, refresh=True)
    step([datas[0], datas[2]], 2)
    assert_matches(backend, datas, ("time", "qpos", "qvel", "xpos"))
    assert (masses == backend.model.body_mass).all()


@each_with_rows
def test_a_divergence_is_confined_to_its_row(make):
    backend = stirred(make)
    datas = references(backend)
    backend.field("qvel")[1] = np.nan
    with backend.logging_divergence():
        backend.step(2, refresh=True)
    step(datas, 2)
    assert backend.diverged.tolist() == [False, True, False]
    assert_equal(backend.field("qpos")[::2], [data.qpos for data in datas[::2]], backend)


@each_with_rows
def test_a_row_is_worked_on_in_one_simulation(make):
    backend, scratch = stirred(make), one()
    backend.expand("body_mass")[1, 2] = 3
    backend.follow_edits()
    others = backend.read_state()[::2]
    backend.load_model(1, scratch)
    assert scratch.model.body_mass[2] == 3
    scratch.model.body_mass[2] = 4
    scratch.step(3, refresh=True)
    backend.store_model(1, scratch)
    backend.store_state(1, scratch)
    np.testing.assert_array_equal(backend.read_state()[::2], others)
    for _ in range(2):
        assert_equal(backend.field("qacc")[1], scratch.field("qacc"), backend)
        for either in (backend, scratch):
            either.step(3, refresh=True)


@each_with_rows
def test_what_rows_cannot_have_is_refused_by_name(make):
    with pytest.raises(AttributeError, match="efc_force"):
        make().field("efc_force")
    model = one().model
    assert backends.refusal(model) is None
    model.opt.enableflags |= mujoco.mjtEnableBit.mjENBL_SLEEP
    assert "sleep" in backends.refusal(model)
