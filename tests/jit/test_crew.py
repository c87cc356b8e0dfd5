import threading

from physics_tasks.jit.crew import Crew


def test_a_helper_that_is_slow_to_leave_does_not_add_a_thread(monkeypatch):
    leave = threading.Event()
    monkeypatch.setattr(Crew, "_help", lambda *_: leave.wait())
    crew, before = Crew(2), set(threading.enumerate())
    for _ in range(2):
        crew._wake(2)
        crew._awake[1] = False  # As the kernel leaves it, just before the helper returns.
    started = set(threading.enumerate()) - before
    leave.set()
    assert len(started) == 1
