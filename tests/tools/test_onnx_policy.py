import json
import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.cli.main import main
from physics_tasks.tools.viewer.session import Session
from physics_tasks.tools.viewer.subjects import Subject

WEIGHTS = np.random.RandomState(0).randn(5, 1).astype(np.float32)


def save(path, nodes, inputs, outputs, **constants):
    ends = [
        [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
            for name, shape in end.items()
        ]
        for end in (inputs, outputs)
    ]
    stored = [numpy_helper.from_array(np.array(value), name) for name, value in constants.items()]
    graph = helper.make_graph([helper.make_node(*node) for node in nodes], "policy", *ends, stored)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
    onnx.save(
        model, path, save_as_external_data=True, location=f"{path.name}.data", size_threshold=0
    )
    return path


def linear(path, weights=WEIGHTS, rows=1, name="obs"):
    nodes, (inputs, outputs) = [("MatMul", [name, "w"], ["actions"])], weights.shape
    return save(path, nodes, {name: [rows, inputs]}, {"actions": [rows, outputs]}, w=weights)


def for_one_row_only(path):
    nodes = [
        ("Flatten", ["obs"], ["flat"]),
        ("ReduceSum", ["flat", "rows"], ["one"]),
        ("MatMul", ["one", "w"], ["actions"]),
    ]
    return save(path, nodes, {"obs": [1, 5]}, {"actions": [1, 1]}, w=WEIGHTS, rows=[0])


@pytest.mark.parametrize("make", [linear, lambda path: linear(path, rows="n"), for_one_row_only])
@pytest.mark.parametrize("shape", [(), (4,)])
def test_a_network_gets_the_flat_observation_of_each_row(make, shape, tmp_path):
    env = suite.load("cartpole", "swingup")
    env = pt.batch(env, *shape) if shape else env
    step, policy = env.reset(), pt.OnnxPolicy(make(tmp_path / "p.onnx"), env)
    flat = np.concatenate([step.observation["position"], step.observation["velocity"]], -1)
    assert policy(step).shape == (*shape, 1)
    np.testing.assert_allclose(policy(step), flat @ WEIGHTS, 1e-5)


def test_an_input_gets_the_key_of_its_name_and_a_recurrent_state_restarts_with_the_episode(
    tmp_path,
):
    nodes = [
        ("MatMul", ["velocity", "w"], ["push"]),
        ("Add", ["h_in", "one"], ["h_out"]),
        ("Add", ["push", "h_out"], ["actions"]),
    ]
    ends = {"velocity": [1, 2], "h_in": [1, 1]}, {"h_out": [1, 1], "actions": [1, 1]}
    path = save(tmp_path / "p.onnx", nodes, *ends, w=WEIGHTS[:2], one=np.float32([1]))
    envs = suite.load_batch("cartpole", "swingup", 2, seed=0)
    policy, step, counts = pt.OnnxPolicy(path, envs), envs.reset(), []
    for mask in (None, None, np.array([True, False])):
        step = step if mask is None else envs.reset(mask)
        counts.append(policy(step) - step.observation["velocity"] @ WEIGHTS[:2])
        step = envs.step(np.zeros((2, 1)))
    np.testing.assert_allclose(np.squeeze(counts), [[1, 1], [2, 2], [1, 3]], 1e-5)


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda path: path, FileNotFoundError, "no policy at"),
        (lambda path: (path.write_text("a checkpoint"), path)[1], ValueError, "not a whole ONNX"),
        (
            lambda path: (linear(path), path.with_suffix(".onnx.data").unlink())[0],
            ValueError,
            "not a whole ONNX",
        ),
        (
            lambda path: linear(path, WEIGHTS[:4]),
            ValueError,
            r"shape \[1, 4\], and .* has \[1, 5\]",
        ),
        (
            lambda path: linear(path, np.tile(WEIGHTS, 3)),
            ValueError,
            "gives 3 numbers, and an action has 1",
        ),
    ],
)
def test_a_file_that_does_not_fit_is_refused(make, error, words, tmp_path):
    with pytest.raises(error, match=words):
        pt.OnnxPolicy(make(tmp_path / "p.onnx"), suite.load("cartpole", "swingup"))


@pytest.fixture
def reaching(tmp_path):
    """A policy for `arm reach`, which heads from the achieved goal for the desired one."""
    weights = np.zeros(
        (suite.load("arm", "reach").observation_spec()["observation"].shape[0] + 6, 3)
    )
    weights[-6:] = 10 * np.vstack([-np.eye(3), np.eye(3)])
    return str(linear(tmp_path / "C: reach.ONNX", weights.astype(np.float32)))


def test_run_and_collect_play_it_and_report_the_success_rate(reaching, capsys):
    def report(*words):
        assert main([*words, "--episodes", "2", "--seed", "0"]) == 0
        return capsys.readouterr().out

    assert "success rate: 100% (4 of 4)" in report(
        "run", "arm", "reach", "--envs", "2", "--policy", reaching
    )
    assert (
        json.loads(report("run", "arm", "reach", "--policy", "zero", "--json"))["success_rate"] == 0
    )
    assert (
        json.loads(report("collect", "arm", "reach", "--policy", reaching, "--json"))[0][
            "success_rate"
        ]
        == 1
    )
    assert "success rate" in report("collect", "arm", "reach", "--max-steps", "2")
    assert "success" not in report("collect", "cartpole", "swingup", "--max-steps", "2")


def test_the_viewer_plays_it_and_counts_the_successes(reaching):
    session = Session(Subject("arm-reach"), reaching)
    for _ in range(51):
        session.step()
    assert session.notice.endswith("success in 1 of 1 episodes")


@pytest.mark.slow
def test_the_runtimes_telemetry_is_off_before_it_is_imported():
    program = """
import os, sys
class Stop:
    def find_spec(name, *args):
        if name == "onnxruntime":
            print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
            os._exit(0)
sys.meta_path.insert(0, Stop)
import physics_tasks
physics_tasks.OnnxPolicy
"""
    variables = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", program], env=variables) == b"1\n"
