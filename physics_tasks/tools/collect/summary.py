"""The running statistics of a task's returns, in constant memory."""

import dataclasses
import math

from physics_tasks.tools.episodes import Results


@dataclasses.dataclass
class Summary:
    """What a policy earned on one task.

    Attributes:
        steps: Over all episodes.
        diverged: The episodes that diverged. They count, with the return that they had by then.
        squares: The sum of the returns' squared distances from their mean.
        dataset: The id under which the episodes are stored, if they are.
        successes: The episodes that ended in success, or None if the task has no such thing.
    """

    task: str
    episodes: int = 0
    steps: int = 0
    diverged: int = 0
    mean_return: float = 0.0
    squares: float = 0.0
    dataset: str | None = None
    successes: int | None = None

    def add(self, results: Results) -> None:
        """Welford's update, an episode at a time, so that the batch size leaves no trace."""
        self.steps += sum(results.lengths)
        self.diverged += sum(results.diverged)
        if results.successes is not None:
            self.successes = (self.successes or 0) + sum(results.successes)
        for value in results.returns:
            self.episodes += 1
            distance = value - self.mean_return
            self.mean_return += distance / self.episodes
            self.squares += distance * (value - self.mean_return)

    @property
    def success_rate(self) -> float | None:
        """`successes` as a share of the episodes."""
        return None if self.successes is None else self.successes / self.episodes

    @property
    def interval(self) -> tuple[float, float] | None:
        """Student's 95% confidence interval for the mean return, from two episodes up."""
        from scipy.special import stdtrit

        if (n := self.episodes) < 2:
            return None
        half = float(stdtrit(n - 1, 0.975)) * math.sqrt(self.squares / (n - 1) / n)
        return self.mean_return - half, self.mean_return + half
