"""Brings the content of a snapshot file from each format version to the next."""

from collections.abc import Iterator

import numpy as np

from physics_tasks.snapshots.leaves import Plain, Record

_FUNCTIONS = ("reward", "termination", "observation")


def _nodes(plain: Plain) -> Iterator[Record]:
    """Every dict within some plain data."""
    if isinstance(plain, dict):
        yield plain
    if isinstance(plain, dict | list):
        for part in list(plain.values() if isinstance(plain, dict) else plain):
            yield from _nodes(part)


def _is(node: Record, key: str, text: str) -> bool:
    """A table of attributes may have any value, such as an array, under any key."""
    return isinstance(node.get(key), str) and node[key] == text


def _from_version_1(content: Record) -> None:
    """Edits lacked what follows from them, and all rows drew from the same original values.

    The callable objects of `load_model` were plain attributes. A scene had one sensor fewer for
    each `contact_force` of a whole entity.
    """
    for holder in (content, *content["rows"]):
        if "identity" in holder:
            holder["identity"]["may_lack_sensors"] = True
    for node in _nodes(content):
        if _is(node, "kind", "Random"):  # Its state was a tuple, with each of its words apart.
            version, words, spare = node.pop("state")["items"]
            node.update(version=version, words=np.array(words["items"]), spare=spare)
    for record in content["rows"]:
        record["physics"]["stale"] = True
        if originals := record["task"].pop("_originals", None):
            variables = record["task"]["episode"]["attributes"]
            variables.update((f"original {field}", value) for field, value in originals["items"])
        for name in _FUNCTIONS if content["identity"]["task"] == "ModelTask" else ():
            if (given := record["task"].get(name)) and given["kind"] == "object":
                part = f"{given['class'].rpartition(':')[2]} 0"
                record["task"][name] = {"kind": "code", "parts": {part: given}}


def _places(holder: Plain, key: str | int, path: str) -> Iterator[tuple[str, Plain, str | int]]:
    """Where a value and each of its parts are stored, with the path that refers to each."""
    yield path, holder, key
    if not isinstance(plain := holder[key], dict):
        return
    for group in ("attributes", "cells", "parts"):
        for name in plain.get(group, ()):
            yield from _places(plain[group], name, f"{path}.{name}")
    if "owner" in plain:
        yield from _places(plain, "owner", f"{path}.__self__")
    for i, item in enumerate(plain.get("items", ())):
        within = (item, 1) if plain["kind"] == "dict" else (plain["items"], i)
        yield from _places(*within, f"{path}[{i}]")


def _rename(plain: Plain, old: str, new: str) -> None:
    """Has what refers to an object, or to its attributes, do so by another path."""
    for node in _nodes(plain):
        for kind, key in (("same", "path"), ("view", "base")):
            if _is(node, "kind", kind) and f"{node[key]}.".startswith(f"{old}."):
                node[key] = new + node[key].removeprefix(old)


def _declare_task(old: Record) -> Record:
    """Sets what the package keeps apart from the task's own attributes."""

    def claim(plain: Plain, path: str) -> Plain:
        """An object was stored where it was first met. That place now refers to this one."""
        if not isinstance(plain, dict) or plain["kind"] != "same":
            return plain
        places = (place for name in old for place in _places(old, name, f"self.{name}"))
        holder, key = next((h, k) for found, h, k in places if found == plain["path"])
        _rename(old, plain["path"], path)
        plain, holder[key] = holder[key], {"kind": "same", "path": path}
        return plain

    random, variables = claim(old.pop("_random", None), "self.random"), {}
    if isinstance(episode := old.get("episode"), dict) and episode["kind"] in ("state", "same"):
        for name, plain in claim(old.pop("episode"), "self.episode")["attributes"].items():
            value = claim(plain, f"self.episode.{name}")
            variables[name] = value["value"] if isinstance(value, dict) else value
    old.pop("_varied_fields", None)
    return {
        "random": random,
        "seed": old.pop("_seed", None),
        "variables": variables,
        "ranges": dict(old.pop("_ranges", {"items": ()})["items"]),
        "attributes": old,
    }


def _from_version_2(content: Record) -> None:
    """A task was one table of attributes, and our own classes went by their modules' names."""
    for record in content["rows"]:
        for node in _nodes([record, content["shared"]]):
            if _is(node, "class", "physics_tasks.task.episode:Episode"):
                node["kind"] = "state"
                del node["class"]
        _rename(record["task"], "self._random", "self.random")
        record["task"] = _declare_task(record["task"])
        for wrapper in record.get("wrappers", ()):
            module, _, name = wrapper[0].rpartition(".")
            wrapper[0] = module if name == "Wrapper" else name


STEPS = (_from_version_1, _from_version_2)
