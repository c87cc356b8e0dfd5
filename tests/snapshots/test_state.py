"""Whatever a task keeps reaches every row and every snapshot, or is refused."""

import collections
import copy
import dataclasses
import functools
import itertools
import pickle
from fractions import Fraction
from pathlib import Path

import mujoco
import numpy as np
import pytest
import scipy

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.compose import ComposedTask, terms
from physics_tasks.environment.array_batch import ArrayBatch
from physics_tasks.environment.loop_batch import LoopBatch
from tests import toys
from tests.compare import assert_close, assert_same_future, assert_same_step, row


class Goal(pt.ArrayTask):
    def initialize_episode(self, physics):
        self.episode.goal = self.draw()

    def draw(self):
        return self.random.uniform(-1, 1)

    def get_observation(self, physics):
        return {"position": physics.data.qpos}

    def get_reward(self, physics):
        return self.dense(physics)

    def dense(self, physics):
        return -abs(physics.data.qpos[..., 0] - self.episode.goal)


def assert_rows_equal_singles(envs, make, steps=14):
    singles = [make(seed) for seed in envs.seeds]
    for actions in toys.actions(steps, len(singles)):
        batched = envs.step(actions)
        for i, env in enumerate(singles):
            assert_same_step(row(batched, i), env.step(actions[i]), 1e-12)


def _through_default(task):
    return lambda physics, task=task: task.dense(physics)


def _through_two_closures(task):
    def inner(physics):
        return task.dense(physics)

    return lambda physics: inner(physics)


TIES = {
    "method": lambda task: task.dense,
    "closure": lambda task: lambda physics: task.dense(physics),
    "default": _through_default,
    "keyword default": lambda task: lambda physics, *, task=task: task.dense(physics),
    "closure over a dict": lambda task: (lambda d: lambda physics: d[0](physics))({0: task.dense}),
    "nested closure": _through_two_closures,
    "partial": lambda task: functools.partial(Goal.dense, task),
    "closure over a method": lambda task: (lambda f: lambda physics: f(physics))(task.dense),
}


@pytest.mark.parametrize("tie", TIES)
@pytest.mark.parametrize("fast", [True, False])
def test_a_function_tied_to_the_task_is_tied_to_each_copy(tie, fast):
    hooks = {name: value for name, value in vars(Goal).items() if name[0] != "_"}

    class Tied(*([Goal] if fast else [type("Scalar", (pt.Task,), hooks)])):
        def __init__(self):
            self.rewards = {"main": [TIES[tie](self)]}

        def get_reward(self, physics):
            return self.rewards["main"][0](physics)

    env = toys.make(Tied)
    env.reset()
    envs = pt.batch(env, 3)
    assert isinstance(envs, ArrayBatch if fast else LoopBatch)
    assert_rows_equal_singles(envs, functools.partial(toys.make, Tied))
    pt.check_task(env)


def test_a_closure_still_shares_the_programs_own_variables():
    settings, drawn = {"start": 0.1}, []

    def start(physics, random):
        drawn.append(settings["start"])
        physics.data.qpos[0] = settings["start"]

    task = ComposedTask({"q": terms.joint_positions()}, terms.constant(0), initializers=[start])
    envs = pt.batch(toys.make(lambda: task), 2)
    envs.reset()
    settings["start"] = 0.2
    assert envs.reset().observation["q"][:, 0].tolist() == drawn[-2:] == [0.2, 0.2]


def near(random):
    return 0.0


def far(random):
    return 0.25


class Staged(Goal):
    def __init__(self):
        self.start = near

    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        physics.data.qpos[0] = self.start(self.random) + getattr(physics, "offset", 0)


@pytest.mark.parametrize(
    "carried", [lambda e: e, copy.deepcopy, lambda e: pickle.loads(pickle.dumps(e))]
)
def test_what_is_replaced_on_a_batchs_task_or_physics_reaches_its_resets(carried):
    envs = pt.batch(toys.make(Staged), 2)
    envs.reset()
    envs.task.start, envs.physics.offset = far, 0.125
    assert (carried(envs).reset().observation["position"][:, 0] == 0.375).all()


def test_a_replaced_stream_is_refused_and_the_batch_goes_on():
    envs = pt.batch(toys.make(Goal), 2)
    envs.task.random = 3
    with pytest.raises(ValueError, match=r"reset\(seed="):
        envs.reset()
    assert_rows_equal_singles(envs, functools.partial(toys.make, Goal))


@dataclasses.dataclass(slots=True)
class Slots:
    value: float = 0.0


def _in_closure():
    value = 0.0

    def write(new):
        nonlocal value
        value = new

    return write, lambda: value


def _tensor():
    return pytest.importorskip("torch").zeros(1, dtype=pytest.importorskip("torch").float64)


def _network():
    return pytest.importorskip("torch").nn.Linear(1, 1).double()


def _alias():
    array = np.zeros(1)
    return [array, {"again": array}]


def _with_view():
    array = np.zeros(2)
    return [array, array[1:]]


def _with_append():
    items = [0.0]
    return [items, items.append]


BOX = mujoco.mjtGeom.mjGEOM_BOX


@dataclasses.dataclass
class Keeper:
    """How a task makes something, and writes a number into it and reads it back."""

    make: object
    write: object
    read: object


KEEPERS = {
    "slots": Keeper(Slots, lambda k, v: setattr(k, "value", v), lambda k: k.value),
    "tensor": Keeper(_tensor, lambda k, v: k.fill_(v), lambda k: k.item()),
    "parameter": Keeper(_network, lambda k, v: k.bias.data.fill_(v), lambda k: k.bias.item()),
    "closure": Keeper(_in_closure, lambda k, v: k[0](v), lambda k: k[1]()),
    "alias": Keeper(_alias, lambda k, v: k[0].fill(v), lambda k: k[1]["again"][0]),
    "object array": Keeper(lambda: np.array([0.0, None]), lambda k, v: k.put(0, v), lambda k: k[0]),
    "complex": Keeper(lambda: [0j], lambda k, v: k.__setitem__(0, v * 1j), lambda k: k[0].imag),
    "view": Keeper(_with_view, lambda k, v: k[0].fill(v), lambda k: k[1][0]),
    "append": Keeper(_with_append, lambda k, v: k[1](v), lambda k: k[0][-1]),
    "objects in a deque": Keeper(
        lambda: collections.deque([Slots()], 3),
        lambda k, v: k.append(Slots(v)),
        lambda k: k[-1].value,
    ),
    "keyed by a path": Keeper(
        lambda: {Path("a"): 0.0}, lambda k, v: k.update({Path("a"): v}), lambda k: k[Path("a")]
    ),
    "keyed by MuJoCo's enum": Keeper(
        lambda: {BOX: 0.0}, lambda k, v: k.update({BOX: v}), lambda k: k[BOX]
    ),
    "records": Keeper(
        lambda: np.zeros(1, [("x", float)]), lambda k, v: k["x"].fill(v), lambda k: k["x"][0]
    ),
    "lambda": Keeper(
        lambda: [(lambda v: lambda: v)(0.0)],
        lambda k, v: k.__setitem__(0, lambda: v),
        lambda k: k[0](),
    ),
    "partial": Keeper(
        lambda: [functools.partial(float, 0)],
        lambda k, v: k.__setitem__(0, functools.partial(float, v)),
        lambda k: k[0](),
    ),
}


def keeping(name, base=pt.Task):
    keeper = KEEPERS[name]

    class Keeps(base):
        def __init__(self):
            self.kept = keeper.make()

        def initialize_episode(self, physics):
            keeper.write(self.kept, self.random.uniform())

        def get_observation(self, physics):
            return {"time": physics.time()}

        def get_reward(self, physics):
            keeper.write(self.kept, float(keeper.read(self.kept)) + 1)
            return float(keeper.read(self.kept))

    return Keeps


@pytest.mark.parametrize("name", KEEPERS)
@pytest.mark.parametrize("how", ["memory", "file", "copy", "batch"])
def test_what_a_task_keeps_is_in_its_snapshots_and_copies(name, how, tmp_path):
    task = keeping(name)
    env, other = toys.make(task), toys.make(task, 1)
    for one in (env, other):
        one.reset(), one.step(np.zeros(2))
    env.snapshot().save(tmp_path / "saved")
    if how == "batch":
        envs = pt.batch(env, 2, [3, 4])
        envs.reset()
        assert envs.step(np.zeros((2, 2))).reward.tolist() == [
            np.random.RandomState(seed).uniform() + 1 for seed in (3, 4)
        ]
        return
    if how == "copy":
        other = copy.deepcopy(env)
    else:
        other.restore(env.snapshot() if how == "memory" else pt.Snapshot.load(tmp_path / "saved"))
    assert_same_future(env, other, toys.actions(14))


@pytest.mark.parametrize("name", KEEPERS)
def test_the_same_in_an_array_task_is_refused_by_name(name):
    with pytest.raises(ValueError, match=r"initialize_episode sets self\.kept.*self\.episode"):
        pt.batch(toys.make(keeping(name, pt.ArrayTask)), 2).reset()


class Switches(toys.Classic):
    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        self.shape = [self.linear, self.square][self.random.randint(2)]
        self.start = [near, far][self.random.randint(2)]
        self.squash = [np.tanh, np.sin][self.random.randint(2)]
        self.view = physics.data.qpos[self.random.randint(2) :][:1]

    def linear(self, x):
        return x

    def square(self, x):
        return x * x

    def get_reward(self, physics):
        return self.squash(self.shape(self.view[0]) + self.start(None))


@pytest.mark.parametrize("seed", range(6))
def test_a_choice_of_method_function_or_view_is_restored(seed):
    env, other = toys.make(Switches, seed), toys.make(Switches, 9)
    env.reset(), other.reset()
    other.restore(env.snapshot())
    assert_same_future(env, other, toys.actions(14))


def test_a_file_restores_the_same_or_names_what_it_cannot(tmp_path):
    restored = 0
    for seed in range(12):
        env, other = toys.make(Switches, seed), toys.make(Switches, 9)
        env.reset(), other.reset()
        env.snapshot().save(tmp_path / "saved")
        if env.task.squash is not other.task.squash:
            with pytest.raises(ValueError, match=r"self\.squash has changed"):
                other.restore(pt.Snapshot.load(tmp_path / "saved"))
            continue
        other.restore(pt.Snapshot.load(tmp_path / "saved"))
        assert_same_future(env, other, toys.actions(5))
        restored += 1
    assert 3 < restored < 12


@dataclasses.dataclass
class Level:
    value: float


@pytest.mark.parametrize("kind", [Level, Slots, Fraction])
@pytest.mark.parametrize("how", ["own", "another's", "file"])
def test_restoring_a_choice_leaves_the_things_chosen_from_as_they_are(kind, how, tmp_path):
    levels = [kind(1), kind(2)]

    class Chooses(toys.Classic):
        def initialize_episode(self, physics):
            self.level = levels[self.random.randint(2)]

    env = toys.make(Chooses)
    env.reset(seed=0)
    snapshot, other = env.snapshot(), env if how == "own" else toys.make(Chooses)
    snapshot.save(tmp_path / "saved")
    other.reset(seed=1)
    assert other.task.level == kind(2)
    other.restore(pt.Snapshot.load(tmp_path / "saved") if how == "file" else snapshot)
    assert (other.task.level, levels) == (kind(1), [kind(1), kind(2)])


def test_a_restore_keeps_the_program_in_touch_with_what_it_gave_the_task():
    given, outer = {"weight": 1.0}, {"bonus": 0.0}

    class Weighted(toys.Classic):
        def get_reward(self, physics):
            return self.settings["weight"] + self.bonus()

        def sparse(self):
            return 100.0

    env = toys.make(Weighted)
    env.task.settings, env.task.bonus = given, lambda: outer["bonus"]
    env.reset()
    snapshot = env.snapshot()
    given["weight"], outer["bonus"], env.task.get_termination = 2.0, 10.0, env.task.sparse
    env.restore(snapshot)
    assert (given, env.step(np.zeros(2))[:2]) == ({"weight": 1}, (1, 11))
    given["weight"], outer["bonus"] = 3.0, 20.0
    assert env.step(np.zeros(2)).reward == 23


def test_a_closure_that_a_reset_makes_over_the_task_is_restored_over_the_other_task():
    class Closes(toys.Classic):
        def initialize_episode(self, physics):
            super().initialize_episode(physics)
            self.goal = lambda: self._goal

        def get_reward(self, physics):
            return self.goal()

    env, other = toys.make(Closes), toys.make(Closes, 1)
    first = env.reset() and env.task._goal
    other.restore(env.snapshot()), env.reset()
    assert other.step(np.zeros(2)).reward == first != env.task._goal


def test_objects_that_never_change_do_not_stand_in_a_files_way(tmp_path):
    def make():
        env = toys.make(toys.Classic)
        env.task.tree, env.task.noise = scipy.spatial.KDTree(np.eye(3)), scipy.stats.norm()
        return env

    make().snapshot().save(tmp_path / "saved")
    draws = []
    for env in (make(), make()):
        env.restore(pt.Snapshot.load(tmp_path / "saved"))
        draws.append(np.random.rand())  # SciPy's distribution holds this stream.
    assert draws[0] != draws[1]


def test_what_cannot_be_copied_is_named():
    env = toys.make()
    env.task.numbers = (number for number in range(3))
    with pytest.raises(TypeError, match=r"task\.numbers cannot be copied"):
        pt.batch(env, 2)


def test_an_iterator_is_restored_in_memory_and_refused_by_a_file(tmp_path):
    class Counts(toys.Classic):
        def get_reward(self, physics):
            return float(next(self.numbers))

    env = toys.make(Counts)
    env.task.numbers = iter([1, 2, 3])
    env.reset()
    snapshot = env.snapshot()
    env.step(np.zeros(2)), env.restore(snapshot)
    assert env.step(np.zeros(2)).reward == 1
    with pytest.raises(ValueError, match=r"iterator self\.numbers"):
        snapshot.save(tmp_path / "saved")
    env.task.numbers = (number for number in itertools.count())
    with pytest.raises(ValueError, match=r"self\.numbers is a .*generator"):
        env.snapshot()


def test_a_composed_tasks_callable_object_is_restored_and_its_definition_stays():
    class Counter:
        calls = 0

        def __call__(self, physics):
            self.calls += 1
            return float(self.calls)

    def make(weight):
        reward = terms.total(count=Counter(), fixed=weight * terms.constant(1))
        return toys.make(lambda: ComposedTask({}, reward))

    env, other = make(10), make(20)
    env.reset(), env.step(np.zeros(2))
    other.restore(env.snapshot())
    assert other.step(np.zeros(2)).reward == 22


HELD = {
    "view": lambda physics: physics.data.qpos[:1],
    "named field": lambda physics: physics.named.data.qpos,
    "data": lambda physics: physics.data,
    "bare data": lambda physics: physics.data.ptr,
    "physics": lambda physics: physics,
}


class Holds(Goal):
    def __init__(self, kind):
        self.kind = kind

    def initialize_model(self, physics):
        self.held = vars(self).get("held", HELD[self.kind](physics))

    def get_reward(self, physics):
        held = self.held.data if isinstance(self.held, pt.Physics) else self.held
        return getattr(held, "qpos", held)[0]


@pytest.mark.parametrize("kind", HELD)
def test_a_part_of_the_physics_that_a_task_holds_is_that_of_each_copy(kind, caplog):
    make = functools.partial(toys.make, functools.partial(Holds, kind))
    for copied in (copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))):
        assert_same_future(copied(make()), make(), toys.actions(4))
    assert_rows_equal_singles(pt.batch(make(), 2), make)
    assert "self.held holds part of the physics" in caplog.text


def test_a_view_of_the_model_that_nothing_edits_leaves_the_batch_fast():
    class Limits(Goal):
        def initialize_model(self, physics):
            vars(self).setdefault("limits", physics.model.actuator_ctrlrange[0])

    assert isinstance(pt.batch(toys.make(Limits), 2), ArrayBatch)


class Cart(pt.Physics):
    goal = 0.0

    def __init__(self, data):
        super().__init__(data)
        self.place = self.data.qpos[:1]


class OnPhysics(toys.Classic):
    def initialize_episode(self, physics):
        physics.goal = self.random.uniform()

    def get_reward(self, physics):
        return physics.goal - physics.place[0]


def test_what_is_kept_on_the_physics_is_in_snapshots_and_copies():
    env, other = (pt.Environment(Cart.from_xml_string(toys.SLIDER), OnPhysics(s)) for s in (0, 1))
    env.reset()
    other.restore(env.snapshot())
    for twin in (other, copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert_same_future(copy.deepcopy(env), twin, toys.actions(3))
        assert twin.step(np.ones(2)).reward == env.physics.goal - twin.physics.data.qpos[0]


def _sets(write):
    class Sets(Goal):
        memory = np.zeros(1)

        def initialize_episode(self, physics):
            super().initialize_episode(physics)
            write(self, physics, self.random.uniform(1, 2))

    return Sets


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda task, physics, x: setattr(physics, "goal", x), r"sets physics\.goal"),
        (lambda task, physics, x: task.memory.fill(x), r"sets self\.memory"),
        (
            lambda task, physics, x: setattr(physics.model.vis.global_, "fovy", x),
            "vis.global_.fovy",
        ),
        (
            lambda task, physics, x: setattr(physics.model.stat, "extent", x),
            "model_edits.*stat.extent",
        ),
        (lambda task, physics, x: setattr(physics.model.opt, "density", x), "opt.density"),
    ],
)
def test_what_a_reset_keeps_elsewhere_is_refused_in_a_batch(write, message):
    with pytest.raises(ValueError, match=message):
        pt.batch(toys.make(_sets(write)), 2).reset()


def test_an_undeclared_edit_to_a_texture_is_refused_in_a_batch():
    class Paints(suite.cartpole.Balance):
        def initialize_episode(self, physics):
            physics.model.tex_data[1000:1003] = 1, 2, 3

    env = pt.Environment(suite.load("cartpole", "balance").physics, Paints(False, False))
    with pytest.raises(ValueError, match=r"model_edits = \('tex_data',\)"):
        pt.batch(env, 2).reset()


@pytest.mark.parametrize("late", [False, True])
def test_a_count_that_steps_keep_on_the_task_is_refused_in_a_batch(late):
    class Counts(Goal):
        def __init__(self):
            self.count, self.within = 0, {"slots": Slots()}

        def after_step(self, physics):
            if not late:
                self.count += 1
            elif 0.09 < physics.time().max() < 0.11:
                self.within["slots"].value += 1

    envs = pt.batch(toys.make(Counts), 2)
    with pytest.raises(ValueError, match=r"a step of Counts sets self\.(count|within)"):
        [envs.step(action) for action in toys.actions(8, 2)]


def test_caches_are_no_state():
    class Caches(Goal):
        def __init__(self):
            self.column, self.ids = None, {}

        @functools.cached_property
        def width(self):
            return 1

        def draw(self):
            return self.random.uniform(-self.width, self.width)

        def get_reward(self, physics):
            self.column = self.ids.setdefault("x", physics.model.name2id("x", "joint"))
            return physics.data.qpos[..., self.column]

    assert_rows_equal_singles(pt.batch(toys.make(Caches), 2), functools.partial(toys.make, Caches))


def test_a_declared_edit_to_the_view_reaches_each_rows_picture_and_snapshot():
    class Zooms(Goal):
        model_edits = ("vis.global_.fovy", "vis.headlight.diffuse", "stat.extent")

        def initialize_episode(self, physics):
            super().initialize_episode(physics)
            physics.model.vis.global_.fovy = self.random.uniform(20, 90)
            physics.model.vis.headlight.diffuse = self.random.rand(3)
            physics.model.stat.extent = self.random.uniform(1, 2)

    envs, other = pt.batch(toys.make(Zooms), 2, [0, 1]), toys.make(Zooms, 5)
    envs.reset()
    assert len(set(envs.physics.model.vis.global_.fovy)) == 2
    for i, seed in enumerate(envs.seeds):
        env = toys.make(Zooms, seed)
        env.reset()
        other.restore(envs.snapshot().row(i))
        assert_close(envs.render(24, 24)[i], env.render(24, 24))
        assert_close(other.render(24, 24), env.render(24, 24))


def test_a_batch_without_legacy_step_has_snapshots_and_copies():
    def make(seed):
        return pt.batch(toys.make(legacy_step=False), 2, seed)

    envs, other = make(0), make(1)
    for action in toys.actions(3, 2):
        envs.step(action)
    other.restore(envs.snapshot())
    assert_close(other.physics.data.xpos, envs.physics.data.xpos)
    assert_same_future(pickle.loads(pickle.dumps(envs)), other, toys.actions(14, 2))


def test_a_python_callback_makes_a_batch_a_loop_that_calls_it():
    def drag(model, data):
        data.qfrc_passive -= 5 * data.qvel

    make, plain = functools.partial(toys.make, Goal), toys.make(Goal)
    undragged = [plain.step(action).reward for action in toys.actions(3)]
    env = make()
    singles = {seed: make(seed) for seed in (0, 1)}
    mujoco.set_mjcb_passive(drag)
    try:
        assert_rows_equal_singles(pt.batch(env, 2, [0, 1]), singles.get)
        assert [env.step(action).reward for action in toys.actions(3)] != undragged
    finally:
        mujoco.set_mjcb_passive(None)
