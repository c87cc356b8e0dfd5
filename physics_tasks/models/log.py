"""Sends MuJoCo's warnings to Python's log, and keeps them out of the working directory."""

import contextlib
import re
import threading
import warnings
from collections.abc import Iterator

import mujoco

from physics_tasks.log import logger, warn_now_and_then

_swapping = threading.Lock()


def _log(message: str) -> None:
    # Warnings from a step end with the time, and can come from every row of a batch at once.
    if "Time = " in message:
        warn_now_and_then("step", message)
    else:
        logger.warning("%s", message)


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

    with _swapping, warnings.catch_warnings():
        warnings.filterwarnings("ignore", f".*{re.escape(text)}")  # A spec's compiler warns so.
        handler = mujoco.get_mju_user_warning()
        mujoco.set_mju_user_warning(log_others)
        try:
            yield
        finally:
            mujoco.set_mju_user_warning(handler)
