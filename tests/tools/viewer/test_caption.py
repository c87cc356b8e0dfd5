"""The task's name and goal."""

import dataclasses

import pytest

import physics_tasks as pt
from physics_tasks.cli.main import main
from physics_tasks.tools.viewer.subjects import Subject
from tests.compose.models import environment, hopper
from tests.tools.viewer import puck


@dataclasses.dataclass
class Undocumented(puck.Puck):
    size: int = 1


def test_a_task_has_its_name_and_its_goal_with_the_settings_that_this_names():
    goal = "Get up, and stand or move forward at move_speed m/s. Here move_speed = 8."
    assert Subject("walker-run").caption == ("walker-run", goal)


def test_a_task_without_a_docstring_has_its_class_s_name_and_no_goal():
    env = pt.Environment(pt.Physics.from_xml_string(puck.XML), Undocumented())
    assert Subject(env).caption == ("Undocumented", "")
    assert Subject(puck.make()).caption == ("Puck", "")


@pytest.mark.parametrize(("given", "goal"), [(None, ""), ("Hop\n  high.\n\nMore.", "Hop high.")])
def test_a_composed_task_has_only_the_description_that_it_was_given(given, goal):
    assert Subject(environment(hopper(), description=given), "mine").caption == ("mine", goal)


def test_a_model_file_says_that_it_has_no_goal(tmp_path):
    (path := tmp_path / "ball.xml").write_text("<mujoco model='ball'/>")
    assert Subject(path).caption.title.endswith("/ball.xml")
    assert "no task" in Subject(path).caption.goal
    assert Subject(pt.load_model(path, reward=lambda physics: 1.0)).caption == ("ball", "")


def test_a_gymnasium_environment_has_the_goal_from_its_manual_page():
    assert Subject("Hopper-v5").caption.goal.startswith("The goal is to make hops")


def test_any_text_becomes_one_short_line_that_can_be_drawn():
    env = environment(hopper(), description="word " * 99)
    title, goal = Subject(env, "x" * 99 + "a\nb\0\udcff").caption
    assert (len(title), title[-6:]) == (80, "xa b??")
    assert (len(goal) <= 240, goal[-7:]) == (True, "word...")


def test_the_command_gives_the_name_and_the_back_end(monkeypatch):
    seen = {}
    monkeypatch.setattr(pt, "view", lambda env, _, **given: seen.update(given, on=env.backend))
    main(["view", "cartpole", "swingup", "--backend", "compiled"])
    assert (seen["title"], seen["on"]) == ("cartpole-swingup", "compiled")
    assert seen["planner_options"] == {}
