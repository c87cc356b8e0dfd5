"""Sends MuJoCo's warnings to Python's log, and keeps them out of the working directory."""

import contextlib
import threading
from collections.abc import Iterator

import mujoco
from absl import logging

SECONDS_BETWEEN_REPEATS = 10

_swapping = threading.Lock()


def _log(message: str) -> None:
    # Warnings from a step end with the time, and can come from every row of a batch at once.
    if "Time = " in message:
        logging.log_every_n_seconds(logging.WARNING, "%s", SECONDS_BETWEEN_REPEATS, message)
    else:
        logging.warning("%s", message)


def install() -> None:
    """Replaces MuJoCo's defaults, and leaves alone a log file or handler that the user chose."""
    config = mujoco.MjLogConfig.get()
    if config.logfile == "MUJOCO_LOG.TXT":
        config.logto_file = False
        config.set()
    if mujoco.get_mju_user_warning() is None:
        mujoco.set_mju_user_warning(_log)


@contextlib.contextmanager
def ignoring(text: str) -> Iterator[None]:
    """Drops the warnings that contain `text`, for the length of the block."""

    def log_others(message: str) -> None:
        if text not in message:
            _log(message)

    with _swapping:
        handler = mujoco.get_mju_user_warning()
        mujoco.set_mju_user_warning(log_others)
        try:
            yield
        finally:
            mujoco.set_mju_user_warning(handler)
