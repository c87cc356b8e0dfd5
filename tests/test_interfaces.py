"""What a type checker sees of the package, and what its modules may see of each other."""

import ast
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.wrappers import frame_stack, pixels

ROOT = Path(__file__).parents[1]
SOURCES = [*(ROOT / "physics_tasks").rglob("*.py"), *(ROOT / "suite").rglob("*.py")]

# Private names of ours that dm_control, PyBullet, lxml, MuJoCo and named tuples have too.
ALSO_OTHER_LIBRARIES = {
    *("_n_sub_steps", "_client", "_Element", "_rebuild", "_reduce", "_address", "_fields"),
    "_warnings",
}

MAKERS = {
    "one": 'suite.load("walker", "walk")',
    "many": 'suite.load_batch("walker", "walk", 4)',
    "made": 'pt.make("walker-walk")',
    "batched": "pt.batch(made, 4)",
}
RIGHT = """
    {env}.reset(seed=1)
    {env}.step({env}.action_spec().generate_value())
    {env}.restore({env}.snapshot())
    {env}.render(height=8, width=8, camera_id=0).shape
    {env}.physics.forward()
    {env}.info, {env}.batch_shape, {env}.step_limit, {env}.task.random, {env}.control_timestep()
    pt.Planner({env})
"""
MISSPELT = """
    {env}.no_such_method()
    {env}.reset(sed=1)
    {env}.render(hieght=8)
    {env}.physics.foward()
    {env}.snapshot().sav("file")
    pt.Plannner({env})
    pt.Planner({env}, horizzon=3)
    suite.walkker
"""


def lines(template):
    return [
        line.format(env=env) for env in MAKERS for line in textwrap.dedent(template).split("\n")
    ]


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    """What mypy says of each line of a user's program."""
    public = [f"pt.{name}" for name in {*pt.__all__, *pt._HOMES, *pt._PACKAGES}]
    public += [f"suite.{name}" for name in (*suite.__all__, *suite._LISTS, *suite._MODULES)]
    program = ["import physics_tasks as pt", "from physics_tasks import suite"]
    program += [f"{name} = {call}" for name, call in MAKERS.items()]
    program += [*lines(RIGHT), *lines(MISSPELT), *(f"reveal_type({name})" for name in public)]
    folder = tmp_path_factory.mktemp("typed")
    (folder / "program.py").write_text("\n".join(program))
    command = [sys.executable, "-m", "mypy", folder / "program.py", "--follow-imports=silent"]
    command += ["--cache-dir", folder / "cache"]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    said = dict.fromkeys(filter(None, program), "")
    for number, message in re.findall(r"program\.py:(\d+): (.*)", output):
        said[program[int(number) - 1]] += message
    return said


@pytest.mark.slow
@pytest.mark.xdist_group("mypy")
def test_a_type_checker_faults_each_misspelling_and_nothing_else(checked):
    faulted = {line for line, said in checked.items() if "error:" in said}
    assert faulted == set(filter(None, lines(MISSPELT)))


@pytest.mark.slow
@pytest.mark.xdist_group("mypy")
def test_a_type_checker_knows_every_public_name(checked):
    types = {line: said for line, said in checked.items() if line.startswith("reveal_type")}
    assert all("Revealed type" in said for said in types.values())
    assert [line for line, said in types.items() if re.search(r'"(Any|\S*object)"', said)] == []


def test_a_wrapped_batch_is_a_batch_and_a_wrapped_environment_is_not():
    envs = suite.load_batch("cartpole", "balance", 2)
    one = frame_stack.Wrapper(suite.load("cartpole", "balance"), 2)
    for wrapped in (frame_stack.Wrapper(pixels.Wrapper(envs), 2), pt.batch(one, 2)):
        assert isinstance(wrapped, pt.BatchEnvironment)
        assert (wrapped.num_envs, wrapped.batch_shape) == (2, (2,))
    assert isinstance(one, pt.Env)
    assert not isinstance(one, pt.BatchEnvironment)


def private_uses(text):
    """The private names that some code reads from elsewhere and does not define itself."""
    nodes = list(ast.walk(ast.parse(text)))
    defined = {n.name for n in nodes if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    defined |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    used = {name.name for n in nodes if isinstance(n, ast.ImportFrom) for name in n.names}
    for node in nodes:
        if isinstance(node, ast.Attribute):
            is_own = ast.unparse(node.value) in ("self", "cls", "super()")
            (defined if is_own else used).add(node.attr)
    return {name for name in used - defined if re.match("_[^_]", name)}


def test_no_module_uses_a_private_name_of_another():
    assert private_uses("from a import _b\nenvs._template._steps") == {"_b", "_template", "_steps"}
    texts = {path: path.read_text() for path in SOURCES}
    ours = set(re.findall(r"(?:def |class |self\.|^ *)(_\w+)", "\n".join(texts.values()), re.M))
    ours -= ALSO_OTHER_LIBRARIES
    found = {path.name: private_uses(text) & ours for path, text in texts.items()}
    assert {name: uses for name, uses in found.items() if uses} == {}
