"""A kernel is never stale, and hooks that cannot be traced run just as they would have."""

import collections
import functools
import itertools
import math
import operator
import os
import random
import sys
import time
import types

import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks.compose import ComposedTask, terms
from physics_tasks.jit import crew, kernel
from tests import toys

GAIN, WEIGHTS, LOG = 1.0, np.ones(3), []
COUNTER, STREAM, HELD = itertools.count(), random.Random(), {}
CURVE = np.poly1d([1, 2])
config = types.ModuleType("config")
HERE = sys.modules[__name__]


class Settings:
    __slots__ = ("gain",)

    def __init__(self):
        self.gain = 1.0


class Base(pt.ArrayTask):
    factor = 1.0

    def get_observation(self, physics):
        return {"position": physics.data.qpos}

    def get_reward(self, physics):
        return self.read(self, physics) + 0 * physics.data.time

    def method(self):
        return 1.0

    @property
    def indirect(self):
        return self._hidden


def helper(gain=1.0):
    return gain


def closure():
    gain = 1.0

    def change(*_):
        nonlocal gain
        gain = 2.0

    return lambda task, physics: gain, change


def switched(method):
    """A decorator whose setting lies in its closure, and which has yet to call the method."""
    settings = {"on": False}

    @functools.wraps(method)
    def wrapper(self, *args):
        return method(self, *args) if settings["on"] else np.ones(np.shape(args[0].data.time))

    wrapper.settings = settings
    return wrapper


def decorated_call():
    class Term:
        @switched
        def __call__(self, physics):
            return 2.0

    term = Term()
    return lambda t, p: term(p), lambda e, m: Term.__call__.settings.update(on=True)


def method_by_name():
    gains = [1.0]
    parts = types.SimpleNamespace(first=lambda: gains[0])
    return lambda t, p: getattr(parts, "FIRST".lower())(), lambda e, m: gains.insert(0, 2.0)


def key_of_a_dict():
    weights = {(settings := Settings()): 1.0}
    return lambda t, p: next(iter(weights)).gain, lambda e, m: setattr(settings, "gain", 2.0)


class Heir(Base):
    def method(self):
        return super().method()


def matches(task, physics):
    match task.settings:
        case Settings(gain=found):
            return found


def accumulates(task, physics):
    total = np.zeros(physics.batch_shape or 1)
    total += task.gain + physics.data.qvel[..., 0]
    return total.reshape(physics.batch_shape)


def imported(task, physics):
    import tests.toys as module

    return module.GAIN


def make(read, rows, backend="compiled"):
    task = type("Own", (Heir,), {"__module__": "__main__"})()
    task.read, task.gain, task._hidden, task.settings = read, 1.0, 1.0, Settings()
    task.nested = {"a": [1.0, np.ones(2)], "long": [1.0] * 50, "set": {1}}
    task.queue = collections.deque([1.0])
    env = pt.Environment(toys.slider(), task, backend=backend)
    env.physics.gain, task.episode.gain = 1.0, 1.0
    return pt.batch(env, rows, 0) if rows else env


def reward(env):
    return np.mean(env.step(np.zeros((*env.batch_shape, 2))).reward)


def write_size(env, patch):
    sizes = env.physics.expand("site_size") if env.batch_shape else env.physics.model.site_size
    sizes[..., 1, 0] *= 2


def doubled(*_):
    return 2.0


# What the hook reads, which gives 1, and a change that makes it give 2.
CHANGES = {
    "attribute": (lambda t, p: t.gain, lambda e, m: setattr(e.task, "gain", 2)),
    "property": (lambda t, p: t.indirect, lambda e, m: setattr(e.task, "_hidden", 2.0)),
    "class": (lambda t, p: t.factor, lambda e, m: m.setattr(Base, "factor", 2.0)),
    "subclass": (lambda t, p: t.factor, lambda e, m: setattr(type(e.task), "factor", 2.0)),
    "shadow": (lambda t, p: t.factor, lambda e, m: setattr(e.task, "factor", 2.0)),
    "method": (lambda t, p: t.method(), lambda e, m: m.setattr(Base, "method", doubled)),
    "new on a base": (
        lambda t, p: getattr(t, "more", 1),
        lambda e, m: m.setattr(Base, "more", 2, False),
    ),
    "new in a module": (
        lambda t, p: getattr(config, "more", 1),
        lambda e, m: m.setattr(config, "more", 2, False),
    ),
    "match": (matches, lambda e, m: setattr(e.task.settings, "gain", 2.0)),
    "accumulated": (accumulates, lambda e, m: setattr(e.task, "gain", 2.0)),
    "function": (lambda t, p: 1, lambda e, m: setattr(e.task, "read", doubled)),
    "slot": (lambda t, p: t.settings.gain, lambda e, m: setattr(e.task.settings, "gain", 2.0)),
    "item": (lambda t, p: t.nested["a"][0], lambda e, m: e.task.nested["a"].insert(0, 2.0)),
    "long list": (lambda t, p: t.nested["long"][-1], lambda e, m: e.task.nested["long"].append(2)),
    "set": (lambda t, p: len(t.nested["set"]), lambda e, m: e.task.nested["set"].add(5)),
    "key": (lambda t, p: t.nested.get("b", 1), lambda e, m: e.task.nested.update(b=2)),
    "deque": (lambda t, p: t.queue[-1], lambda e, m: e.task.queue.append(2.0)),
    "array": (lambda t, p: t.nested["a"][1][1], lambda e, m: e.task.nested["a"][1].fill(2)),
    "global": (lambda t, p: GAIN, lambda e, m: m.setattr(HERE, "GAIN", 2.0)),
    "global array": (lambda t, p: WEIGHTS[0], lambda e, m: WEIGHTS.fill(2)),
    "builtin": (lambda t, p: abs(1), lambda e, m: m.setattr(HERE, "abs", doubled, False)),
    "module": (lambda t, p: config.GAIN, lambda e, m: m.setattr(config, "GAIN", 2.0)),
    "library": (lambda t, p: math.exp(0), lambda e, m: m.setattr(math, "exp", doubled)),
    "import": (imported, lambda e, m: m.setattr(toys, "GAIN", 2.0)),
    "default": (lambda t, p: helper(), lambda e, m: m.setattr(helper, "__defaults__", (2.0,))),
    "code": (lambda t, p: helper(), lambda e, m: m.setattr(helper, "__code__", doubled.__code__)),
    "closure": closure,
    "decorated __call__": decorated_call,
    "method by name": method_by_name,
    "key of a dict": key_of_a_dict,
    "getattr": (
        lambda t, p: getattr(t, "GAIN".lower()),
        lambda e, m: setattr(e.task, "gain", 2),
    ),
    "missing": (lambda t, p: getattr(t, "extra", 1), lambda e, m: setattr(e.task, "extra", 2)),
    "attrgetter": (
        functools.partial(lambda get, t, p: get(t), operator.attrgetter("settings.gain")),
        lambda e, m: setattr(e.task.settings, "gain", 2.0),
    ),
    "environ": (lambda t, p: float(os.environ.get("GAIN", 1)), lambda e, m: m.setenv("GAIN", "2")),
    "physics": (lambda t, p: p.gain, lambda e, m: setattr(e.physics, "gain", 2.0)),
    "variable": (lambda t, p: t.episode.gain, lambda e, m: setattr(e.task.episode, "gain", 2)),
    "model": (lambda t, p: p.named.model.site_size["skin", 0] / 0.11, write_size),
}


@pytest.fixture(autouse=True)
def _fresh(monkeypatch):
    for module in (config, toys):
        monkeypatch.setattr(module, "GAIN", 1.0, raising=False)
    monkeypatch.setattr(HERE, "WEIGHTS", np.ones(3))
    monkeypatch.setattr(HERE, "LOG", [])


@pytest.mark.parametrize("rows", [0, 2])
@pytest.mark.parametrize("name", CHANGES)
def test_a_change_to_what_a_hook_reads_takes_effect_at_the_next_step(name, rows, monkeypatch):
    read, change = CHANGES[name]() if callable(CHANGES[name]) else CHANGES[name]
    (env := make(read, rows)).reset()
    assert reward(env) == 1
    assert env.untraced() is None
    change(env, monkeypatch)
    assert reward(env) == 2


def scaled_reward(settings, physics):
    return settings["gain"] + 0 * physics.data.time


@pytest.mark.parametrize("rows", [0, 2])
@pytest.mark.parametrize("form", ["lambda", "partial", "decorated"])
def test_a_hook_that_is_no_plain_method_is_watched(form, rows):
    env, settings = make(None, rows), {"gain": 1.0}
    if form == "decorated":
        type(env.task).get_reward = switched(lambda task, physics: 2 + 0 * physics.data.time)
        settings = type(env.task).get_reward.settings
    elif form == "partial":
        env.task.get_reward = functools.partial(scaled_reward, settings)
    else:
        env.task.get_reward = lambda physics: scaled_reward(settings, physics)
    env.reset()
    assert (reward(env), env.untraced()) == (1, None)
    settings.update(gain=2.0, on=True)
    assert reward(env) == 2
    env.task.get_reward = lambda physics: 3 + 0 * physics.data.time
    assert reward(env) == 3


def test_a_trace_goes_on_when_the_back_end_compiles_for_a_field(monkeypatch):
    (env := make(lambda task, physics: 1, 0)).reset()
    reward(env)
    monkeypatch.setattr(crew, "_kernel", crew._kernel.__wrapped__)
    monkeypatch.setattr(kernel, "_remembered", kernel._remembered.__wrapped__)
    env.task.read = lambda task, physics: physics.data.xpos[..., 0, 0] + 2
    assert (reward(env), env.untraced()) == (2, None)


@pytest.mark.parametrize(
    "read", [lambda t, p: p.model.hfield("dip").data[0, 0], lambda t, p: p.model.ptr.hfield_data[0]]
)
def test_a_height_field_that_is_read_past_the_models_views_is_watched(read):
    asset = '<asset><hfield name="dip" nrow="2" ncol="2" size="1 1 1 1"/></asset></mujoco>'
    physics, task = pt.Physics.from_xml_string(toys.SLIDER.replace("</mujoco>", asset)), Base()
    task.read = read
    (env := pt.Environment(physics, task, backend="compiled")).reset()
    assert (reward(env), env.untraced()) == (0, None)
    env.physics.model.hfield_data[0] = 1
    assert reward(env) == 1


def test_an_array_among_a_terms_settings_is_watched():
    low = np.array([-9.0])
    within = terms.within(terms.height("puck"), low)
    task = ComposedTask({"height": terms.height("puck")}, within)
    (env := pt.Environment(toys.slider(), task, backend="compiled")).reset()
    low.shape = ()
    assert (reward(env), env.untraced()) == (1, None)
    low[...] = 9
    assert reward(env) == 0


def test_a_setting_that_changes_at_every_step_is_followed_without_a_trace_each():
    (env := make(lambda task, physics: task.gain, 2)).reset()
    for step in range(30):
        env.task.gain = step
        assert reward(env) == step
    assert "changes too often" in env.untraced()
    for _ in range(1100):
        reward(env)
    assert env.untraced() is None


@pytest.mark.parametrize("rows", [0, 2])
def test_seeding_each_episode_keeps_the_kernel_and_gives_that_seeds_draws(rows):
    def draws(task, physics):
        return task.random.uniform(size=physics.batch_shape)

    env, on_mujoco = make(draws, rows), make(draws, rows, "mujoco")
    for seed in range(12):
        env.reset(seed=seed), on_mujoco.reset(seed=seed)
        assert reward(env) == reward(on_mujoco)
    assert env.untraced() is None


def counts_in_global(task, physics):
    global GAIN
    GAIN += 1
    return GAIN


def logs(task, physics):
    LOG.append(physics.position())
    return len(LOG)


def adds_to_array(task, physics):
    WEIGHTS[0] += 1
    return WEIGHTS[0]


def counts_in_module(task, physics):
    config.GAIN += 1
    return config.GAIN


def adds_in_helper(task, physics):
    def add(to):
        to += physics.data.time

    add(total := np.zeros(physics.batch_shape))
    return total


def prints(task, physics):
    sys.stdout.write("step")
    return 1


def swallows(task, physics):
    try:
        return float(physics.data.time.max())
    except:  # noqa: E722
        return 0.02


UNTRACED = {
    counts_in_global: "sets the global GAIN",
    logs: "a change in LOG",
    adds_to_array: "a change in WEIGHTS",
    counts_in_module: "a change in config.GAIN",
    adds_in_helper: "into a plain array",
    prints: "reads sys.stdout",
    (lambda t, p: CURVE(1.0)): "CURVE, a poly1d",
    (lambda t, p: p.data.time / p.batch_shape[0]): "the number of rows",
    swallows: "needs the value",
    (lambda t, p: next(COUNTER)): "COUNTER, a count",
    (lambda t, p: STREAM.random()): "STREAM, a Random",
    (lambda t, p: np.random.rand()): "np.random.rand",
    (lambda t, p: random.Random(0).random()): "uses random.Random",
    (lambda t, p: time.time() > 0): "calls time.time",
    (lambda t, p: vars(t)["gain"]): "vars",
    (lambda t, p: p.data.qpos[0, 1] > 9): "mixes the numbers of several rows",
    (lambda t, p: (p.data.time > 9).any()): "mixes the numbers of several rows",
    (lambda t, p: np.arange(*p.batch_shape)): "a row's place",
    (lambda t, p: p.forward() or 1): "has the physics compute",
}


@pytest.mark.parametrize("read", UNTRACED, ids=UNTRACED.values())
def test_hooks_that_cannot_be_traced_run_once_a_step_in_python(read, monkeypatch, capsys):
    outcomes = []
    for backend in ("mujoco", "compiled"):
        monkeypatch.setattr(HERE, "GAIN", 1.0)
        config.GAIN, WEIGHTS[0], LOG[:] = 1.0, 1, []
        monkeypatch.setattr(HERE, "COUNTER", itertools.count())
        np.random.seed(0), STREAM.seed(0)
        (env := make(read, 2, backend)).reset()
        outcomes.append(([reward(env) for _ in range(3)], capsys.readouterr().out))
    assert outcomes[0] == outcomes[1]
    assert UNTRACED[read] in (reason := env.untraced())
    assert __file__ in reason or " rows" in reason


@pytest.mark.parametrize("rows", [0, 2])
def test_a_view_that_a_hook_holds_is_not_taken_for_a_constant(rows):
    (env := make(lambda task, physics: HELD["place"][..., 1], rows)).reset()
    HELD["place"] = env.physics.data.xpos[..., 1, 1:]
    env.physics.data.qpos[..., 1] = 1
    assert reward(env) == pytest.approx(env.physics.data.xpos[..., 1, 2].mean())
    assert "may change within a step" in env.untraced()


def test_a_cache_that_a_hook_fills_once_does_not_keep_it_from_being_traced():
    def read(task, physics):
        if not hasattr(task.settings, "gain"):
            task.settings.gain = physics.model.name2id("puck", "body")
        return task.settings.gain

    env = make(read, 0)
    del env.task.settings.gain
    env.reset()
    assert [reward(env), reward(env)] == [1, 1]
    assert env.untraced() is None
