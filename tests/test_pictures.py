import runpy
from pathlib import Path

import pytest
from PIL import Image

from physics_tasks import suite

DOCS = Path(__file__).parents[1] / "docs"


def test_the_catalogue_shows_every_domain_and_its_tasks():
    page = (DOCS / "catalogue.md").read_text(encoding="utf-8")
    for domain, tasks in suite.TASKS_BY_DOMAIN.items():
        assert f"(images/gallery/{domain}.webp)" in page
        section = page.split(f"\n## {domain}\n")[1].split("\n## ")[0]
        assert [task for task in tasks if f"| `{task}` |" not in section] == []


@pytest.mark.slow
def test_the_script_makes_a_gallery_and_a_clip(tmp_path):
    script = runpy.run_path(str(DOCS / "make_pictures.py"))
    script["make_gallery"](tmp_path, ["pendulum"])
    script["make_walker_clip"](tmp_path, steps=4)
    with Image.open(tmp_path / "gallery/pendulum.webp") as still:
        assert still.size == (260, 195)
    with Image.open(tmp_path / "walker-walk.webp") as clip:
        assert clip.n_frames == 3
