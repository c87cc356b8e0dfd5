"""Named ways to share a robot's controls, found from its shape rather than from a table.

A limb is a chain of driven links without a branch, from its tip inwards.

- "AxB" is A agents with B controls each: neighbouring limbs, whole limbs, or equal parts of limbs.
- "AxBd" gives each agent every A-th limb round the body: of four legs, the diagonals.
- "A|B" is the upper body's A controls, and the legs' B.
"""

import math
from collections.abc import Iterator

import mujoco
import numpy as np

from physics_tasks.adapters.multi_agent.kinematic_tree import KinematicTree

Groups = list[list[int]]


def find(tree: KinematicTree) -> dict[str, Groups]:
    """Each configuration that fits the robot, as indices of `ctrl`, from the root outwards."""
    order = sorted(range(len(tree.driven)), key=lambda i: tree.driven[i][:1] or [tree.model.njnt])
    found = plain(order)
    if not order or not all(tree.driven):
        return found
    link_of = {control: tree.link_of(tree.driven[control][0]) for control in order}
    limbs = _limbs(tree, link_of)
    pose = mujoco.MjData(tree.model)
    mujoco.mj_kinematics(tree.model, pose)
    mujoco.mj_comPos(tree.model, pose)
    tips = pose.subtree_com[[link_of[limb[-1]] for limb in limbs]]  # With all that they carry.
    sizes = {len(limb) for limb in limbs}
    if len(sizes) == 1 and len(limbs) * len(limbs[0]) == len(order):
        found |= {_name(groups): groups for groups in _parts(limbs)}
        found |= dict(_rings(_around(limbs, tips)))
        return found
    lowest_first = np.argsort(tips[:, 2], kind="stable")  # Lying down, an arm may be the lowest.
    if legs := next(filter(None, (_legs(tree, link_of, limbs[i]) for i in lowest_first)), None):
        upper = [control for control in order if control not in legs]
        found[f"{len(upper)}|{len(legs)}"] = [upper, legs]
    return found


def plain(order: list[int]) -> dict[str, Groups]:
    """The two that fit anything: one agent for all, and one for each."""
    return {_name(groups): groups for groups in ([order], [[i] for i in order])} if order else {}


def _name(groups: Groups) -> str:
    return f"{len(groups)}x{len(groups[0])}"


def _divisors(number: int) -> list[int]:
    return [i for i in range(1, number + 1) if number % i == 0]


def _limbs(tree: KinematicTree, link_of: dict[int, int]) -> Groups:
    links = set(link_of.values())
    tips = sorted(links - {above for link in links for above in tree.ancestry(link)[1:]})
    limbs: dict[int, list[int]] = {tip: [] for tip in tips}
    for control, link in link_of.items():
        below = [tip for tip in tips if link in tree.ancestry(tip)]
        if len(below) == 1:
            limbs[below[0]].append(control)
    return list(limbs.values())


def _parts(limbs: Groups) -> Iterator[Groups]:
    for size in _divisors(len(limbs[0])):
        yield [limb[i : i + size] for limb in limbs for i in range(0, len(limb), size)]


def _around(limbs: Groups, tips: np.ndarray) -> Groups:
    """The limbs anticlockwise from the x axis, as seen from above."""
    x, y, _ = np.round(tips - np.mean(tips, axis=0), 9).T
    return [limbs[i] for i in np.argsort(np.arctan2(y, x) % math.tau, kind="stable")]


def _rings(ring: Groups) -> Iterator[tuple[str, Groups]]:
    for agents in _divisors(len(ring))[1:-1]:
        adjacent = np.reshape(ring, (agents, -1)).tolist()
        yield _name(adjacent), adjacent
        yield f"{_name(adjacent)}d", [np.ravel(ring[i::agents]).tolist() for i in range(agents)]


def _legs(tree: KinematicTree, link_of: dict[int, int], limb: list[int]) -> list[int]:
    """The controls below the first fork above a limb, if that is not the whole robot."""
    hips = tree.parent(link_of[limb[0]])
    legs = [control for control, link in link_of.items() if hips in tree.ancestry(link)[1:]]
    return legs if len(limb) < len(legs) < len(link_of) else []
