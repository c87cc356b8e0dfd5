import pytest

import physics_tasks as pt


@pytest.fixture(autouse=True)
def no_renderer_is_chosen(monkeypatch):
    for name in ("PHYSICS_TASKS_RENDERER", "MUJOCO_GL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def patched():
    with pt.patch_dm_control() as patch:
        yield patch
