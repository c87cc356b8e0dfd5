"""Models in which MuJoCo does something special, and that the generated ones do not reach."""

import subprocess
import sys

import mujoco
import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks.compose import ComposedTask, terms
from tests.backends.compiled import agreement

FLOOR = '<geom type="plane" size="2 2 0.1"/>'
IMPLICIT = '<option integrator="implicitfast" timestep="0.01"/>'
ARM = """
<body pos="0 0 0.3">
  <joint name="swing" axis="0 1 0" {}/>
  <geom size="0.05" pos="0.2 0 0"/><site name="tip" pos="0.2 0 0"/>
</body>"""
CUBE = "-1 -1 -1 -1 -1 1 -1 1 -1 -1 1 1 1 -1 -1 1 -1 1 1 1 -1 1 1 1"


def free(parts, position="0 0 0.1"):
    return f'<body pos="{position}"><freejoint/>{parts}</body>'


HEIGHTS = " ".join(f"{height:.2f}" for height in np.random.default_rng(0).random(900))
ROUGH = f"""<asset>
  <hfield name="rough" nrow="30" ncol="30" size="0.6 0.6 0.05 0.02" elevation="{HEIGHTS}"/>
</asset>"""
CROWDED = '<geom type="hfield" hfield="rough" margin="0.05"/>' + free(
    '<geom type="box" size="0.2 0.2 0.05"/>'
)


def model_of(world, rest=""):
    return mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{world}</worldbody>{rest}</mujoco>")


MODELS = {
    "a damped tendon on a simple body": (
        """<site name="hook" pos="0.3 0.2 0.5"/>
        <body>
          <joint type="slide" axis="1 0 0"/><joint type="slide"/>
          <geom size="0.05"/><site name="tip"/>
        </body>""",
        IMPLICIT
        + '<tendon><spatial damping="20"><site site="hook"/><site site="tip"/></spatial></tendon>',
    ),
    "a servo on a tendon with a rigid branch in another tree": (
        ARM.format("")
        + """<site name="hook"/>
        <body pos="0 1 0">
          <joint/><geom size="0.1" pos="0.1 0 0"/><site name="a"/><site name="b" pos="0.1 0 0"/>
        </body>""",
        IMPLICIT
        + """<tendon><spatial name="string">
          <site site="hook"/><site site="tip"/><pulley divisor="2"/><site site="a"/><site site="b"/>
        </spatial></tendon>
        <actuator><velocity tendon="string" kv="10"/></actuator>""",
    ),
    "negative damping": (ARM.format('damping="-0.01"'),),
    "damping that turns negative with speed": (ARM.format('damping="0.01 -0.1"'),),
    "negative damping beside an actuator's armature": (
        ARM.format('damping="-0.01"'),
        '<actuator><motor joint="swing" armature="0.001"/></actuator>',
    ),
    "constraints on what cannot move": (
        ARM.format("")
        + """<site name="low"/><site name="high" pos="0 0 1"/>
        <body name="target" mocap="true"><site name="grip"/></body>""",
        """<equality><weld body1="target"/></equality>
        <tendon>
          <spatial name="stay" range="0 0.5"><site site="low"/><site site="high"/></spatial>
        </tendon>
        <sensor><force site="grip"/><tendonlimitpos tendon="stay"/></sensor>""",
    ),
    "more contacts with a height field than MuJoCo keeps": (CROWDED, ROUGH),
    "a weld that cannot turn its body, beside contacts": (
        FLOOR
        + free('<geom type="box" size="0.1 0.1 0.1"/>', "1 0 0.1")
        + """<body name="target" mocap="true" pos="0 0 1"/>
        <body name="gantry" pos="0 0 1"><joint type="slide"/><geom size="0.05"/></body>""",
        '<equality><weld body1="gantry" body2="target"/></equality>',
    ),
    "a small mesh with a smaller hull": (
        FLOOR + free('<geom type="mesh" mesh="cube"/>', "0 0 0.15"),
        f'<asset><mesh name="cube" vertex="{CUBE}" scale="0.1 0.1 0.1" maxhullvert="4"/></asset>',
    ),
    "boxes with wide margins": (
        '<geom type="box" size="0.1 0.1 0.1" margin="0.1"/>'
        + free('<geom type="box" size="0.1 0.1 0.1" margin="0.1"/>', "0.27 0.27 0.27"),
    ),
    "solrefs of mixed signs": (
        FLOOR
        + free('<geom size="0.1" solref="-1000 1" priority="1"/>', "1 0 0.1")
        + ARM.format('range="-20 20" solreflimit="0.05 0"'),
    ),
    "a solreffriction of mixed signs": (
        FLOOR.replace("type", 'name="floor" type') + free('<geom name="ball" size="0.1"/>'),
        """<option cone="elliptic"/>
        <contact>
          <pair geom1="floor" geom2="ball" solref="0.05 1" solreffriction="0.1 -5"/>
        </contact>""",
    ),
    "frames that are all but their body's or its inertia's": (
        FLOOR
        + free(
            """<inertial pos="9e-7 0 0" mass="1" diaginertia="1 2 2"/>
            <geom size="0.1" pos="0 0 9e-7"/>"""
        )
        + free(
            """<inertial pos="0.1 0 0" quat="1 1 0 0" mass="1" diaginertia="1 2 2"/>
            <geom type="capsule" size="0.1 0.1" pos="0.1 9e-7 0" quat="1 1 1e-6 0"/>
            <geom type="capsule" size="0.1 0.1" pos="0.1 9e-7 0" quat="-1 9e-7 0 0"/>
            <site quat="1 1 0 1e-6"/>""",
            "2 0 0.1",
        ),
    ),
    "no friction in a pyramid": (
        FLOOR + free('<geom type="capsule" size="0.1 0.1" friction="0 0 0" priority="1"/>'),
    ),
    "a rangefinder with nothing to see": (
        free('<inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/><site name="eye"/>'),
        '<sensor><rangefinder site="eye"/></sensor>',
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("parts", MODELS.values(), ids=MODELS)
def test_a_step_is_mujocos(parts):
    model = model_of(*parts)
    fields = ("ncon", "xipos", "ximat", "geom_xpos", "geom_xmat", "site_xmat", "sensordata")
    errors = agreement.errors(model, agreement.scattered(model, 512), fields=fields)
    assert not {name: error.max() for name, error in errors.items() if error.max() > 1e-8}


@pytest.mark.slow
@pytest.mark.parametrize("call", ["step", "lagging step"])
def test_a_row_whose_implicit_matrix_is_not_positive_diverges_as_on_mujoco(call):
    feedback = '<general joint="swing" gaintype="affine" gainprm="0 0 3"/>'
    model = model_of(ARM.format(""), f"{IMPLICIT}<actuator>{feedback}</actuator>")
    pair = agreement.Pair(model, 16, fields=(), lagging=call == "lagging step")
    errors = pair.errors(agreement.scattered(model, 16), call)
    assert 0 < pair.reference.diverged.sum() < 16
    assert not {name: error.max() for name, error in errors.items() if error.max() > 1e-8}


@pytest.mark.slow
def test_a_free_joint_has_no_limit():
    model = model_of(free('<geom size="0.1"/>'))
    model.jnt_limited[0], model.jnt_range[0] = True, (-0.05, 0.05)
    assert agreement.errors(model, agreement.scattered(model, 16))["qvel"].max() < 1e-12


@pytest.mark.slow
def test_a_rollout_goes_on_over_a_crowded_height_field():
    lift = '<actuator><motor joint="z" ctrlrange="-1 1"/></actuator>'
    model = model_of(
        CROWDED.replace("<freejoint/>", '<joint name="z" type="slide"/>'), ROUGH + lift
    )
    task = ComposedTask({"height": terms.joint_positions()}, terms.constant(1))
    (
        envs := pt.batch(
            pt.Environment(pt.Physics.from_model(model), task, backend="compiled"), 2, 0
        )
    ).reset()
    assert envs.physics.data.ncon.min() == mujoco.mjMAXCONPAIR
    rewards, _ = envs.roll_out(np.zeros((3, 2, 1)))
    assert np.isfinite(rewards).all()


@pytest.mark.slow
def test_of_two_contacts_at_one_depth_the_nearest_is_mujocos_first():
    geoms = (
        '<geom type="capsule" size="0.125 0.125" pos="0 0 0.125"/><geom size="0.125" pos="1 0 0"/>'
    )
    sensor = '<sensor><contact reduce="mindist" data="pos"/></sensor>'
    model = model_of(FLOOR + free(geoms, "0 0 0.0625"), sensor)
    errors = agreement.errors(model, agreement.first_state(model)[None], "forward")
    assert errors["sensor contact"].max() < 1e-12


@pytest.mark.slow
def test_a_force_limit_does_not_hide_a_nan():
    actuator = '<general joint="swing" dyntype="filter" dynprm="0.1" forcerange="-5 5"/>'
    backend = agreement.batch(model_of(ARM.format(""), f"<actuator>{actuator}</actuator>"), 2)
    backend.field("act")[1] = np.nan
    backend.step(5, refresh=True)
    assert backend.diverged.tolist() == [False, True]


@pytest.mark.slow
def test_a_stored_row_that_the_kernel_leaves_keeps_its_own_readings():
    lift = """<body>
          <joint name="z" type="slide"/><geom size="0.1"/><site name="eye" zaxis="0 0 -1"/>
        </body>"""
    rest = """<actuator><motor joint="z" ctrlrange="-1 1"/></actuator>
        <sensor><rangefinder site="eye"/></sensor>"""
    backend, heights = agreement.batch(model_of(FLOOR + lift, rest), 16), np.arange(1, 17)[:, None]
    backend.field("qpos")[...], backend.field("ctrl")[12] = heights, np.inf
    backend.forward()
    backend.end_reset(np.arange(16) > 2)
    np.testing.assert_allclose(backend.field("sensordata"), heights)


@pytest.mark.slow
@pytest.mark.parametrize(
    "program",
    [
        "model.opt.ccd_iterations = 2000; step()",
        "threading.Thread(target=lambda: (threading.main_thread().join(), step())).start()",
    ],
    ids=["little memory for collisions", "the main thread has ended"],
)
def test_a_step_ends_well(program, pytestconfig):
    setup = """if True:
        import threading
        from tests.backends.compiled.test_corners import agreement, free, model_of

        egg = '<geom type="ellipsoid" size="0.1 0.2 0.1"/>'
        model = model_of(egg + free(egg, "0 0 0.15"), '<size memory="100K"/>')
        agreement.batch(model, 1).forward()

        def step():
            (backend := agreement.batch(model, 64, threads=2)).step(1, refresh=True)
            print(backend.field("qvel")[:, 2].min() > 0)
    """
    command = [sys.executable, "-c", f"{setup}\n{program}"]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.stdout == "True\n", done.stderr
