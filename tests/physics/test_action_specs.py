import mujoco
import pytest
from dm_env import specs
from hypothesis import given, settings
from hypothesis import strategies as st

import physics_tasks as pt
from tests import toys

# Each kind's element, and the inputs that it names.
KINDS = {
    'motor joint="hinge"': [None],
    'position joint="hinge" kp="1"': [None],
    'pid joint="hinge" kp="1" kv="1"': ["pos", "vel"],
    'pid joint="hinge" kp="1" kv="1" input="pos vel ff"': ["pos", "vel", "ff"],
}
BODY = """<worldbody><body><joint name="hinge"/><geom size="1"/>
          <body><joint name="ball" type="ball"/><geom size="1"/></body></body></worldbody>"""


def model(actuators):
    return pt.Physics.from_xml_string(f"<mujoco>{BODY}<actuator>{actuators}</actuator></mujoco>")


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([*KINDS]), st.none() | st.text("aé :\t", max_size=3), st.booleans()
        ),
        max_size=5,
    )
)
def test_generated_models_get_one_name_and_range_a_control(actuators):
    xml, names, bounds = "", [], []
    for index, (kind, suffix, limited) in enumerate(actuators):
        name = None if suffix is None else f"u{index}{suffix}"
        limited &= KINDS[kind] == [None]
        attributes = f'name="{name}"'.replace("\t", "&#9;") if name else ""
        xml += f"<{kind} {attributes} " + ('ctrlrange="-2 3"/>' if limited else "/>")
        label = name.replace("\t", " ") if name else str(index)
        names += [f"{label}:{part}" if part else label for part in KINDS[kind]]
        bounds += [(-2, 3) if limited else (-mujoco.mjMAXVAL, mujoco.mjMAXVAL)] * len(KINDS[kind])
    spec = pt.action_spec(model(xml))
    assert type(spec) is specs.BoundedArray
    assert (spec.shape, spec.name) == ((len(names),), "\t".join(names))
    assert pt.action_names(spec) == names
    assert list(zip(spec.minimum, spec.maximum, strict=True)) == bounds


def test_an_orientation_servo_names_each_input():
    physics = model(
        '<orientation name="wrist" joint="ball" kp="1"/><motor name="m" joint="hinge"/>'
    )
    *wrist, last = physics.action_spec().name.split("\t")
    assert (len(set(wrist)), last) == (physics.model.nu - 1, "m")
    assert all(name.startswith("wrist:") for name in wrist)


def test_a_tasks_own_actions_come_first():
    class Signal(toys.Classic):
        extra_actions = {"signal": (0, 5)}  # noqa: RUF012

    env = toys.make(Signal)
    spec = env.action_spec()
    assert (spec.name, spec.minimum[0], spec.maximum[0]) == ("signal\tpush\tlift", 0, 5)
    env.reset(), env.step([4, 0.5, 0.25])
    assert env.physics.control().tolist() == [0.5, 0.25]


def test_a_task_may_replace_the_spec_with_a_discrete_one():
    class Bang(toys.Reach):
        def action_spec(self, physics):
            return specs.DiscreteArray(3, name="direction")

        def before_step(self, action, physics):
            physics.named.data.ctrl["push"] = action - 1

    env, envs = toys.make(Bang), pt.batch(toys.make(Bang), 2)
    env.reset(), env.step(2), envs.reset(), envs.step([0, 2])
    assert env.physics.control()[0] == 1
    assert envs.physics.control()[:, 0].tolist() == [-1, 1]
    with pytest.raises(ValueError, match="range is 0 to 2"):
        env.step(3)
    with pytest.raises(ValueError, match=r"row 1 is 0\.5; it must be a whole number"):
        envs.step([0, 0.5])
