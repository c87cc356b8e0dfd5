import math
import re
import warnings

import mujoco
import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks.compose import Scene, arenas, props, terms
from tests.compose.models import PENDULUM, pendulum

# MuJoCo warns of each option that an attachment drops.
pytestmark = pytest.mark.filterwarnings("error")


def test_an_entity_attaches_twice_and_its_source_stays_as_it_was():
    source, scene = pendulum('<option timestep="0.004"/>'), Scene()
    before = source.to_xml()
    scene.attach("a", source)
    scene.attach("b", source, position=(2, 0, 0), heading=math.pi / 2)
    physics = scene.compile()
    assert source.to_xml() == before
    np.testing.assert_allclose(
        physics.named.data.xpos[["a/pole", "b/pole"]], [[0, 0, 1], [2, 0, 1]]
    )
    np.testing.assert_allclose(physics.named.data.xaxis["b/swing"], [-1, 0, 0], atol=1e-12)


def test_the_arena_stays_as_it_was():
    arena = arenas.floor()
    before = arena.to_xml()
    Scene(arena, timestep=0.01).attach("a", pendulum())
    assert arena.to_xml() == before


def test_action_names_carry_the_prefix_even_of_an_unnamed_actuator():
    scene = Scene()
    scene.attach("a", pendulum())
    scene.attach("b", pendulum())
    names = pt.action_names(scene.compile().action_spec())
    assert names == ["a/push", "a/actuator1", "b/push", "b/actuator1"]


def test_an_entity_moves_as_its_own_file_does():
    header = '<option timestep="0.004" gravity="1 0 -3"><flag eulerdamp="disable"/></option>'
    scene = Scene()
    scene.attach("a", pendulum(header + '<visual><map znear="0.3"/></visual><size memory="2M"/>'))
    attached, alone = scene.compile(), pt.Physics.from_spec(pendulum(header))
    for physics in (attached, alone):
        physics.step(100)
    assert attached.model.opt.disableflags == alone.model.opt.disableflags != 0
    assert abs(alone.data.qpos[0]) > 0.01
    np.testing.assert_allclose(attached.data.qpos, alone.data.qpos, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("timestep", "0.004", "0.005"),
        ("timestep", "0.002", "0.005"),  # The default, written out.
        ("gravity", "0 0 -1", "0 0 -9.81"),
        ("integrator", "RK4", "Euler"),
        ("solmix", "average", "series"),
    ],
)
def test_conflicting_options_are_an_error_that_leaves_the_scene_whole(name, first, second):
    scene = Scene()
    scene.attach("a", pendulum(f'<option {name}="{first}"/>'))
    with pytest.raises(ValueError, match=f"'b' sets the option {name} to .*, and 'a' to"):
        scene.attach("b", pendulum(f'<option impratio="3" {name}="{second}"/>'))
    model = scene.compile().model
    assert (model.nu, model.opt.impratio) == (2, 1)


def test_each_flag_is_an_option_of_its_own():
    def flagged(flags):
        return pendulum(f"<option><flag {flags}/></option>")

    scene, off = Scene(), mujoco.mjtDisableBit
    scene.attach("a", flagged('eulerdamp="disable" contact="enable"'))
    scene.attach("b", flagged('warmstart="disable" energy="enable"'))
    with pytest.raises(ValueError, match=r"'c' sets the option mjDSBL_CONTACT to True, and 'a' to"):
        scene.attach("c", flagged('contact="disable"'))
    options = scene.compile().model.opt
    assert options.disableflags == off.mjDSBL_EULERDAMP | off.mjDSBL_WARMSTART
    assert options.enableflags == mujoco.mjtEnableBit.mjENBL_ENERGY


def test_a_contact_term_refuses_a_scene_whose_sensors_are_off():
    scene = Scene()
    scene.attach("a", pendulum('<option><flag sensor="disable"/></option>'), (0, 0, -0.5))
    touching = scene.touching("a")
    with pytest.raises(ValueError, match="disables all sensors"):
        touching(scene.compile())


def test_an_arenas_option_conflicts_too_and_the_scene_can_overrule_both():
    arena, entity = pendulum('<option timestep="0.004"/>'), pendulum('<option timestep="0.005"/>')
    with pytest.raises(ValueError, match=r"the arena to 0.004.*Scene\(arena, timestep="):
        Scene(arena).attach("a", entity)
    scene = Scene(arena, timestep=0.001)
    scene.attach("a", entity)
    assert scene.compile().timestep() == 0.001


def test_a_total_mass_holds_for_its_own_model_alone():
    warnings.filterwarnings("ignore", ".*'settotalmass' is deprecated")
    scene = Scene(pendulum('<compiler settotalmass="3"/>'))
    scene.attach("a", pendulum('<compiler settotalmass="7"/>'), position=(1, 0, 0))
    alone = pendulum('<compiler settotalmass="7"/>').compile()
    model = scene.compile().model
    np.testing.assert_allclose(model.body_subtreemass[[1, 3]], [3, 7])
    np.testing.assert_allclose(model.body_inertia[3:], alone.body_inertia[1:])


@pytest.mark.parametrize("header", ["", '<compiler angle="radian" eulerseq="zyx"/>'])
@pytest.mark.parametrize(
    "site",
    [
        '<site name="tip" pos="0 0 -0.5" euler="1 2 3"/>',
        '<site name="tip" axisangle="1 1 0 2"/>',
        '<site name="tip" quat="1 2 3 4"/>',
        '<site name="tip" type="capsule" fromto="0 1 0 1 2 3"/>',
        '<frame pos="1 0 0" euler="3 2 1"><site name="tip" euler="1 2 3"/></frame>',
    ],
)
def test_an_entity_mounts_in_the_frame_of_a_site(site, header):
    tool = mujoco.MjSpec.from_string(
        '<mujoco><worldbody><body name="head"><geom size="0.01"/></body></worldbody></mujoco>'
    )
    scene = Scene()
    text = re.sub("<site .*/>", site, PENDULUM.format(header=header))
    scene.attach("a", mujoco.MjSpec.from_string(text))
    scene.attach("tool", tool, position=(0, 0, 0.2), heading=math.pi / 2, site="a/tip")
    physics = scene.compile()
    physics.named.data.qpos["a/swing"] = 0.3
    physics.forward()
    np.testing.assert_allclose(
        terms.position("tool", seen_from="a/tip")(physics), [0, 0, 0.2], atol=1e-12
    )
    data = physics.named.data
    np.testing.assert_allclose(
        data.xmat["tool/head"][::3], data.site_xmat["a/tip"][1::3], atol=1e-12
    )


def test_files_and_templates_attach_with_their_assets(tmp_path):
    (tmp_path / "tetra.obj").write_text(
        "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    )
    (tmp_path / "rock.xml.mako").write_text(
        '<mujoco><asset><mesh file="tetra.obj"/></asset><worldbody><body pos="0 0 ${z}">'
        '<geom type="mesh" mesh="tetra"/></body></worldbody></mujoco>'
    )
    (tmp_path / "pendulum.xml").write_text(PENDULUM.format(header=""))
    scene = Scene(str(tmp_path / "pendulum.xml"))
    for z in (2, 3):
        scene.attach(f"rock{z}", tmp_path / "rock.xml.mako", template_args={"z": z})
    physics = scene.compile()
    assert [terms.height(name)(physics) for name in ("pole", "rock2", "rock3")] == [1, 2, 3]


@pytest.mark.parametrize("key", ["rock.obj", "assets/rock.obj"])
@pytest.mark.parametrize("places", [("memory", "disk"), ("disk", "memory"), ("memory", "memory")])
def test_files_of_one_name_stay_each_models_own(places, key, tmp_path):
    warnings.filterwarnings("ignore", "Attaching a child with")
    text = """<mujoco><compiler meshdir="assets"/><asset><mesh file="rock.obj"/></asset>
        <worldbody><body><geom type="mesh" mesh="rock" density="6"/></body></worldbody></mujoco>"""

    def rock(place, side):
        corners = "".join(f"v {x} {y} {z}\n" for x, y, z in side * np.eye(4, 3, -1))
        mesh = corners + "f 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
        if place == "memory":
            return mujoco.MjSpec.from_string(text, assets={key: mesh.encode()})
        (tmp_path / "assets").mkdir()
        (tmp_path / "assets" / "rock.obj").write_text(mesh)
        (tmp_path / "rock.xml").write_text(text)
        return tmp_path / "rock.xml"

    small, large = rock(places[0], 1), rock(places[1], 2)
    for _ in range(2):  # The first scene leaves them as they were.
        scene = Scene(small)
        scene.attach("large", large)
        np.testing.assert_allclose(scene.compile().model.body_mass, (0, 1, 8), rtol=1e-6)
    assert [*(small if places[0] == "memory" else large).assets] == [key]


def test_an_arena_never_prunes_its_entities():
    scene = Scene(pendulum('<compiler discardvisual="true" fusestatic="true"/>'))
    scene.attach("goal", props.marker(0.1), position=(0, 0, 2))
    scene.attach("pen", arenas.walls())
    physics = scene.compile()
    assert (terms.height("goal/geom")(physics), terms.height("pen/walls")(physics)) == (2, 0)


def test_a_camera_centres_what_it_looks_at():
    scene = Scene()
    scene.attach("ball", props.ball(0.1), position=(1, 2, 1))
    scene.add_camera("side", (3, 0, 2), look_at=(1, 2, 1))
    scene.add_camera("top", (1, 2, 4), look_at=(1, 2, 1))
    physics = scene.compile()
    for camera in ("side", "top"):
        seen = terms.position("ball")(physics) - physics.named.data.cam_xpos[camera]
        axes = physics.named.data.cam_xmat[camera].reshape(3, 3)
        np.testing.assert_allclose(seen @ axes, [0, 0, -np.linalg.norm(seen)], atol=1e-12)
        assert axes[2, 0] == pytest.approx(0)
        assert axes[2, 1] >= 0


@pytest.mark.parametrize("way", [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1)])
def test_walls_keep_a_ball_in(way):
    scene = Scene(arenas.walls(size=1))
    scene.attach("ball", props.ball(0.1), position=(0, 0, 0.1))
    physics = scene.compile()
    physics.data.qvel[:2] = np.multiply(way, 2)
    farthest = 0
    for _ in range(100):
        physics.step(5)
        farthest = max(farthest, *abs(physics.data.qpos[:2]))
    assert farthest == pytest.approx(0.9, abs=0.02)


def test_rough_terrain_follows_its_seed_and_lies_just_below_zero():
    def heights(seed):
        physics = Scene(arenas.rough_terrain(size=2, height=0.3, seed=seed)).compile()
        points = np.random.RandomState(0).uniform(-2, 2, (200, 2))
        model, data, down = physics.model.ptr, physics.data.ptr, np.array([0, 0, -1.0])
        return 1 - np.array([mujoco.mj_rayHfield(model, data, 0, [*p, 1], down) for p in points])

    assert -0.3 <= heights(0).min() < -0.25
    assert -0.05 < heights(0).max() <= 0
    assert (heights(0) == heights(0)).all()
    assert abs(heights(0) - heights(1)).max() > 0.1


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda s: s.attach("a", pendulum()), ValueError, "has a 'a' already"),
        (lambda s: s.attach("floor", pendulum()), ValueError, "has a 'floor' already"),
        (lambda s: s.attach("b/c", pendulum()), ValueError, "without '/'"),
        (lambda s: s.attach("b", pendulum(), site="tip"), ValueError, "did you mean 'a/tip'"),
        (lambda s: s.attach("b", pendulum(), (1, 2)), ValueError, "position must be 3"),
        (lambda s: s.attach("b", pendulum(), template_args={}), ValueError, "for a .mako"),
        (lambda s: s.attach("b", "absent.xml"), FileNotFoundError, "absent.xml"),
        (lambda s: s.add_camera("c", (0, 0, 0)), ValueError, "its own position"),
        (lambda s: s.touching("a/rood"), ValueError, "did you mean 'a/rod'"),
        (lambda s: Scene(time_step=1), TypeError, "did you mean 'timestep'"),
        (lambda s: Scene(integrator="RK4"), TypeError, "integrator takes"),
        (lambda s: arenas.walls(height=0), ValueError, "height must be"),
    ],
)
def test_mistakes_are_named(mistake, error, words):
    scene = Scene()
    scene.attach("a", pendulum())
    with pytest.raises(error, match=words):
        mistake(scene)
