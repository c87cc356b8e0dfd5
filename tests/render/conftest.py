import pytest


@pytest.fixture(autouse=True)
def no_renderer_is_chosen(monkeypatch):
    monkeypatch.delenv("PHYSICS_TASKS_RENDERER", raising=False)
    monkeypatch.delenv("MUJOCO_GL", raising=False)
