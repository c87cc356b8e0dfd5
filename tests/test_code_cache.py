"""Compiled code is kept where only its owner can write, and is loaded only if it is sound."""

import concurrent.futures
import os
import pwd
import tempfile
from pathlib import Path

import pytest

from physics_tasks import atomic, code_cache

CODE = bytes(range(256)) * 40


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The user's cache folder, on a machine that has none yet."""
    for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path / "home" / ".cache" / "physics_tasks"


@pytest.fixture
def temporary(tmp_path):
    return tmp_path / f"physics_tasks-{os.getuid()}"


def entry(key="this CPU"):
    return code_cache.Entry("kernel.bin", key, "Compiling.")


def compiles(key="this CPU", code=CODE):
    """Whether a new process would have to compile. If so, it does."""
    kept = entry(key)
    if (loaded := kept.load()) is None:
        kept.store(code)
    assert loaded in (None, code)
    return loaded is None


def make_read_only(monkeypatch, folder):
    """Root may write anywhere, so a folder's mode would not do."""
    access = os.access
    monkeypatch.setattr(os, "access", lambda path, mode: path != folder and access(path, mode))


def test_code_is_compiled_once_into_the_users_own_folder(folder, caplog):
    assert [compiles(), compiles()] == [True, False]
    assert caplog.messages == [f"Compiling. Later runs load it from {folder}."]
    assert (len(list(folder.iterdir())), folder.stat().st_mode & 0o777) == (1, 0o700)


@pytest.mark.parametrize("variable", ["NUMBA_CACHE_DIR", "XDG_CACHE_HOME"])
def test_a_variable_moves_the_cache(variable, tmp_path, monkeypatch):
    assert compiles()
    monkeypatch.setenv(variable, str(tmp_path / "chosen"))
    assert [compiles(), compiles()] == [True, False]
    assert len(list(tmp_path.glob("chosen/physics_tasks/kernel-*.bin"))) == 1


def flip(place):
    return lambda data: data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


DAMAGE = {
    "empty": lambda data: b"",
    "cut within the checksum": lambda data: data[:9],
    "cut by a byte": lambda data: data[:-1],
    "half written": lambda data: data[:5000].ljust(len(data), b"\0"),
    "garbage": lambda data: data[::-1],
    "a bit of the checksum": flip(3),
    "a bit of the code": flip(5000),
    "too long": lambda data: data + b"\0",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_named_and_replaced(damage, folder, caplog):
    compiles()
    (file,) = folder.iterdir()
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert [compiles(), compiles()] == [True, False]
    assert f"{file} is damaged" in caplog.messages[-1]


def test_machines_that_share_a_home_each_keep_their_own_code(caplog):
    compiles()
    assert compiles("another CPU", b"other code")
    assert "another CPU or version" in caplog.messages[-1]
    assert [compiles(), compiles("another CPU", b"other code")] == [False, False]


def test_another_machines_code_is_not_run_even_under_our_name(folder):
    compiles()
    (ours,) = folder.iterdir()
    compiles("another CPU", b"other code")
    (theirs,) = set(folder.iterdir()) - {ours}
    theirs.replace(ours)
    assert compiles()


def test_writers_at_the_same_time_never_show_a_reader_half_a_file(folder, caplog):
    writers = [entry() for _ in range(4)]
    assert [writer.load() for writer in writers] == [None] * 4

    def write_and_read(writer):
        return {writer.store(CODE) or entry().load() for _ in range(20)}

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(write_and_read, writers)) == [{CODE}] * 4
    assert len(list(folder.iterdir())) == 1


def test_a_read_only_cache_is_read_and_new_code_goes_elsewhere(folder, temporary, monkeypatch):
    compiles()
    make_read_only(monkeypatch, folder)
    assert [compiles(), temporary.exists()] == [False, False]
    assert [compiles("new"), compiles("new")] == [True, False]
    assert [len(list(place.iterdir())) for place in (folder, temporary)] == [1, 1]


@pytest.mark.parametrize("home", [os.devnull, None], ids=["unusable", "missing"])
def test_with_no_home_the_temporary_folder_serves(home, temporary, monkeypatch):
    monkeypatch.setenv("HOME", home or "")
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    assert [compiles(), compiles()] == [True, False]
    assert len(list(temporary.iterdir())) == 1


def test_a_folder_that_others_can_write_to_is_neither_read_nor_written(folder, temporary, caplog):
    for place in (folder, temporary):
        assert compiles()
        place.chmod(0o777)
    assert [compiles(), compiles("new"), compiles("new")] == [True] * 3
    assert "Set NUMBA_CACHE_DIR" in caplog.messages[-1]


def test_another_users_folder_is_not_read(folder, monkeypatch):
    compiles()
    status = list(folder.lstat())
    status[4] = os.getuid() + 1
    monkeypatch.setattr(Path, "lstat", lambda path: os.stat_result(status))
    assert compiles()


def test_a_full_cache_drops_the_code_that_was_used_least_recently(folder, monkeypatch):
    monkeypatch.setattr(code_cache, "MOST_BYTES", 2.5 * len(CODE))
    for key in ("first", "second"):
        compiles(key)
        for path in folder.iterdir():
            os.utime(path, (0, path.stat().st_mtime - 60))
    (notes := folder / "my-notes.txt").write_bytes(CODE * 3)
    assert [compiles(key) for key in ("first", "third", "first")] == [False, True, False]
    assert compiles("second")
    assert notes.exists()


def test_a_full_disk_costs_only_a_warning(monkeypatch, caplog):
    def write(path, content):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(atomic, "write", write)
    assert compiles()
    assert "No space left" in caplog.messages[-1]
