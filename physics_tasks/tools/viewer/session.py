"""What the keys do to an environment."""

import collections
import time
from collections.abc import Mapping

import mujoco

from physics_tasks.errors import PhysicsError
from physics_tasks.seeds import as_seed
from physics_tasks.tools.viewer import keys, steering
from physics_tasks.tools.viewer.held_action import HeldAction
from physics_tasks.tools.viewer.subjects import Policy, Subject

SPEEDS = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8)
PLOTTED_STEPS = 500
_LAST_SEED = 2**32 - 1


class Session:
    """Runs episodes, each from a seed of its own, by hand or under a policy.

    Attributes:
        seed: The seed that made the current episode.
        history: The latest steps' rewards and their parts, by name.
        notice: Why the last episode ended, if it did so by itself.
        successes: For each episode that has, whether it ended in success, if the task tells.
        perturb: Which body the mouse holds, and where it pulls it.
        steering: The keys' hold on the task's velocity commands, if it has any.
    """

    def __init__(
        self,
        subject: Subject,
        policy: Policy | None = None,
        seed: int = 0,
        key_actions: keys.KeyActions | None = None,
        paused: bool = False,
        planner_options: Mapping[str, object] | None = None,
    ) -> None:
        if not (policy is None or isinstance(policy, str) or callable(policy)):
            raise TypeError(f"the policy must be a function or a name, got {policy!r}")
        if planner_options and policy != "plan":
            raise ValueError(f"only the policy 'plan' takes {' or '.join(planner_options)}")
        self.subject, self.paused, self.speed = subject, paused, 1.0
        self.key_actions = {**subject.key_actions, **(key_actions or {})}
        self.has_policy = self.policy_drives = policy is not None
        self.history: collections.deque[dict[str, float]] = collections.deque(maxlen=PLOTTED_STEPS)
        self.resets, self.mean_reset_seconds = 0, 0.0
        self.perturb = mujoco.MjvPerturb()
        self._policy, self._planner_options = policy, planner_options or {}
        self.successes: list[bool] = []
        self._over = False
        self._down: list[str] = []
        self._tapped: list[str] = []
        self._start(as_seed(seed))
        self.held = HeldAction(subject.action_specs())
        for key, overrides in self.key_actions.items():
            keys.check_free(key)
            self.held.check_overrides(overrides)
        self.steering = steering.of_task(subject.task, self.key_actions)

    @property
    def used_keys(self) -> list[str]:
        """Those to listen for, in the order in which they act within one frame."""
        for_steering = self.steering.keys.values() if self.steering else ()
        return [*for_steering, *keys.OWN, *self.key_actions]

    @property
    def overrides(self) -> dict[str, float]:
        """What the task's keys ask for. A tap counts for one step, however short it was."""
        active = (self.key_actions[key] for key in (*self._tapped, *self._down))
        return {name: value for overrides in active for name, value in overrides.items()}

    def press(self, key: str) -> None:
        """Acts on a key that went down."""
        match key:
            case "n" | "p" | "r":
                self._move_to(min(max(self.seed + {"n": 1, "p": -1, "r": 0}[key], 0), _LAST_SEED))
            case "a" | "z":
                self.policy_drives = False
                self.held.nudge(-1 if key == "a" else 1)
            case "j" | "k":
                self.held.move(index=-1 if key == "j" else 1)
            case "y" | "u":
                self.held.move(agent=1 if key == "y" else -1)
            case "g" | "b":
                self.held.move(type=1 if key == "g" else -1)
            case "m":
                self.policy_drives = self.has_policy and not self.policy_drives
            case "space":
                self.paused = not self.paused
            case ".":
                self.paused = True
                self.step()
            case "-" | "=":
                place = SPEEDS.index(self.speed) + (-1 if key == "-" else 1)
                self.speed = SPEEDS[min(max(place, 0), len(SPEEDS) - 1)]
            case _ if key in self.key_actions:
                self._down.append(key)
                self._tapped.append(key)
            case _ if self.steering:
                self.steering.press(key)

    def release(self, key: str) -> None:
        """Acts on a key that came up."""
        self._down = [other for other in self._down if other != key]

    def close(self) -> None:
        """Gives the commands back to the task, since the environment outlives the viewer."""
        if self.steering:
            self.steering.hand_all_back()

    def step(self) -> None:
        """Takes one control step. After the last one of an episode, starts the next seed's."""
        if self._over:
            notice = f"seed {self.seed} returned {self.episode_return:.2f} in {self.steps} steps"
            if (success := self.subject.succeeded()) is not None:
                self.successes.append(success)
                notice += f"; success in {sum(self.successes)} of {len(self.successes)} episodes"
            self._move_to((self.seed + 1) % (_LAST_SEED + 1))
            self.notice = notice
            return
        if self.policy_drives:
            self._ask_policy()
        actions = self.held.actions(self.overrides)
        self._tapped.clear()
        try:
            rewards, self._over = self.subject.step(actions, self.perturb)
        except PhysicsError as error:
            self.notice, self._over, self.paused = str(error), True, True
            return
        self.steps += 1
        self.episode_return += rewards["reward"]
        self.history.append(rewards)

    def _move_to(self, seed: int) -> None:
        self._start(seed)
        self.held.neutralize()

    def _start(self, seed: int) -> None:
        began = time.perf_counter()
        self.subject.reset(seed)
        self.resets += 1
        seconds = time.perf_counter() - began
        self.mean_reset_seconds += (seconds - self.mean_reset_seconds) / self.resets
        self.seed, self.steps, self.episode_return, self.notice = seed, 0, 0.0, ""
        self._over = False
        self.history.clear()
        self._tapped.clear()
        if self._policy is not None:  # Seeded anew, so that the seed tells the whole episode.
            self._decide = self.subject.decider(self._policy, seed, self._planner_options)

    def _ask_policy(self) -> None:
        where = f"at step {self.steps} of seed {self.seed}"
        try:
            actions = self._decide()
        except Exception as error:
            kind = type(error).__name__
            raise RuntimeError(f"the policy raised {kind} {where}: {error}") from error
        try:
            self.held.take(actions)
        except ValueError as error:
            raise ValueError(f"the policy gave a bad action {where}: {error}") from None
