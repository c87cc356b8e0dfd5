"""Reads datasets back, and leaves them unfinished."""

import contextlib
from unittest import mock

import minari
import pytest

from physics_tasks.tools.collect.dataset import Dataset
from tests.compare import assert_close

FIELDS = ("observations", "actions", "rewards", "terminations", "truncations", "infos")


def assert_same_episodes(actual_id, expected_id):
    """The first holds the first episodes of the second, bit for bit. Returns their number."""
    actual, expected = minari.load_dataset(actual_id), minari.load_dataset(expected_id)
    indices = range(len(actual))
    for i in indices:
        for field in FIELDS:
            assert_close(getattr(actual[i], field), getattr(expected[i], field), 0, field)
    facts = [list(one.storage.get_episode_metadata(indices)) for one in (actual, expected)]
    assert facts[0] == facts[1]
    assert actual.total_steps == sum(fact["total_steps"] for fact in facts[0])
    return len(actual)


@contextlib.contextmanager
def interrupted(after):
    """The job in the block stops as at Ctrl-C, once this many episodes are stored."""
    append = Dataset.append

    def append_and_stop(self, files, summary):
        append(self, files, summary)
        if summary.episodes >= after:
            raise KeyboardInterrupt

    with mock.patch.object(Dataset, "append", append_and_stop), pytest.raises(KeyboardInterrupt):
        yield


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}
