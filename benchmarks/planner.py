"""The planner's returns with its defaults, beside random play's, as rows of a Markdown table.

python benchmarks/planner.py                                  # one task, in under a minute
python benchmarks/planner.py walker-walk finger --seeds 3
python benchmarks/planner.py benchmarking ant arm rope        # about 8 minutes of CPU time
"""

import argparse
import time

import numpy as np

import physics_tasks as pt
from physics_tasks.environment.factory import Factory
from physics_tasks.tools import episodes, policies, targets

RANDOM_EPISODES = 10


def random_return(target: Factory, threads: int | None) -> float:
    with target.batch(RANDOM_EPISODES, 0, threads) as envs:
        return np.mean(episodes.run_episodes(envs, policies.make_policy("random", envs, 0)).returns)


def planned_episode(target: Factory, seed: int, threads: int | None) -> list[float]:
    """Its return, and its seconds of CPU time and on the clock."""
    start = time.process_time()
    with target(random=seed) as env, pt.Planner(env, seed, num_threads=threads) as planner:
        results = episodes.run_episodes(env, planner)
    return [results.returns[0], time.process_time() - start, results.seconds]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tasks", nargs="*", default=["cartpole-swingup"])
    parser.add_argument("--seeds", type=int, default=1, help="episodes, with seeds from 100 up")
    parser.add_argument("--threads", type=int, help="default: one for each processor")
    args = parser.parse_args()

    seeds = range(100, 100 + args.seeds)  # The defaults were not tuned on these.
    print("| task | random | planner | by seed | CPU s | clock s |\n|---|--:|--:|---|--:|--:|")
    for target in targets.find_many(args.tasks):
        runs = np.array([planned_episode(target, seed, args.threads) for seed in seeds])
        planned, cpu, clock = runs.mean(axis=0)
        print(
            f"| {target.name.replace('-', ' ')} | {random_return(target, args.threads):.0f} "
            f"| {planned:.0f} | {', '.join(f'{value:.0f}' for value in runs[:, 0])} "
            f"| {cpu:.0f} | {clock:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
