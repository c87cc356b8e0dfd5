"""Under `--json`, standard output is one JSON document whatever else is printed."""

import json
import os
import subprocess
import sys

import pytest

NOISY = """
import ctypes, os, subprocess, sys
from physics_tasks import suite

def shout(when):
    print(when, "print")
    print(when, "original", file=sys.__stdout__)
    os.write(1, f"{when} descriptor\\n".encode())
    ctypes.CDLL(None).puts(f"{when} C".encode())
    subprocess.run(["echo", when, "child"])

shout("import")

@suite.register("noisy", "task")
def task(random=None):
    shout("task")
    return suite.load("pendulum", "swingup", {"random": random, "time_limit": 0.1})

def act(time_step):
    shout("policy")
    return 0 * time_step.observation["velocity"]
"""
ENDLESS = """
from physics_tasks import suite

@suite.register("endless", "walk")
def walk(random=None):
    env = suite.load("walker", "walk")
    env.task.move_speed = float("inf")
    return env
"""
WAYS = ("print", "original", "descriptor", "C", "child")
COMMANDS = {
    "list": ["import"],
    "info noisy task": ["task"],
    "run noisy task --policy noisy:act": ["task", "policy"],
    "check noisy task --steps 2": ["task"],
    "bench noisy task --envs 2 --steps 2": ["task"],
    "collect noisy task --episodes 1 --policy noisy:act": ["task", "policy"],
}


@pytest.fixture
def python(tmp_path):
    (tmp_path / "noisy.py").write_text(NOISY)
    (tmp_path / "late.py").write_text("import atexit, noisy; atexit.register(noisy.shout, 'exit')")
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}

    def python(*words):
        command = [sys.executable, *words]
        return subprocess.run(command, cwd=tmp_path, env=buffered, capture_output=True, text=True)

    return python


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
def test_all_other_text_goes_to_standard_error(python, command):
    done = python("-m", "physics_tasks", *command.split(), "--import", "late.py", "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)
    for when in ("import", *COMMANDS[command], "exit"):
        assert [way for way in WAYS if f"{when} {way}" not in done.stderr] == []


def test_a_failure_leaves_standard_output_empty(python):
    done = python("-m", "physics_tasks", "run", "nothing", "--import", "late.py", "--json")
    assert (done.returncode, done.stdout) == (1, "")


def test_without_json_a_print_stays_on_standard_output(python):
    done = python("-m", "physics_tasks", "list", "--import", "noisy.py")
    assert [way for way in WAYS if f"import {way}" not in done.stdout] == []


def test_a_caller_in_python_gets_its_standard_output_back(python):
    call = "main(['list', '--import', 'noisy.py', '--json'])"
    done = python("-c", f"from physics_tasks.cli.main import main; print(1); {call}; print(2)")
    first, *document, last = done.stdout.splitlines()
    assert (first, last) == ("1", "2")
    assert json.loads("".join(document))


def test_infinity_is_null_since_json_has_none(python, tmp_path):
    (tmp_path / "endless.py").write_text(ENDLESS)
    words = ("info", "endless", "walk", "--import", "endless.py", "--json")
    assert json.loads(python("-m", "physics_tasks", *words).stdout)["settings"] == {
        "move_speed": None
    }
