"""What a batch's step-time draws cost, against NumPy's own for as many numbers.

python benchmarks/row_random.py [ROWS]
"""

import statistics
import sys
import timeit
from collections.abc import Callable

import numpy as np

from physics_tasks.task.row_twisters import RowTwisters

ROUNDS, CALLS = 15, 400  # The calls of a round use up each row's 624 words several times.


def milliseconds(draws: list[Callable[[], object]]) -> list[float]:
    """The median time of each, taking turns."""
    rounds = [[timeit.timeit(draw, number=CALLS) for draw in draws] for _ in range(ROUNDS)]
    return [1000 * statistics.median(times) / CALLS for times in zip(*rounds, strict=True)]


def compare(rows: int, method: str, *parameters: int) -> str:
    streams, numpy = RowTwisters(rows), np.random.RandomState(0)
    streams.seed_rows({row: row for row in range(rows)})
    mask = numpy.random(rows) < 0.5

    def draw(source: object) -> object:
        return getattr(source, method)(*parameters, size=(rows, 3))

    def masked() -> object:
        with streams.masked(mask):
            return draw(streams)

    ours, half, own = milliseconds([lambda: draw(streams), masked, lambda: draw(numpy)])
    return f"| `{method}` | {ours:.2f} | {half:.2f} | {own:.2f} | {ours / own:.1f}× |"


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 4096
    print("| draw | all rows, ms | half of them, ms | one `RandomState`, ms | ratio |")
    print("|---|---|---|---|---|")
    for case in (("uniform", -1, 1), ("normal", 0, 1), ("randint", 0, 10)):
        print(compare(count, *case))
