"""Seeds code that draws from `np.random` or Python's `random`, and leaves both as they were."""

import contextlib
import random
import threading
from collections.abc import Iterator

import numpy as np

_lock = threading.RLock()


@contextlib.contextmanager
def drawing_from(stream: np.random.RandomState) -> Iterator[None]:
    """Seeds the global generators from a stream for the block, and then puts them back."""
    with _lock:
        python, numpy = random.getstate(), np.random.get_state()
        seed = int(stream.randint(2**31))
        random.seed(seed)
        np.random.seed(seed)
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)
