"""A Minari dataset that grows by whole episodes, and belongs to one job.

An episode's files are on disk before `metadata.json` counts it, and that file is replaced
atomically. So whenever the process dies, the dataset holds episodes 0 to n - 1, all whole.

No name or hash of code can tell whether a job was edited: a policy may read anything. So a dataset
is this job's only if the job, played again, gives every episode that is stored.
"""

import dataclasses
import hashlib
import json
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from physics_tasks import atomic, backends
from physics_tasks.adapters import make, recover
from physics_tasks.environment.base import core_of
from physics_tasks.errors import needs_extra
from physics_tasks.log import logger
from physics_tasks.models import binary
from physics_tasks.physics.action_specs import action_names
from physics_tasks.tools.collect import combining  # noqa: F401 - It extends Minari.
from physics_tasks.tools.collect.comparison import first_difference
from physics_tasks.tools.collect.job import Job
from physics_tasks.tools.collect.play import Played
from physics_tasks.tools.collect.summary import Summary
from physics_tasks.tools.collect.trajectories import new_storage
from physics_tasks.tree import leaves

with needs_extra("minari"):
    import filelock
    import minari
    from gymnasium.envs.registration import EnvSpec
    from minari import namespace as namespaces
    from minari.dataset.minari_dataset import gen_dataset_id, parse_dataset_id
    from minari.dataset.minari_storage import METADATA_FILE_NAME, MinariStorage
    from minari.serialization import serialize_space

from physics_tasks.adapters.spaces import to_space

KEY = "physics_tasks"  # Of our part of the metadata.
VERSION = 2  # Version 1 has no batch_size. It resumes as it is.

_CAUSES = (
    "the task, the policy or this package has changed, or the job is not seeded, or keeps state "
    "between episodes"
)


def dataset_ids(dataset_id: str, tasks: list[str]) -> list[str]:
    """An id for each task. With several, the task's name becomes the last part of the namespace."""
    if not re.fullmatch(r"([-\w]{2,}/)*[-\w]+-v(0|[1-9]\d*)", dataset_id):
        raise ValueError(
            "a dataset's id has the form NAME-v0 or NAMESPACE/NAME-v0, in letters, digits, - and "
            f"_, with at least two of those in a namespace; got {dataset_id!r}"
        )
    if "data" in dataset_id.split("/"):
        raise ValueError(f"Minari keeps the name data for itself: leave it out of {dataset_id!r}")
    if len(tasks) == 1:
        return [dataset_id]
    namespace, name, version = parse_dataset_id(dataset_id)
    prefix = f"{namespace}/" if namespace else ""
    ids = [gen_dataset_id(prefix + _plain(task), name, version) for task in tasks]
    if len(set(ids)) < len(ids):
        raise ValueError(f"two of {tasks} would share a dataset's id: collect them separately")
    return ids


def _plain(task: str) -> str:
    return re.sub(r"[^-\w]", "_", Path(task).name if make.is_model_file(task) else task)


class Dataset:
    """The job's dataset, locked within a `with` block. The first episodes create it.

    Attributes:
        id: Minari's name for it.
        episodes: How many it held at `resume`. Each must pass `require_same`.
    """

    def __init__(self, dataset_id: str, job: Job) -> None:
        specs = {"action": job.env.action_spec(), "observation": job.env.observation_spec()}
        if empty := [path for path, spec in leaves(specs) if 0 in spec.shape]:
            raise ValueError(f"Minari cannot store an empty array, and {job.name} has {empty}")
        self.id, self.episodes, self._job = dataset_id, 0, job
        self._spaces = {f"{name}_space": to_space(spec) for name, spec in specs.items()}
        self._folder = minari.storage.get_dataset_path(dataset_id)
        self._data, self._record = self._folder / "data", _record(job)
        self._metadata: dict[str, Any] = {}
        self._batch_size: int | None = None
        lock = hashlib.sha256(dataset_id.encode()).hexdigest()[:16]
        self._lock = filelock.FileLock(minari.storage.get_dataset_path(f".{lock}.lock"), timeout=0)

    def __enter__(self) -> Self:
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise RuntimeError(f"another job is writing the dataset {self.id}") from None
        return self

    def __exit__(self, *error: object) -> None:
        self._lock.release()

    def resume(self) -> None:
        """Takes up what is stored, if anything. Raises `FileExistsError` if it is another job's."""
        if not self._folder.exists():
            return
        if (self._data / METADATA_FILE_NAME).is_file():
            self._metadata = MinariStorage.read_raw_metadata(self._data)
        if difference := self._difference(self._metadata.get(KEY)):
            raise self._refusal(f"is from a different job ({difference})")
        self.episodes = self._metadata["total_episodes"]
        if not isinstance(self._job.policy, str):
            self._batch_size = self._metadata[KEY].get("batch_size")

    def _refusal(self, reason: str) -> FileExistsError:
        return FileExistsError(
            f"the dataset {self.id} {reason}, and stays as it is: choose another id, or remove "
            f"{self._folder}"
        )

    def _difference(self, saved: Mapping[str, Any] | None) -> str | None:
        if saved is None:
            return "physics_tasks did not make it"
        if saved.get("format_version") not in range(1, VERSION + 1):
            return f"its format_version is {saved.get('format_version')}, from a later release"
        saved = {"backend": backends.DEFAULT, **saved}  # A dataset need not name the default.
        # Another release of ours is an edit like any other: playing again shows if it matters.
        saved["versions"] = saved["versions"] | {KEY: self._job.versions[KEY]}
        for name, value in self._record.items():
            if saved.get(name) != value:
                return f"its {name} is {saved.get(name)}, not {value}"
        for name, space in self._spaces.items():
            if self._metadata[name] != serialize_space(space):
                return f"its {name} is not {space}"
        if self._metadata["total_episodes"] != saved["summary"]["episodes"]:
            return "something else has added episodes to it"
        return None

    def settle_batch_size(self, wanted: int) -> int:
        """The size to play in. A dataset of the user's policy keeps the one that it began with.

        That policy's state, and even the rounding of its matrix products, may depend on the size.
        """
        self._batch_size = self._batch_size or wanted
        if self._batch_size != wanted:
            logger.info("%s keeps its batch size of %d", self.id, self._batch_size)
        return self._batch_size

    def require_same(self, played: Played) -> None:
        """Raises `FileExistsError` unless these are the episodes that are stored."""
        paths = {self._data / name: content for name, content in played.files.items()}
        if all(path.is_file() and path.read_bytes() == content for path, content in paths.items()):
            return
        stored = MinariStorage.read(self._data)
        with tempfile.TemporaryDirectory() as folder:
            again = new_storage(Path(folder), self._job.env)
            _write(Path(folder), played.files)
            for index in played.episodes:
                try:
                    difference = first_difference(stored, again, index)
                except (OSError, ValueError, KeyError) as error:
                    raise self._refusal(f"has a damaged episode {index} ({error})") from error
                if difference:
                    raise self._refusal(f"is from a different job ({difference}: {_CAUSES})")

    def append(self, files: Mapping[str, bytes], summary: Summary) -> None:
        """Adds the next episodes. The summary is of all episodes, with these."""
        if not self._metadata:
            self._create()
        _write(self._data, files)
        own = self._metadata[KEY]
        own["bytes"] += sum(map(len, files.values()))
        own["summary"], own["versions"] = dataclasses.asdict(summary), self._job.versions
        self._metadata.update(
            total_episodes=summary.episodes,
            total_steps=summary.steps,
            dataset_size=round(own["bytes"] / 1e6, 1),
        )
        atomic.write(self._data / METADATA_FILE_NAME, json.dumps(self._metadata).encode())

    def _create(self) -> None:
        job, namespace = self._job, parse_dataset_id(self.id)[0]
        if namespace and not self._folder.parent.exists():
            namespaces.create_namespace(namespace)
        spec = EnvSpec(
            f"physics_tasks/{_plain(job.name)}-v0",
            entry_point=f"{recover.__name__}:{recover.make_env.__name__}",
            max_episode_steps=job.max_steps,
            kwargs=job.recipe,
        )
        empty = dataclasses.asdict(Summary(job.name, dataset=self.id))
        own = {"format_version": VERSION, **self._record, "batch_size": self._batch_size}
        metadata = {
            "dataset_id": self.id,
            "minari_version": minari.__version__,
            "algorithm_name": self._record["policy"],
            KEY: own | {"bytes": 0, "summary": empty},
        }
        # Built out of sight, so that the folder is never there without its metadata.
        with tempfile.TemporaryDirectory(prefix=".", dir=self._folder.parent) as name:
            (staged := Path(name, "dataset")).mkdir()
            new_storage(staged / "data", job.env, spec).update_metadata(metadata)
            staged.rename(self._folder)
        self._metadata = MinariStorage.read_raw_metadata(self._data)


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        atomic.write(folder / name, content)


def _record(job: Job) -> dict[str, Any]:
    """The job's settings, as they read back from JSON."""
    policy: object = job.policy
    if isinstance(policy, bytes):
        policy = "onnx"
    elif not isinstance(policy, str):
        policy = getattr(policy, "__qualname__", type(policy).__qualname__)
    names = [name for _, spec in leaves(job.env.action_spec()) for name in action_names(spec)]
    model = core_of(job.env).mujoco_model
    record = {
        "task": job.recipe["name"],
        "task_kwargs": job.task_kwargs,
        "pixels": job.recipe["pixels"],
        "episodes": job.episodes,
        "seed": job.seed,
        "policy": policy,
        "max_steps": job.max_steps,
        "action_names": names,
        "backend": job.backend,
        "versions": job.versions,
        "model_sha256": model and hashlib.sha256(binary.to_bytes(model)).hexdigest(),
    }
    try:
        return json.loads(json.dumps(record))
    except TypeError as error:
        raise TypeError(f"a dataset keeps task_kwargs and pixels as JSON: {error}") from None
