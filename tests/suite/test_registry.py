import pickle

import pytest

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.suite import registry
from tests import toys
from tests.compare import assert_same_future


@pytest.fixture
def slider(monkeypatch):
    monkeypatch.setitem(registry.DOMAINS, "slider", {})

    @suite.register("slider", "reach", tags=["easy"])
    def reach(distance=0.3):
        return pt.Environment(toys.slider(), toys.Reach(distance), time_limit=1, n_sub_steps=2)


def test_a_registered_task_is_listed_and_takes_the_usual_keywords(slider):
    assert ("slider", "reach") in set(suite.ALL_TASKS) & set(suite.EASY) & set(suite.EXTRA)
    assert suite.TASKS_BY_DOMAIN["slider"] == ("reach",)
    env = suite.load("slider", "reach", {"random": 4, "time_limit": 0.2, "distance": 0.3})
    assert_same_future(env, toys.make(random=4), toys.actions(25))
    assert suite.load_batch("slider", "reach", 2, task_kwargs={"distance": 2}).task.reach == 2


def test_a_name_cannot_be_taken_twice(slider):
    with pytest.raises(ValueError, match="registered already"):
        suite.register("slider", "reach")(toys.make)


@pytest.mark.parametrize(
    ("arguments", "nearest"),
    [
        (("waker", "walk"), "walker"),
        (("walker", "wlak"), "walk"),
        (("walker", "walk", {"timelimit": 1}), "time_limit"),
        (("walker", "walk", None, {"flat_observations": True}), "flat_observation"),
    ],
)
def test_an_unknown_name_suggests_the_nearest(arguments, nearest):
    with pytest.raises((ValueError, TypeError), match=f"did you mean '{nearest}'"):
        suite.load(*arguments)


@pytest.mark.parametrize("pair", suite.ALL_TASKS, ids=" ".join)
def test_a_factory_can_be_sent_to_another_process(pair):
    assert pickle.loads(pickle.dumps(registry.find(*pair))).name == "-".join(pair)


def test_without_dm_control_the_error_names_the_command(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(ModuleNotFoundError, match="pip install --no-deps dm_control"):
        suite.load("walker", "walk")


def test_a_domains_tasks_use_the_model_and_the_physics_that_a_program_puts_there(monkeypatch):
    model, assets = suite.walker.get_model_and_assets()
    renamed = model.replace(b'model="planar walker"', b'model="mine"')
    monkeypatch.setattr(suite.walker, "get_model_and_assets", lambda: (renamed, assets))
    monkeypatch.setattr(suite.walker, "Physics", type("Mine", (suite.walker.Physics,), {}))
    physics = suite.load("walker", "walk").physics
    assert (physics.model.name, type(physics).__name__) == ("mine", "Mine")
