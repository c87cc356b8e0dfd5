"""`OnnxPolicy`: plays a network that was exported to ONNX."""

import os
from pathlib import Path

import dm_env
import numpy as np
from dm_env import specs

from physics_tasks.adapters.networks import ACTOR, network_inputs
from physics_tasks.environment.adapted import EnvLike, adapt
from physics_tasks.environment.batch import FIRST
from physics_tasks.errors import needs_extra, unknown
from physics_tasks.models.files import FilePath
from physics_tasks.tree import Tree, map_leaves

# ONNX Runtime would report to its maker, starting as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

with needs_extra("onnx"):
    import onnx
    import onnxruntime

_IN, _OUT = "_in", "_out"  # They end the names of a recurrent network's state.
_TRIAL_ROWS = 3


def read(path: FilePath) -> bytes:
    """A whole network, with any weights that lie in files beside it."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"there is no policy at {Path(path).absolute()}")
    try:
        onnx.checker.check_model(model := onnx.load(path, format="protobuf"))
    except Exception as error:  # Protobuf's, or one of ONNX's own.
        raise ValueError(f"{path} is not a whole ONNX model: {error}") from None
    return model.SerializeToString()


class OnnxPolicy:
    """A function from a time step to an action, for one environment or a batch.

    An input that has the name of a key of the observation gets that, as `pt.to_rsl_rl` gives it.
    One other input gets the group "actor", as that makes it. An input such as "h_in" gets the last
    step's output "h_out", and zeros as an episode starts. The first output that is no such state is
    the action. Each input and output has an axis of rows, which may have length 1.
    """

    def __init__(self, network: FilePath | bytes, env: EnvLike) -> None:
        """Loads the network, and tries it on the environment's specs.

        Args:
            network: An ONNX file's path, or its bytes.
            env: The environment or the batch whose time steps it will get.

        Raises:
            ValueError: If the network does not fit the environment's specs.
        """
        content = network if isinstance(network, bytes) else read(network)
        self._shape, self._spec = adapt(env, "OnnxPolicy").batch_shape, env.action_spec()
        if not isinstance(self._spec, specs.Array):
            raise ValueError("an ONNX policy gives one array, and this task's action has several")
        self._session = _session(content)
        inputs, outputs = self._session.get_inputs(), [o.name for o in self._session.get_outputs()]
        self._types = {one.name: _dtype(one.type) for one in inputs}
        self._first_state = {
            one.name: np.zeros([size if isinstance(size, int) else 1 for size in one.shape])
            for one in inputs
            if one.name.endswith(_IN) and one.name.removesuffix(_IN) + _OUT in outputs
        }
        carried = [name.removesuffix(_IN) + _OUT for name in self._first_state]
        self._outputs = [next(name for name in outputs if name not in carried), *carried]
        self._states: dict[int, dict[str, np.ndarray]] = {}

        random = np.random.default_rng(0)

        def example(spec: specs.Array) -> np.ndarray:
            return random.random((_TRIAL_ROWS, *spec.shape)).astype(spec.dtype)

        seen = network_inputs(map_leaves(example, env.observation_spec()), _TRIAL_ROWS)
        self._keys = _keys([one for one in inputs if one.name not in self._first_state], seen)
        actions = self._row_by_row(seen, np.ones(_TRIAL_ROWS, bool))
        self._states.clear()
        if actions[0].size != (size := int(np.prod(self._spec.shape))):
            raise ValueError(
                f"the policy gives {actions[0].size} numbers, and an action has {size}"
            )
        self._batch_session = None
        if self._shape and not self._first_state:
            self._batch_session = self._batched(content, seen, actions)

    def _feed(self, seen: dict[str, np.ndarray], rows: slice) -> dict[str, np.ndarray]:
        return {
            n: seen[key][rows].astype(self._types[n], copy=False) for n, key in self._keys.items()
        }

    def _row_by_row(self, seen: dict[str, np.ndarray], starts: np.ndarray) -> np.ndarray:
        actions = []
        for row, is_first in enumerate(starts.tolist()):
            state = self._first_state if is_first else self._states.get(row, self._first_state)
            feed = {name: one.astype(self._types[name]) for name, one in state.items()}
            action, *carried = self._session.run(
                self._outputs, feed | self._feed(seen, slice(row, row + 1))
            )
            self._states[row] = dict(zip(self._first_state, carried, strict=True))
            actions.append(action)
        return np.array(actions)

    def _batched(
        self, content: bytes, seen: dict[str, np.ndarray], expected: np.ndarray
    ) -> "onnxruntime.InferenceSession | None":
        """The network for any number of rows at once, if it then gives each its own action."""
        graph = (model := onnx.load_from_string(content)).graph
        del graph.value_info[:]
        try:
            for end in (*graph.input, *graph.output):
                end.type.tensor_type.shape.dim[0].dim_param = "rows"
            session = _session(model.SerializeToString())
            actions = session.run(self._outputs, self._feed(seen, slice(None)))[0]
            agrees = np.allclose(actions.reshape(expected.shape), expected, 1e-4, 1e-5)
            return session if agrees else None
        except Exception:  # The export has fixed the number within the network too.
            return None

    def __call__(self, time_step: dm_env.TimeStep) -> Tree:
        observation = time_step.observation
        if not self._shape:
            observation = map_leaves(lambda value: np.asarray(value)[None], observation)
        starts = np.ravel(time_step.step_type) == FIRST
        seen = network_inputs(observation, len(starts))
        if self._batch_session:
            actions = self._batch_session.run(self._outputs, self._feed(seen, slice(None)))[0]
        else:
            actions = self._row_by_row(seen, starts)
        return actions.reshape(self._shape + self._spec.shape).astype(self._spec.dtype)


def _session(content: bytes) -> "onnxruntime.InferenceSession":
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # More would spin, and take the processors from the physics.
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])


def _dtype(kind: str) -> np.dtype:
    """That of a type such as "tensor(float)"."""
    number = onnx.TensorProto.DataType.Value(kind.removeprefix("tensor(").removesuffix(")").upper())
    return onnx.helper.tensor_dtype_to_np_dtype(number)


def _keys(inputs: list["onnxruntime.NodeArg"], seen: dict[str, np.ndarray]) -> dict[str, str]:
    """For each input, what it gets."""
    others = [one.name for one in inputs if one.name not in seen]
    if len(others) > 1:
        raise ValueError(f"the policy has an input of an {unknown('key', others[1], seen)}")
    keys = {one.name: one.name if one.name in seen else ACTOR for one in inputs}
    for one in inputs:
        shape = [1, *seen[keys[one.name]].shape[1:]]
        wanted = [
            size if isinstance(size, int) else own
            for size, own in zip(one.shape, shape, strict=False)
        ]
        if wanted != shape or len(one.shape) != len(shape):
            raise ValueError(
                f"the policy's input {one.name!r} has shape {one.shape}, and one environment's "
                f"{keys[one.name]!r} has {shape}: it was trained on another task, or with wrappers"
            )
    return keys
