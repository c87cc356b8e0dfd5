"""Nested structures, such as observations, actions and their specs: the one way to walk them."""

import collections
import functools
import operator
import types
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from dm_env import specs

# A leaf, such as an array or a spec, or a mapping or tuple of trees. The user's task decides which.
Tree: TypeAlias = Any

# The commonest kinds come first, since asking about an abstract class is slow.
_LEAVES, _MAPPINGS = (np.ndarray, np.generic, types.FunctionType), (dict, Mapping)
_PARTS = (specs.Array, Mapping)


def _is_sequence(tree: Tree) -> bool:
    """A list of specs is a structure, and a list of numbers an array."""
    return isinstance(tree, tuple) or (
        type(tree) is list
        and bool(tree)
        and (isinstance(tree[0], _PARTS) or (type(tree[0]) is list and _is_sequence(tree[0])))
    )


def branches(tree: Tree) -> Iterable[tuple[Hashable, Tree]] | None:
    """The keys or indices of a structure, each with its part. None for a leaf."""
    if isinstance(tree, _MAPPINGS):
        return tree.items()
    return enumerate(tree) if _is_sequence(tree) else None


def walk(tree: Tree, like: Tree = None) -> Iterator[tuple[tuple[Hashable, ...], Tree]]:
    """Each leaf, with the keys that lead to it. If given, `like` says where the leaves are."""
    if (parts := branches(tree if like is None else like)) is None:
        yield (), tree
        return
    for key, part in parts:
        for keys, leaf in walk(tree[key], part):
            yield (key, *keys), leaf


def leaves(tree: Tree, like: Tree = None) -> Iterator[tuple[str, Tree]]:
    """As `walk`, with paths such as "arm/0"."""
    return (("/".join(map(str, keys)), leaf) for keys, leaf in walk(tree, like))


def map_leaves(
    function: Callable[..., object],
    tree: Tree,
    *others: Tree,
    mapping: Callable[[list[tuple[Any, Tree]]], object] = collections.OrderedDict,
    sequence: Callable[[list[Tree]], object] | None = None,
) -> Tree:
    """Applies `function` to the matching leaves of structures. The first gives the form.

    `mapping` and `sequence` make the result's containers. By default a named tuple stays one.
    """
    if isinstance(tree, _LEAVES) or (parts := branches(tree)) is None:
        return function(tree, *others)
    mapped = []
    for key, part in parts:
        rest = [other[key] for other in others] if others else ()
        if isinstance(part, _LEAVES):
            mapped.append((key, function(part, *rest)))
        else:
            mapped.append(
                (key, map_leaves(function, part, *rest, mapping=mapping, sequence=sequence))
            )
    if isinstance(tree, _MAPPINGS):
        return mapping(mapped)
    return (sequence or getattr(type(tree), "_make", tuple))([part for _, part in mapped])


def joined(make: Callable[[Tree], Callable[[Tree], Tree]], like: Tree) -> Callable[[Tree], Tree]:
    """One function for trees like this one, from the function that `make` gives for each leaf.

    It is quicker than `map_leaves`, and gives plain dicts and tuples.
    """
    return map_leaves(
        make,
        like,
        mapping=lambda parts: functools.partial(_to_dict, parts),
        sequence=lambda parts: functools.partial(_to_tuple, parts),
    )


def _to_dict(parts: list[tuple[Hashable, Callable[[Tree], Tree]]], tree: Tree) -> Tree:
    return {key: function(tree[key]) for key, function in parts}


def _to_tuple(parts: list[Callable[[Tree], Tree]], tree: Tree) -> Tree:
    return tuple(map(operator.call, parts, tree))


def select(rows: np.ndarray, chosen: Tree, others: Tree) -> Tree:
    """Takes the rows in a mask from one structure of arrays, and the rest from another."""
    mostly = 2 * np.count_nonzero(rows) > len(rows)
    fewer = (~rows if mostly else rows).nonzero()[0]  # Far quicker than `np.where` across columns.

    def pick(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        picked = (a if mostly else b).astype(np.result_type(a, b))
        picked[fewer] = (b if mostly else a)[fewer]
        return picked

    return map_leaves(pick, chosen, others)


def scattered(tree: Tree, rows: np.ndarray) -> Tree:
    """Spreads the rows of each array out to their places in a mask. The others are zero."""

    def spread(array: np.ndarray) -> np.ndarray:
        (whole := np.zeros((len(rows), *array.shape[1:]), array.dtype))[rows] = array
        return whole

    return map_leaves(spread, tree)


def stack(rows: Sequence[Tree]) -> Tree:
    """Structures of one form as one structure, with a new leading axis."""
    return map_leaves(lambda *arrays: np.stack(arrays), *rows)


def take(tree: Tree, index: object) -> Tree:
    """The same index into each array."""
    return map_leaves(lambda array: array[index], tree)
