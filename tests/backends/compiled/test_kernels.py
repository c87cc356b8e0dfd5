"""A kernel is built for any CPU, checked against MuJoCo, and kept for the model that it is for."""

import copy
import functools
import platform
import weakref

import mujoco
import pytest

from physics_tasks.backends.compiled import building, pipeline, support
from physics_tasks.backends.compiled.model import Specialisation
from physics_tasks.backends.compiled.readings.outputs import WRITTEN
from physics_tasks.backends.compiled.smooth import dynamics
from physics_tasks.backends.data_fields import FIXED_SIZE
from physics_tasks.jit import kernel, machine
from physics_tasks.models import fields
from tests.backends.compiled import agreement, generated
from tests.jit.running import assert_builds_for_other_cpus

PENDULUM = """
<mujoco model="pendulum">
  <worldbody>
    <body><joint axis="0 1 0"/><geom size="0.1" pos="0.5 0 0"/></body>
  </worldbody>
</mujoco>"""
# LLVM's name and features, and the lanes. The last tries AVX-512's width in AVX2's registers.
X86 = {
    "SSE2": ("generic", "", 4),
    "AVX2": ("haswell", "+avx2,+fma", 4),
    "eight lanes": ("haswell", "+avx2,+fma", 8),
}


@pytest.fixture
def pendulum():
    return mujoco.MjModel.from_xml_string(PENDULUM)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty folder, in a process that has no kernel loaded."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(building, "_in_use", weakref.WeakValueDictionary())
    return tmp_path / "physics_tasks"


@pytest.fixture
def compiles(cache, caplog):
    """Whether a new process has to compile, to take a right step of a model."""

    def step(model):
        caplog.clear()
        building._in_use.clear()
        assert (
            agreement.errors(model, agreement.scattered(model, 4), fields=())["qvel"].max() < 1e-9
        )
        return "Compiling the physics of 'pendulum'" in caplog.text

    return step


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it runs x86 code")
@pytest.mark.parametrize(("cpu", "features", "lanes"), X86.values(), ids=X86)
@pytest.mark.parametrize("seed", [*generated.EVERYDAY.values(), 25, 27])
@pytest.mark.slow
@pytest.mark.usefixtures("cache")
def test_the_code_for_other_cpus_gives_mujocos_numbers(seed, cpu, features, lanes, monkeypatch):
    monkeypatch.setenv("NUMBA_CPU_NAME", cpu)
    monkeypatch.setenv("NUMBA_CPU_FEATURES", features)
    monkeypatch.setattr(machine.Target, "width", lanes)
    assert machine.host().fuses == (cpu != "generic")
    model = generated.model(seed)
    agreement.assert_agrees(agreement.compare(model, agreement.mixed(model, 64)))


@pytest.mark.slow
def test_it_builds_for_cpus_that_this_machine_may_lack():
    what = Specialisation(generated.model(generated.EVERYDAY["convex shapes"]))
    assert_builds_for_other_cpus(functools.partial(pipeline.trace, what))


@pytest.mark.slow
def test_the_fields_that_are_said_to_be_written_are_those_that_a_kernel_takes():
    model = mujoco.MjModel.from_xml_string(
        PENDULUM.replace(
            "</worldbody>",
            """<site name="base"/></worldbody>
            <sensor><subtreelinvel body="world"/><accelerometer site="base"/></sensor>""",
        )
    )
    trace = functools.partial(pipeline.trace, Specialisation(model))
    built = kernel.Kernel(kernel.build(trace, machine.host()))
    assert built.places.keys() & FIXED_SIZE == WRITTEN


def test_a_kernel_is_compiled_once_and_again_if_its_file_is_damaged(pendulum, compiles, cache):
    assert [compiles(pendulum), compiles(pendulum)] == [True, False]
    (path,) = cache.iterdir()
    path.write_bytes(path.read_bytes()[:-100])
    assert [compiles(pendulum), compiles(pendulum)] == [True, False]


def test_another_physics_or_cpu_gets_another_kernel(pendulum, compiles, monkeypatch):
    assert compiles(pendulum)
    pendulum.geom_rgba[0, 0] = 0
    assert not compiles(pendulum)
    pendulum.opt.gravity[2] = -1
    assert compiles(pendulum)
    monkeypatch.setenv("NUMBA_CPU_NAME", "generic")
    assert compiles(pendulum)


def test_every_field_that_the_equations_read_is_in_the_key():
    model = generated.model(generated.EVERYDAY["convex shapes"])
    names = [name for name in support.READ if fields.read(model, name).size]
    digests = {Specialisation(model).digest()}
    for name in names:
        values = fields.read(edited := copy.copy(model), name)
        values.flat[-1] = values.flat[-1] == 0
        digests.add(Specialisation(edited).digest())
    assert len(digests) == len(names) + 1 > 100


def test_a_kernel_that_disagrees_with_mujoco_is_refused_and_not_kept(pendulum, cache, monkeypatch):
    right = dynamics.bias_force
    monkeypatch.setattr(dynamics, "bias_force", lambda *args: right(*args) * 1.001)
    with pytest.raises(ValueError, match=r'other velocities than MuJoCo.*backend="mujoco"'):
        agreement.batch(pendulum, 2).step(1, refresh=True)
    assert not list(cache.iterdir())
