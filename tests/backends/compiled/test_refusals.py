"""A model that the compiled back end cannot run is refused, with the feature and the way out."""

import dataclasses

import mujoco
import numpy as np
import pytest
from mujoco.introspect import functions

from tests.backends.compiled import agreement

WAY_OUT = 'backend="mujoco"'


def model_with(sections="", option="", flag="", joint="", geom="", world=""):
    return mujoco.MjModel.from_xml_string(f"""
        <mujoco>
          <option {option}><flag {flag}/></option>
          <worldbody>
            <geom name="floor" type="plane" size="1 1 0.1"/>
            <geom name="drum" type="cylinder" size="0.05 0.1" pos="0 0 0.6" zaxis="0 1 0"/>
            <site name="hook" pos="-0.3 0 0.6"/>
            <body name="arm" pos="0 0 0.3">
              <joint name="swing" axis="0 1 0" range="-60 60" {joint}/>
              <geom name="arm" type="capsule" fromto="0 0 0 0.3 0 0" size="0.03" {geom}/>
              <site name="tip" pos="0.3 0 0"/>
            </body>
            {world}
          </worldbody>
          {sections}
        </mujoco>""")


def actuator(element):
    return {"sections": f"<actuator>{element}</actuator>"}


def sensor(element, assets=""):
    return {"sections": f"<asset>{assets}</asset><sensor>{element}</sensor>"}


def tendon(middle, attributes=""):
    path = f'<site site="hook"/>{middle}<site site="tip"/>'
    return {"sections": f"<tendon><spatial {attributes}>{path}</spatial></tendon>"}


CLOTH = """
<flexcomp name="cloth" type="grid" dim="2" count="2 2 1" spacing="0.1 0.1 0.1" pos="0 1 1">
  <edge equality="true"/>
</flexcomp>"""
BALLS = "".join(f'<body pos="{i} 2 1"><freejoint/><geom size="0.1"/></body>' for i in range(100))
CHAIN = '<body pos="0 0 1"><joint/><geom size="0.1" contype="0"/>' * 50
CHAIN += '<site name="end"/>' + "</body>" * 50
BEADS = "<body><joint/>" + '<geom size="0.1" contype="0" conaffinity="0"/>' * 500 + "</body>"
PAD = '<mesh name="pad" builtin="wedge" params="3 3 30 30 0" scale="0.1 0.1 0.1"/>'

# What is wrong: the word that the message holds, in any case, and the model's parts.
UNSUPPORTED = {
    "the implicit integrator": ("implicit", {"option": 'integrator="implicit"'}),
    "the discrete integrator": ("discrete", {"option": 'integrator="discrete"'}),
    "noslip": ("noslip", {"option": 'noslip_iterations="3"'}),
    "contacts in series": ("solmix", {"option": 'solmix="series"'}),
    "the override flag": ("override", {"flag": 'override="enable"'}),
    "diagexact": ("diagexact", {"flag": 'diagexact="enable"'}),
    "speculative contacts": ("speculative", {"flag": 'speculative="enable"'}),
    "sleep": ("sleep", {"flag": 'sleep="enable"'}),
    "a flex": ("flex", {"world": CLOTH}),
    "over 600 dofs": ("601", {"world": BALLS}),
    "many moving geoms": ("that move, and this model has 502", {"world": BEADS}),
    "many actuators on a long chain": (
        "couplings",
        {"world": CHAIN, **actuator('<motor site="end"/>' * 25)},
    ),
    "a yielding joint": ("springyield", {"joint": 'stiffness="1" springyield="10"'}),
    "a sticky geom": ("adhesion", {"geom": 'adhesion="1"'}),
    "a moving surface": ("surfacevel", {"geom": 'surfacevel="1 0 0 0 0 0"'}),
    "the ellipsoid fluid model": (
        "ellipsoid",
        {"option": 'density="1000"', "geom": 'fluidshape="ellipsoid"'},
    ),
    "a tendon that wraps": ("wrap", tendon('<geom geom="drum"/>')),
    "a yielding tendon": ("springyield", tendon("", 'stiffness="1" springyield="0.1"')),
    "a muscle": ("muscle", actuator('<muscle joint="swing" lengthrange="-1 1"/>')),
    "a DC motor": ("dcmotor", actuator('<dcmotor joint="swing" motorconst="0.1" resistance="1"/>')),
    "a slider-crank": (
        "crank",
        actuator('<motor cranksite="tip" slidersite="hook" cranklength="1"/>'),
    ),
    "an adhesion actuator": ("adhesion", actuator('<adhesion body="arm" ctrlrange="0 1"/>')),
    "a delayed actuator": ("delay", actuator('<motor joint="swing" delay="0.01" nsample="8"/>')),
    "a delayed sensor": ("delay", sensor('<jointpos joint="swing" delay="0.01" nsample="8"/>')),
    "a user sensor": ("user", sensor('<user dim="1"/>')),
    "a tactile sensor": ("tactile", sensor('<tactile geom="arm" mesh="pad"/>', PAD)),
    "a distance sensor": ("dist", sensor('<distance geom1="arm" geom2="drum" cutoff="1"/>')),
}


def refusal_of(model):
    with pytest.raises(ValueError, match=WAY_OUT) as caught:
        agreement.batch(model, 2)
    return str(caught.value).lower()


@pytest.mark.parametrize(("word", "parts"), UNSUPPORTED.values(), ids=UNSUPPORTED)
def test_an_unsupported_feature_is_refused_by_name(word, parts):
    model = model_with(**parts)
    assert word in refusal_of(model)


@pytest.mark.slow
def test_a_rows_unsupported_edit_is_refused_until_it_is_taken_back():
    backend = agreement.batch(model_with(), 3)
    backend.expand("opt.noslip_iterations")[1] = 3
    for call in (backend.forward, lambda: backend.field("xanchor")):
        with pytest.raises(ValueError, match=f"row 1's model with opt.noslip.*{WAY_OUT}"):
            call()
    backend.expand("opt.noslip_iterations")[1] = 0
    np.testing.assert_array_equal(backend.field("xanchor"), [[(0, 0, 0.3)]] * 3)


def test_a_mujoco_whose_functions_take_other_arguments_is_refused(monkeypatch):
    ray = functions.FUNCTIONS["mj_ray"]
    changed = dataclasses.replace(ray, parameters=ray.parameters[:-1])
    monkeypatch.setitem(functions.FUNCTIONS, "mj_ray", changed)
    with pytest.raises(ValueError, match=f"mj_ray.*{WAY_OUT}"):
        agreement.batch(model_with(joint='armature="0.0123"'), 2).forward()


def test_a_control_callback_is_refused():
    model = model_with()
    mujoco.set_mjcb_control(lambda model, data: None)
    try:
        assert "callback" in refusal_of(model)
    finally:
        mujoco.set_mjcb_control(None)


@pytest.mark.slow
def test_the_model_without_any_of_them_is_accepted():
    model = model_with()
    agreement.assert_agrees(agreement.compare(model, agreement.scattered(model, 16)))
