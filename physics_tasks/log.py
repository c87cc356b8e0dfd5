"""The package's log, which leaves the root logger and its handlers to the program."""

import logging
import math
import time

SECONDS_BETWEEN_REPEATS = 10

logger = logging.getLogger("physics_tasks")

_last_warned: dict[str, float] = {}


def warn_now_and_then(topic: str, message: str) -> None:
    """Logs a warning, unless one on this topic was logged in the last few seconds."""
    now = time.monotonic()
    if now - _last_warned.get(topic, -math.inf) >= SECONDS_BETWEEN_REPEATS:
        _last_warned[topic] = now
        logger.warning("%s", message)
