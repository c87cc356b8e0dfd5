import runpy
from pathlib import Path

import pytest
from PIL import Image

from physics_tasks import suite

DOCS = Path(__file__).parents[1] / "docs"


def test_the_gallery_shows_every_domain_and_its_tasks():
    page = (DOCS / "gallery.md").read_text(encoding="utf-8")
    for domain, tasks in suite.TASKS_BY_DOMAIN.items():
        assert (DOCS / f"images/gallery/{domain}.webp").exists()
        assert " ".join(f"`{task}`" for task in tasks) in page.split(f"**{domain}**")[1]


@pytest.mark.slow
def test_the_script_makes_a_gallery_and_a_clip(tmp_path):
    script = runpy.run_path(str(DOCS / "make_pictures.py"))
    script["make_gallery"](tmp_path, ["pendulum"])
    script["make_clip"](tmp_path, steps=4)
    assert "(images/gallery/pendulum.webp)" in (tmp_path / "gallery.md").read_text()
    with Image.open(tmp_path / "images/walker-walk.webp") as clip:
        assert clip.n_frames == 3
