"""The manual's code runs, and its links lead somewhere."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def code(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.S | re.M))


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if code(page)], ids=lambda p: p.name)
def test_a_pages_python_runs_from_top_to_bottom(page, tmp_path, monkeypatch, menagerie):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    (tmp_path / "page.py").write_text(code(page))
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_links_lead_to_files_and_the_readme_lists_every_page():
    links = {
        page: {
            (page.parent / target).resolve()
            for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
        }
        for page in PAGES
    }
    assert [target for targets in links.values() for target in targets if not target.exists()] == []
    assert set(ROOT.glob("docs/*.md")) <= links[ROOT / "README.md"]


@pytest.mark.slow
def test_the_generated_pages_are_current(tmp_path, menagerie):
    subprocess.run([sys.executable, ROOT / "docs" / "generate.py", tmp_path], check=True)
    for name in ("api.md", "catalogue.md"):
        stale = (tmp_path / name).read_text() != (ROOT / "docs" / name).read_text()
        assert not stale, "run python docs/generate.py"


@pytest.mark.slow
def test_every_script_finds_the_names_that_it_imports(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    for folder in ("benchmarks", "docs", "examples"):
        for script in ROOT.glob(f"{folder}/*.py"):
            assert runpy.run_path(str(script))["__doc__"], script
