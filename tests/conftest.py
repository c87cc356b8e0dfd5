import importlib.util
import os
import signal

import pytest

# A run in the background starts deaf to Ctrl-C, and would hand that down to its children.
signal.signal(signal.SIGINT, signal.default_int_handler)

# pybullet has a wheel for Python 3.11 only. In CI its absence is an error like any other.
if not importlib.util.find_spec("pybullet") and not os.environ.get("CI"):
    collect_ignore_glob = ["adapters/test_bullet*.py"]


def pytest_addoption(parser):
    parser.addoption("--whole", action="store_true", help="also run the slow tests, as CI does")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--whole"):
        slow = [item for item in items if item.get_closest_marker("slow")]
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
        config.hook.pytest_deselected(items=slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A test that needs a missing part, such as OpenGL, is skipped. In CI it fails."""
    report = yield
    if os.environ.get("CI"):
        report.outcome = "failed" if report.skipped else report.outcome
    elif (
        report.failed and call.excinfo and "OpenGL could not be started" in str(call.excinfo.value)
    ):
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, "there is no OpenGL")
    return report


@pytest.fixture(autouse=True)
def working_directory_stays_empty(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cwd")
    monkeypatch.chdir(folder)
    yield
    assert not list(folder.iterdir())


@pytest.fixture
def batches_made(monkeypatch):
    """The name of the back end of each batch that the test goes on to make."""
    from physics_tasks import backends

    names, batched = [], backends.batched

    def noting(*args, **kwargs):
        backend = batched(*args, **kwargs)
        names.append(backend.name)
        return backend

    monkeypatch.setattr(backends, "batched", noting)
    return names
