"""A deep copy leaves nothing tied to the original, and shares what is the program's own."""

import collections
import copy
import dataclasses
import functools
import pickle
import threading
import types
import weakref

import mujoco
import numpy as np
import pytest

from physics_tasks import objects
from physics_tasks.copies import Proxy, deep_copy

either_way = pytest.mark.parametrize("exhaustive", [False, True])


class Box:
    def __init__(self, **parts):
        vars(self).update(parts)

    def me(self):
        return self


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    items: list


class PassesOn:
    def __init__(self, inner):
        self.inner_env = inner

    def __getattr__(self, name):
        return getattr(self.inner_env, name)


class CopiesItself(Box):
    def __deepcopy__(self, memo):
        other = memo[id(self)] = CopiesItself(copies=self.copies + 1)
        other.held = copy.deepcopy(self.held, memo)
        return other


@either_way
@pytest.mark.parametrize(
    "value",
    [
        [1, [2]],
        ({"a": [1]},),
        {1, (2, 3)},
        collections.OrderedDict(b=1, a=2),
        collections.defaultdict(list, a=[1]),
        collections.deque([[1]], 3),
        bytearray(b"ab"),
        types.SimpleNamespace(a=[1]),
        Frozen([1]),
    ],
)
def test_a_copy_is_equal_and_apart(value, exhaustive):
    other = deep_copy(value, {}, exhaustive=exhaustive)
    assert (other, repr(other)) == (value, repr(value))
    assert other is not value


@either_way
def test_what_never_changes_is_shared(exhaustive):
    constants = [(1, "a"), Box, Box.me, np, np.sin, len, ...]
    assert all(deep_copy([one], {}, exhaustive=exhaustive)[0] is one for one in constants)


@either_way
def test_cycles_and_aliases_are_kept(exhaustive):
    ring = ([], Box())
    ring[0].append(ring)
    ring[1].members = {ring[1]}
    other = deep_copy(ring, {}, exhaustive=exhaustive)
    assert other[0][0] is other is not ring
    assert other[1].members == {other[1]}


TIES = {
    "method": lambda box: box.me,
    "closure": lambda box: lambda: box,
    "default": lambda box: lambda box=box: box,
    "weak reference": weakref.ref,
    "weak proxy": lambda box: functools.partial(lambda weak: weak.me(), weakref.proxy(box)),
    "factory": lambda box: functools.partial(lambda d: d[0], collections.defaultdict(lambda: box)),
    "object array": lambda box: functools.partial(lambda a: a[0](), np.array([lambda: box])),
}


@either_way
@pytest.mark.parametrize("tie", TIES)
def test_what_leads_to_the_original_leads_to_the_copy(tie, exhaustive):
    box = Box()
    box.tie = TIES[tie](box)
    other = deep_copy(box, {}, exhaustive=exhaustive)
    assert other.tie() is other


@either_way
def test_only_an_exhaustive_copy_takes_along_what_only_a_closure_holds(exhaustive):
    log = []
    box = Box(read=lambda: log)
    other = deep_copy(box, {}, exhaustive=exhaustive)
    assert (other.read() is log) == (other.read is box.read) == (not exhaustive)


@either_way
def test_closures_go_on_sharing_a_variable_with_each_other(exhaustive):
    count = 0

    def add():
        nonlocal count
        count += 1

    other_add, read = deep_copy([add, lambda: count], {}, exhaustive=exhaustive)
    other_add()
    assert (read(), count) == (1, 0)


@either_way
def test_a_weak_reference_to_what_is_gone_stays_dead(exhaustive):
    assert deep_copy([weakref.ref(Box())], {}, exhaustive=exhaustive)[0]() is None


def test_an_exhaustive_copy_rekeys_a_weak_dictionary():
    key = Box()
    other, table = deep_copy([key, weakref.WeakKeyDictionary({key: 1})], {}, exhaustive=True)
    assert dict(table) == {other: 1}


@either_way
@pytest.mark.parametrize("kind", [dict, collections.OrderedDict])
def test_a_dicts_views_follow_its_copy(kind, exhaustive):
    table = kind()
    other, *views = deep_copy(
        [table, table.keys(), table.values(), table.items()], {}, exhaustive=exhaustive
    )
    other["a"] = 1
    assert list(map(list, views)) == [["a"], [1], [("a", 1)]]


def test_a_view_follows_its_array_if_that_is_copied_too():
    array = np.zeros(4)
    view, other = deep_copy([array[1::2], array], {})
    other[3] = 1
    assert (view.tolist(), array.any()) == ([0, 1], False)
    assert deep_copy(array[1:], {}).base is None


@either_way
def test_a_wrapper_that_passes_on_every_attribute_is_copied(exhaustive):
    wrapper = PassesOn(PassesOn(np.zeros(2)))
    other = deep_copy(wrapper, {}, exhaustive=exhaustive)
    assert (type(other.inner_env), other.shape) == (PassesOn, (2,))
    assert other.inner_env.inner_env is not wrapper.inner_env.inner_env


def test_an_objects_own_deepcopy_is_called_once_and_keeps_the_ties():
    box, array = CopiesItself(copies=0), np.zeros(2)
    box.held = [lambda: box, array[1:], array]
    other = deep_copy(box, {})
    assert (other.copies, other.held[0]()) == (1, other)
    assert other.held[1].base is other.held[2]
    assert deep_copy(box, {}, exhaustive=True).copies == 0


def test_an_exhaustive_copy_refuses_what_would_lose_its_class():
    class Option(mujoco.MjvOption):
        pass

    assert type(deep_copy(mujoco.MjvOption(), {}, exhaustive=True)) is mujoco.MjvOption
    with pytest.raises(TypeError, match="Option"):
        deep_copy(Option(), {}, exhaustive=True)


@either_way
def test_the_memo_and_substitutes_reach_into_closures(exhaustive):
    known, swapped = Box(), Box()
    box = Box(read=lambda: (known, swapped))
    other = deep_copy(
        box, {id(known): 1}, lambda part: 2 if part is swapped else None, exhaustive=exhaustive
    )
    assert other.read() == (1, 2)


def test_what_cannot_be_copied_is_named_by_its_path():
    with pytest.raises(TypeError, match=r"^parts\['a'\]\[0\]\.lock cannot be copied: .*lock"):
        deep_copy(Box(_parts={"a": [Box(lock=threading.Lock())]}), {})


def pickled(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, pickled, lambda value: deep_copy(value, {})])
def test_a_proxy_comes_out_as_one_object_made_from_copies(duplicate):
    items = [1]
    proxy = Proxy(lambda: (Frozen, (items,)))
    first, second, other_items = duplicate([proxy, proxy, items])
    assert first is second
    assert first.items is other_items is not items


def test_a_proxy_may_be_copied_otherwise_than_it_is_pickled():
    proxy = Proxy(lambda: (str, ("pickled",)), lambda memo: "copied")
    assert (pickled(proxy), copy.deepcopy(proxy)) == ("pickled", "copied")


def test_a_shallow_copy_shares_all_but_the_changes():
    box = Box(kept=[], changed=1)
    other = objects.shallow_copy(box, changed=2)
    assert (other.kept is box.kept, other.changed, box.changed) == (True, 2, 1)
