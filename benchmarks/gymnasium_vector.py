"""How much of a batch's speed its Gymnasium vector adapter keeps.

python benchmarks/gymnasium_vector.py [DOMAIN-TASK ...]

The batch and the adapter take turns through one whole episode and the reset that follows it, from
the same seeds and with the same actions.
"""

import argparse

from tabulate import tabulate

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.tools.bench.stepping import Contestant, race
from physics_tasks.tools.policies import UniformActions

TASKS = ["pendulum-swingup", "cartpole-swingup", "cheetah-run", "walker-walk"]
FORMS = {
    "next step": {},
    "same step": {"autoreset_mode": "SameStep"},
    "flat float32": {"observation": "flat", "float32": True},
}


def measure(task: str, num_envs: int, num_threads: int | None) -> dict[str, object]:
    def load() -> pt.BatchEnvironment:
        return suite.load_batch(*task.split("-"), num_envs, range(num_envs), num_threads)

    batch = load()
    forms = {"batch": batch} | {k: pt.to_gymnasium(load(), **v) for k, v in FORMS.items()}
    contestants = {name: Contestant(envs.reset, envs.step) for name, envs in forms.items()}
    actions, steps = UniformActions(batch.action_spec(), seed=0), int(batch.step_limit) + 1
    race(contestants.values(), lambda count: actions.draw(count, num_envs), steps, steps)
    for envs in forms.values():
        envs.close()
    seconds = {name: each.stepping for name, each in contestants.items()}
    shares = {name: seconds["batch"] / seconds[name] for name in FORMS}
    return {"task": task, "batch steps/s": round(steps * num_envs / seconds["batch"]), **shares}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="*", default=TASKS)
    parser.add_argument("--envs", type=int, default=256)
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    rows = [measure(task, args.envs, args.threads) for task in args.tasks]
    print(tabulate(rows, "keys", "github", floatfmt=".1%", intfmt=","))


if __name__ == "__main__":
    main()
