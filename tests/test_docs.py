"""The manual's code runs, and its links lead somewhere."""

import inspect
import pkgutil
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import physics_tasks as pt
from physics_tasks import compose, wrappers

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
def test_the_catalogue_is_current(tmp_path, menagerie):
    subprocess.run([sys.executable, ROOT / "docs" / "make_catalogue.py", tmp_path], check=True)
    stale = (tmp_path / "catalogue.md").read_text() != (ROOT / "docs/catalogue.md").read_text()
    assert not stale, "run python docs/make_catalogue.py"


def test_the_reference_asks_for_every_public_name():
    public = {*pt.__all__, *pt._HOMES, *pt._PACKAGES, "arrays", "compose.term.term"}
    public |= {f"compose.{n}" for n in compose.__all__ if inspect.ismodule(getattr(compose, n))}
    public |= {f"wrappers.{module.name}" for module in pkgutil.iter_modules(wrappers.__path__)}
    listed = re.findall(r"^::: physics_tasks\.(\S+)", (ROOT / "docs/api.md").read_text(), re.M)
    assert set(listed) == public - {"wrappers.history"}


@pytest.mark.slow
def test_every_script_finds_the_names_that_it_imports(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    for folder in ("benchmarks", "docs", "examples"):
        for script in ROOT.glob(f"{folder}/*.py"):
            assert runpy.run_path(str(script))["__doc__"], script
