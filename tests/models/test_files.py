import re
import sys

import mujoco
import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks.models import files
from physics_tasks.models.reading import limits

TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
URDF = """<robot name="arm">
<link name="base"/>
<link name="hand">
  <collision><geometry><sphere radius="0.1"/></geometry></collision>
</link>
<joint name="wrist" type="continuous"><parent link="base"/><child link="hand"/></joint>
</robot>"""


def ball(name="bé", size=1):
    geom = f'<geom name="{name}" size="{size}"/>'
    return f'<mujoco>\n<worldbody><body name="b">\n{geom}\n</body></worldbody>\n</mujoco>'


def mjcf(content):
    """The content starts on line 3."""
    return f"<mujoco>\n<!-- <include file='no.xml'/> -->\n{content}\n</mujoco>"


def attaching(file):
    return mjcf(
        f'<asset><model name="m" file="{file}"/></asset>'
        '<worldbody><attach model="m" body="b" prefix="m/"/></worldbody>'
    )


def geoms(path, template_args=None):
    model = files.compile_file(path, template_args)
    return [model.geom(i).name.removeprefix("m/") for i in range(model.ngeom)]


def refusal(path, template_args=None):
    with pytest.raises(ValueError, match=r".") as caught:
        files.compile_file(path, template_args)
    return str(caught.value)


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / "mes modèles & co" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def declaring(encoding, text):
    return f'<?xml version="1.0" encoding="{encoding}"?>{text}'


SAVED = {
    "utf-8": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: declaring("UTF-16", text).encode("utf-16"),
    "utf-16-be without a bom": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "latin-1": lambda text: declaring("ISO-8859-1", text).encode("latin-1"),
    "mac-roman": lambda text: declaring("macintosh", text).encode("mac-roman"),
    "undeclared latin-1": lambda text: text.encode("latin-1"),
    "stale declaration": lambda text: declaring("UTF-16", text).encode(),
    "stray byte in a comment": lambda text: b"<!-- 90\xb0 -->" + text.encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_any_encoding_loads_and_keeps_its_lines_wherever_the_file_is_used(write, save):
    users = [
        write("main.xml", mjcf('<include file="parts/ball.xml"/>')),
        write("attach.xml", attaching("parts/ball.xml")),
        write("main.mako", mjcf('<include file="parts/ball.xml"/>')),
    ]
    part, template = write("parts/ball.xml", save(ball())), write("ball.mako", save(ball()))
    for path in (part, template, *users):
        assert geoms(path) == ["bé"]
    assert pt.Physics.from_xml_string(save(ball())).model.id2name(0, "geom") == "bé"
    write("parts/ball.xml", save(ball(size=0)))
    for path in (part, *users):
        assert refusal(path).startswith(f"{part}, line 3: size 0 must be positive")


@pytest.mark.parametrize("save", [SAVED["utf-8"], SAVED["utf-16"]])
def test_includes_and_assets_are_found_as_mujoco_finds_them(write, save):
    for side in ("left", "right"):  # The same file names, in two folders.
        write(f"{side}/hand.xml", save(mjcf('<include file="tip.xml"/><include file="all.xml"/>')))
        write(f"{side}/{side}.obj", TETRAHEDRON)
        tip = f'<asset><mesh file="{side}.obj"/></asset>'
        tip += f'<worldbody><geom name="{side}" type="mesh" mesh="{side}"/></worldbody>'
        write(f"{side}/tip.xml", save(mjcf(tip)))
        write(f"{side}/all.xml", save(mjcf("<option/>")))
    both = '<include file="left/hand.xml"/><include file="right\\hand.xml"/>'
    main = write("main.xml", save(mjcf(both)))
    assert geoms(main) == geoms(str(main)) == ["left", "right"]
    assert files.load_spec(main).compile().nmesh == 2


def test_a_relative_path_is_fixed_when_the_file_is_read(write, monkeypatch, tmp_path):
    write("shape.obj", TETRAHEDRON)
    path = write("main.mako", mjcf('<asset><mesh file="shape.obj"/></asset>'))
    monkeypatch.chdir(path.parent)
    spec = files.load_spec("main.mako")
    monkeypatch.chdir(tmp_path)
    assert spec.compile().nmesh == 1


@pytest.mark.parametrize("name", ["a.mjcf", "a.XML", "a.txt", "a"])
def test_xml_loads_under_any_name(write, name):
    assert geoms(write(name, ball())) == ["bé"]


def test_what_only_mujoco_takes_for_xml_loads(write):
    assert geoms(write("a.xml", "\n <!-- a -- b -->" + ball("R&D <1>"))) == ["R&D <1>"]


def test_urdf_archives_and_binaries_load(write):
    for save in (SAVED["utf-8"], SAVED["utf-16"]):
        assert files.compile_file(write("arm.urdf", save(URDF))).joint(0).name == "wrist"
    spec = mujoco.MjSpec.from_string(ball())
    mjz, archive, mjb = (write(f"a.{suffix}", "") for suffix in ("mjz", "zip", "mjb"))
    mujoco.mj_saveModel(spec.compile(), str(mjb))
    spec.encode(str(mjz))
    spec.to_zip(str(archive))
    assert geoms(mjz) == geoms(archive) == geoms(mjb) == ["bé"]
    assert refusal(write("a.mjz", "PK")).startswith(f"{mjz}: ")


FAULTS = {
    "<worldbody><body></worldbody>": "not valid XML: mismatched element (at 'body')",
    '<worldbody><geom sise="1"/></worldbody>': "unrecognized attribute: 'sise'",
    '<worldbody><geom size="big"/></worldbody>': "bad format in attribute 'size'",
    '<worldbody><geom\nsize="0"\n/></worldbody>': "size 0 must be positive",
    '<actuator><motor joint="knee"/></actuator>': "unknown transmission target 'knee'",
    '<keyframe><key qpos="1 2"/></keyframe>': "invalid qpos size",
    '<asset><mesh file="no/leg.stl"/></asset>': "cannot open FOLDER/no/leg.stl",
    '<asset><texture type="2d" file="skin.png"/></asset>': "cannot open FOLDER/skin.png",
    '<include file="lost.xml"/>': "cannot open FOLDER/lost.xml",
    '<asset><model file="lost.xml"/></asset>': "cannot open FOLDER/lost.xml",
}


@pytest.mark.parametrize(("content", "words"), FAULTS.items())
def test_an_error_names_the_file_and_line(write, content, words):
    part = write("parts/part.xml", mjcf(content))
    main = write("main.xml", "\n\n" + mjcf('<include file="parts/part.xml"/>'))
    attach = write("attach.xml", attaching("parts/part.xml"))
    template = write("parts/part.mako", "## A line that the output lacks.\n" + mjcf(content))
    cases = [(part, part, 3), (main, part, 3), (template, template, 4)]
    if "not valid" in words or "attribute" in words:  # A sub-model is compiled only if attached.
        cases.append((attach, part, 3))
    for path, culprit, line in cases:
        message = refusal(path)
        assert message.startswith(f"{culprit}, line {line}: ")
        assert words.replace("FOLDER", str(part.parent)) in message


def test_lines_after_an_include_keep_their_numbers(write):
    write("parts/shape.obj", TETRAHEDRON)
    write("parts/part.xml", mjcf('<asset>\n\n<mesh file="shape.obj"/>\n</asset>'))
    fault = '<actuator><motor joint="knee"/></actuator>'
    main = write("main.xml", mjcf(f'<include file="parts/part.xml"></include>\n{fault}'))
    assert refusal(main).startswith(f"{main}, line 4: unknown transmission")


def test_an_error_in_urdf_names_its_link(write):
    path = write("arm.urdf", URDF.replace("0.1", "0"))
    assert refusal(path).startswith(f"{path}, line 3: size 0")
    write("arm.urdf", URDF.replace('sphere radius="0.1"', 'mesh filename="package://a/b.stl"'))
    assert re.match(f"{re.escape(str(path))}, line 4: .*package 'a'", refusal(path))


def test_what_is_no_model_is_refused_by_name(write):
    path = write("a.xml", " ")
    assert refusal(path) == f"{path}: the file is empty"
    assert refusal(write("a.xml", "<html/>")).startswith(f"{path}: Unrecognized XML model type")
    assert "save it as UTF-8" in refusal(write("a.xml", ball().encode("utf-16")[:-1]))
    assert "no-such" in refusal(write("a.xml", declaring("no-such", ball()).encode("latin-1")))
    assert "from_xml_string" in refusal(ball())
    for missing in (path.parent, path.with_name("b.xml")):
        with pytest.raises(FileNotFoundError, match=re.escape(str(missing))):
            files.compile_file(missing)


@pytest.mark.parametrize("name", ["a.xml", "a.mako"])
def test_entities_are_never_resolved(write, name):
    secret = write("secret.txt", "hidden")
    declarations = (
        f'<!DOCTYPE mujoco [\n<!ENTITY a SYSTEM "{secret.as_uri()}">\n<!ENTITY b "c">\n]>'
    )
    assert geoms(write(name, declarations + ball("&a;&b;"))) == ["&a;&b;"]


def test_a_template_gets_its_arguments_by_name_as_opts_and_with_defaults(write):
    body = '<%page args="c=3"/>' + ball("${a} ${opts['b']} ${opts.get('d', 4)} ${c}", "${r}")
    path = write("a.xml.mako", body)
    arguments = {"a": 1, "b": 2, "r": np.float64(0.5)}
    physics = pt.Physics.from_xml_path(path, arguments)
    assert physics.named.model.geom_size["1 2 4 3", 0] == 0.5
    assert geoms(path, arguments | {"c": 5, "context": 0}) == ["1 2 4 5"]


def test_arguments_stay_text_unless_the_template_says_otherwise(write):
    hostile = 'a"/><geom size="1" name=\'b\' & ${1}'
    assert geoms(write("a.mako", ball("${name}")), {"name": hostile}) == [hostile]
    path = write("b.mako", mjcf("<worldbody>${part | n}</worldbody>"))
    assert geoms(path, {"part": '<geom name="raw" size="1"/>'}) == ["raw"]


def test_a_template_includes_the_files_beside_it_and_leaves_none(write, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    shapes = '\n<%def name="ball(name, size)">\n<geom name="${name}" size="${size}"/>\n</%def>'
    library = write("lib/shapes.mako", shapes.encode("utf-16"))
    write("lib/b.mako", '<%namespace name="s" file="shapes.mako"/>${s.ball("b&", opts["size"])}')
    write("lib/plain.xml", '<geom name="${1 + 1}</%text>" size="1"/>')
    included = '<%include file="lib/b.mako"/>\n<%include file="lib/plain.xml"/>'
    main = write("main.mako", mjcf(f"<worldbody>\n{included}</worldbody>"))
    before = set(tmp_path.rglob("*"))
    assert geoms(main, {"size": 1}) == ["b&", "${1 + 1}</%text>"]
    assert refusal(main, {"size": 0}).startswith(f"{library}, line 3: size 0")
    assert set(tmp_path.rglob("*")) == before


def test_only_a_mako_file_is_run(write):
    code = ball("${1 + 1}")
    write("part.mako", code)
    assert geoms(write("a.xml", code)) == geoms(write("a.mako.xml", code)) == ["${1 + 1}"]
    assert geoms(write("b.xml", mjcf('<include file="part.mako"/>'))) == ["${1 + 1}"]
    assert geoms(write("A.MAKO", code)) == ["2"]
    assert "end its name in .mako" in refusal(write("c.xml", mjcf("<% size = 1 %>")))
    assert "is not a template" in refusal(write("a.xml", code), {"size": 1})


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("<!-- length -->\n${length}", 4, "'length' is not defined: give it in template_args"),
        ("\n${1 / 0}", 4, "ZeroDivisionError"),
        ("<%\na = 1\nb = {}['size']\n%>", 5, "KeyError: 'size'"),
        ("\n${1 +}", 4, "SyntaxError"),
        ("% for i in range(2):", 3, "Unterminated control keyword"),
        ('<%include file="lost.mako"/>', 3, "lost.mako"),
        ('% for i in (1, 0):\n<worldbody>\n<geom size="${i}"/></worldbody>\n% endfor', 5, "size 0"),
        ('<!-- ${"\\n" * 9} -->\n<option timestp="1"/>', 4, "timestp"),
    ],
)
def test_an_error_in_a_template_names_its_line(write, content, line, words):
    path = write("a.mako", mjcf(content))
    assert refusal(path).startswith(f"{path}, line {line}: ")
    assert words in refusal(path)


def test_a_misspelt_argument_is_warned_of(write, caplog):
    geoms(write("a.mako", ball(size="${opts.get('size', 1)}")), {"sise": 2})
    assert "never mentions the template_args ['sise']" in caplog.text


def test_a_model_that_leads_back_to_itself_is_refused(write):
    write("b.xml", attaching("a.xml"))
    assert "leads back to itself" in refusal(write("a.xml", attaching("b.xml")))
    write("b.xml", mjcf("<option/>"))
    assert "included twice" in refusal(write("a.xml", mjcf('<include file="b.xml"/>' * 2)))
    assert "RecursionError" in refusal(write("a.mako", '<%include file="a.mako"/>'))


def test_nesting_is_limited_across_files(write):
    def nest(depth, content):
        return "<body>" * depth + content + "</body>" * depth

    main = write(
        "a.xml", mjcf("<worldbody>" + nest(300, '<include file="b.xml"/>') + "</worldbody>")
    )
    write("b.xml", mjcf(nest(190, "")))
    assert files.compile_file(main).nbody == 491
    part = write("b.xml", mjcf(nest(300, "")))
    assert refusal(main).startswith(f"{part}, line 3: elements nest over 500 deep")
    for i in range(60):
        write(f"{i}.xml", mjcf(f'<include file="{i + 1}.xml"/>'))
    assert "files nest over 50 deep" in refusal(main.with_name("0.xml"))


def test_a_small_model_that_multiplies_is_refused(write):
    copies = '<replicate count="200">' * 3 + '<geom size="1"/>' + "</replicate>" * 3
    assert "over 1,000,000 elements" in refusal(write("a.xml", mjcf(copies)))
    for i in range(30):
        twice = "".join(f'<model name="{name}" file="{i + 1}.xml"/>' for name in "ab")
        write(f"{i}.xml", mjcf(f"<asset>{twice}</asset>"))
    assert "over 2,000 XML files" in refusal(write("30.xml", ball()).with_name("0.xml"))


def test_size_is_limited_for_a_file_for_all_files_and_for_a_template(write, monkeypatch):
    with write("a.xml", "").open("wb") as file:
        file.truncate(limits.BYTES + 1)
    assert "limit of 256 MiB" in refusal(file.name)
    monkeypatch.setattr(limits, "BYTES", 1000)
    write("b.xml", ball() + " " * 600)
    assert "over the limit" in refusal(write("a.xml", mjcf('<include file="b.xml"/>' + " " * 600)))
    assert "over the limit" in refusal(write("a.mako", "% while True:\n<geom/>\n% endwhile"))
