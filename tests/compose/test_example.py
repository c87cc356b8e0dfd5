import runpy
from pathlib import Path

import av
import pytest

import physics_tasks as pt

ROOT = Path(__file__).parents[2]
EXAMPLE = runpy.run_path(str(ROOT / "examples" / "own_task.py"))


@pytest.mark.slow
def test_the_examples_rovers_catch_their_balls_on_film(tmp_path):
    returns = EXAMPLE["main"](tmp_path / "rovers.mp4")
    assert (returns > 100).all()  # Nearness alone gives under 1 a step.
    with av.open(str(tmp_path / "rovers.mp4")) as video:
        assert sum(1 for _ in video.decode(video=0)) == 100


def test_the_examples_task_is_sound():
    pt.check_task(EXAMPLE["make_env"])


def test_the_docs_show_the_examples_model():
    model = (ROOT / "examples" / "rover.xml").read_text()
    assert model in (ROOT / "docs" / "own-task.md").read_text()
