"""URDF as ROS users have it. Each mesh is a tetrahedron, known by the length of its edges."""

import re
import struct

import mujoco
import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks.cli.main import main
from physics_tasks.compose import Scene
from physics_tasks.models import files
from physics_tasks.models.reading import stl

FACES = [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]
KEEP_VISUALS = 'discardvisual="false"'


def triangles(size):
    return size * np.vstack([np.zeros(3), np.eye(3)])[FACES]


def binary_stl(size):
    faces = (struct.pack("<12fH", 0, 0, 0, *face.ravel(), 0) for face in triangles(size))
    return (
        b"solid, as CAD programs begin even this".ljust(80) + struct.pack("<I", 4) + b"".join(faces)
    )


def ascii_stl(size):
    lines = ["solid vertex of a part"]
    for face in triangles(size):
        corners = ["\tvertex {:e} {:e} {:e}".format(*corner) for corner in face]
        lines += ["facet normal 0 0 0", "outer loop", *corners, "endloop", "endfacet"]
    return "\r\n".join([*lines, "endsolid"]).encode()


def shape(file, kind="collision", more=""):
    return f'<{kind}><geometry><mesh filename="{file}" {more}/></geometry></{kind}>'


def robot(*shapes, compiler=""):
    """The shapes, or the collision meshes with these names, are on line 3 and those after it."""
    parts = "\n".join(one if one.startswith("<") else shape(one) for one in shapes)
    return f"""<robot name="bot"><mujoco><compiler {compiler}/></mujoco>
<link name="base"/><link name="arm">
{parts}
</link><joint name="elbow" type="revolute"><parent link="base"/><child link="arm"/>
<axis xyz="0 0 1"/><limit lower="-1" upper="1" effort="50" velocity="1"/></joint></robot>"""


def driving(file):
    return f"""<mujoco><asset><model name="robot" file="{file}"/></asset>
<worldbody><attach model="robot" prefix="robot/"/></worldbody>
<actuator><motor joint="robot/elbow" ctrlrange="-1 1"/></actuator></mujoco>"""


def sizes(model):
    """Of the mesh geoms, in order."""
    meshes = model.geom_dataid[model.geom_type == mujoco.mjtGeom.mjGEOM_MESH]
    found = [model.mesh_vert[model.mesh_vertadr[i] :][:4] for i in meshes]
    return [
        round(float(np.linalg.norm(one - one[:, None], axis=-1).max()) / 2**0.5, 4) for one in found
    ]


def refusal(path):
    with pytest.raises(ValueError, match=r".") as caught:
        files.compile_file(path)
    return str(caught.value)


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.delenv("ROS_PACKAGE_PATH", raising=False)
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    return tmp_path / "mes modèles & co"


@pytest.fixture
def write(root):
    def write(name, content):
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        content = binary_stl(content) if isinstance(content, int) else content
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def package(write):
    def package(folder, name, size):
        write(
            f"{folder}/package.xml",
            f"<package><!-- <name>no</name> --><name>\n{name} </name></package>",
        )
        return write(f"{folder}/meshes/a.stl", size)

    return package


def attached(*paths):
    scene = Scene()
    for number, path in enumerate(paths):
        scene.attach(f"bot{number}", path)
    return scene.compile().model.ptr


def from_text(path):
    return pt.Physics.from_xml_string(path.read_text()).model.ptr


def in_mjcf(path):
    (outer := path.parents[2] / "outer.xml").write_text(driving("bot-main/urdf/bot.urdf"))
    return files.compile_file(outer)


def as_template(path):
    return files.compile_file(path.rename(path.with_suffix(".urdf.mako")))


ROUTES = {
    "path": lambda path: pt.Physics.from_xml_path(path).model.ptr,
    "text": from_text,
    "spec": lambda path: files.load_spec(path).copy().compile(),
    "saved spec": lambda path: files.compile_string(files.load_spec(path).to_xml()),
    "load_model": lambda path: pt.load_model(path).physics.model.ptr,
    "make": lambda path: pt.make(str(path)).physics.model.ptr,
    "scene": attached,
    "template": as_template,
    "mjcf": in_mjcf,
}


@pytest.mark.parametrize("load", ROUTES.values(), ids=ROUTES)
def test_every_kind_of_mesh_loads_by_every_route(write, package, monkeypatch, caplog, load):
    package("ws/src/bot-main", "bot", 1), package("ws/src/parts/hand-2.0", "hand", 2)
    elsewhere = write("far away/a.stl", 3)
    write("ws/src/bot-main/meshes/left/a.stl", 4), write("ws/src/bot-main/meshes/B.STL", 5)
    write("ws/src/bot-main/meshes/text.stl", ascii_stl(6))
    text = robot(
        "package://bot/meshes/a.stl",
        "package://hand/meshes/a.stl",
        elsewhere.as_uri(),
        "../meshes/left/a.stl",
        "package://bot/meshes/B.STL",
        "package://bot/meshes/text.stl",
        shape("package://bot/meshes/text.stl", more='scale="2 2 2"'),
        shape("package://not_installed/skin.dae", "visual"),
    )
    path = write("ws/src/bot-main/urdf/bot.urdf", text)
    monkeypatch.chdir(path.parent if load is from_text else path.anchor)
    assert sizes(load(path)) == [1, 2, 3, 4, 5, 6, 12]
    assert caplog.text.count("yields no actuator") == (load is not in_mjcf)


@pytest.mark.parametrize(
    ("name", "compiler"),
    [
        ("package://bot-main/meshes/a.stl", ""),
        ("package://bot/meshes/a.STL", ""),
        ("package://bot/meshes\\a.stl ", ""),
        ("package:///bot//meshes/%61.stl", ""),
        ("model://bot/meshes/a.stl", ""),
        ("file://$(find bot)/meshes/a.stl", ""),
        ("file://localhostROOT/bot-main/meshes/a.stl", ""),
        ("file://../meshes/a.stl", ""),
        ("meshes/a.stl", ""),
        ("a.stl", 'meshdir="package://bot/meshes"'),
        ("../meshes/a.stl", 'meshdir="nowhere"'),
        ("package://bot/meshes/a.stl", 'strippath="true"'),
        ("package://gone/a.stl", 'meshdir="../meshes"'),
        ("package://gone/a.stl", 'meshdir="../meshes" strippath="true"'),
    ],
)
def test_other_ways_to_name_a_mesh(root, write, package, name, compiler):
    package("bot-main", "bot", 2)
    text = robot(name.replace("ROOT", root.as_uri().removeprefix("file://")), compiler=compiler)
    assert sizes(files.compile_file(write("bot-main/urdf/bot.urdf", text))) == [2]


def test_two_meshes_are_never_taken_for_one_by_dropping_their_folders(write):
    write("meshes/a.stl", 1)
    text = robot("package://gone/l/a.stl", "package://gone/r/a.stl", compiler='meshdir="meshes"')
    assert "'gone'" in refusal(write("bot.urdf", text))


def test_two_robots_in_a_scene_keep_their_own_meshes(write):
    write("one/meshes/a.stl", 1), write("two/meshes/a.stl", 2)
    paths = [write(f"{name}/bot.urdf", robot("meshes/a.stl")) for name in ("one", "two")]
    assert sizes(attached(*paths)) == [1, 2]
    assert files.load_spec(paths[0]).meshes[0].file == "meshes/a.stl"


@pytest.mark.parametrize(
    ("own", "other", "variable", "value"),
    [
        ("a/bot", "a/hand-main", None, None),
        ("a/bot", "a/group/hand-main", None, None),
        ("ws/src/a/b/bot", "ws/src/c/d/hand-main", None, None),
        ("install/share/bot", "install/share/hand", None, None),
        ("install/bot/share/bot", "install/hand/share/hand", None, None),
        ("a/bot", "b/c/hand-main", "ROS_PACKAGE_PATH", "b"),
        ("a/bot", "b/c/hand-main", "ROS_PACKAGE_PATH", "b/c/hand-main"),
        ("a/bot", "opt/ros/share/hand", "AMENT_PREFIX_PATH", "opt/ros"),
    ],
)
def test_another_package_is_found(root, write, package, monkeypatch, own, other, variable, value):
    package(own, "bot", 1), package(other, "hand", 2)
    path = write(f"{own}/urdf/bot.urdf", robot("package://hand/meshes/a.stl"))
    if variable:
        assert re.match(f"{path}, line 3: .*package 'hand'.*ROS_PACKAGE_PATH", refusal(path))
        monkeypatch.setenv(variable, f"{root / 'none'}::{root / value}")
    assert sizes(files.compile_file(path)) == [2]


def test_a_folder_without_a_manifest_and_a_linked_file_find_their_package(root, write):
    write("deep/bot/meshes/a.stl", 2)
    path = write("deep/bot/urdf/bot.urdf", robot("package://bot/meshes/a.stl"))
    (link := root / "link.urdf").symlink_to(path)
    assert sizes(files.compile_file(path)) == sizes(files.compile_file(link)) == [2]


def test_which_of_two_packages_of_one_name_counts(root, write, package, monkeypatch):
    package("src/bot", "bot", 1), package("src/old", "hand", 2), package("src/new", "hand", 3)
    package("opt/bot", "bot", 4), package("opt/hand", "hand", 5)
    names = [f"package://{name}/meshes/a.stl" for name in ("bot", "hand")]
    path = write("src/bot/bot.urdf", robot(*names))
    assert re.search("line 4: .*'hand' is in .*new and in .*old", refusal(path))
    write("src/old/COLCON_IGNORE", "")
    assert sizes(files.compile_file(path)) == [1, 3]
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(root / "opt"))
    assert sizes(files.compile_file(path)) == [1, 5]
    (lost := root / "src/bot/meshes/a.stl").unlink()
    assert refusal(path) == f"{path}, line 3: cannot open {lost}"


def test_assets_are_told_apart_by_their_folders():
    text = robot("package://bot/left/a.stl", "package://bot/right/a.stl", "package://bot/b.stl")
    assets = {"left/a.stl": binary_stl(1), "right/a.stl": binary_stl(2), "b.stl": ascii_stl(3)}
    assert sizes(files.compile_string(text, assets)) == [1, 2, 3]
    with pytest.raises(ValueError, match=r"line 3: a\.stl could be any of"):
        files.compile_string(robot("a.stl"), assets)


@pytest.mark.parametrize("scale", ["1 1 1", "-1 2 1"])
def test_an_stl_that_mujoco_refuses_gives_the_same_body(write, monkeypatch, scale):
    path = write("bot.urdf", robot(shape("a.stl", more=f'scale="{scale}"')))
    write("a.stl", 2)
    expected = mujoco.MjModel.from_xml_path(str(path))
    monkeypatch.setattr(stl, "_MOST_FACES", 3)
    for content in (binary_stl(2), ascii_stl(2), ascii_stl(2).upper()):
        write("a.stl", content)
        assert not files.load_spec(path).meshes[0].file
        for field in ("body_mass", "body_ipos", "body_inertia"):
            np.testing.assert_allclose(
                getattr(files.compile_file(path), field), getattr(expected, field)
            )
    write("a.stl", ascii_stl(2).rpartition(b"facet normal")[0])
    assert re.search(r"line 3: .*a\.stl: it is cut short", refusal(path))


def test_a_mesh_that_mujoco_cannot_read_is_left_out_only_if_it_is_visual(write, caplog):
    write("a.stl", ascii_stl(1)), write("b.stl", 2), write("skin.DAE", "<COLLADA/>")
    skin = shape("skin.DAE", "visual").replace("><", ">\n<")
    shapes = [skin, shape("b.stl", "visual"), "a.stl"]
    path = write("bot.urdf", robot(*shapes, compiler=KEEP_VISUALS))
    assert sizes(files.compile_file(path)) == [2, 1]
    assert "line 3: left out 1 visual" in caplog.text
    write("bot.urdf", robot(*shapes, "skin.DAE", compiler=KEEP_VISUALS))
    assert re.match(f"{path}, line 10: .*skin.DAE: convert it to STL or OBJ", refusal(path))
    ball = '<collision><geometry><sphere radius="0"/></geometry></collision>'
    assert refusal(write("bot.urdf", robot("a.stl", ball))).startswith(f"{path}, line 2: size 0")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("bot.urdf.xacro", robot()),
        ("bot.urdf", robot().replace("</robot>", '<xacro:leg side="left"/></robot>')),
        ("bot.urdf", robot('<xacro:inertia mass="1"/>')),
        ("bot.xml", robot("${folder}/a.stl")),
    ],
)
def test_xacro_is_refused_with_the_command_that_expands_it(write, name, text):
    with pytest.raises(ValueError, match=r"is xacro, not URDF.*`xacro robot"):
        pt.make(str(write(name, text)))


def test_the_mjcf_that_the_warning_shows_drives_the_joint(write, package, caplog, capsys):
    package("bot", "bot", 1)
    path = write("bot/robot.urdf", robot("package://bot/meshes/a.stl"))
    assert main(["run", str(path), "--max-steps", "2"]) == 0
    shown = re.search("<mujoco>.*</mujoco>", caplog.text + capsys.readouterr().err)[0]
    env = pt.load_model(write("bot/driven.xml", shown.replace("JOINT", "elbow")))
    env.reset()
    assert env.step([1]).observation["qvel"][0] > 0
    np.testing.assert_array_equal(env.physics.model.jnt_range, [[-1, 1]])
