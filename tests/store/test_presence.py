import errno
import subprocess
import sys

from filelock import FileLock

from statpredict.store.presence import Presence

SERVER = """
import pathlib, sys
from statpredict.store.presence import Presence
presence = Presence(pathlib.Path(sys.argv[1]), "other")
print(flush=True)
input()
"""


def test_a_process_is_here_until_it_is_killed_and_leaves_no_file(tmp_path):
    command, pipe = [sys.executable, "-c", SERVER, tmp_path], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as other:
        other.stdout.readline()
        first = Presence(tmp_path, "first")
        assert first.is_here("other")
        other.kill()
        other.wait()
    first.close()
    second = Presence(tmp_path, "second")
    assert [path.name for path in tmp_path.iterdir()] == ["presence-second"]
    assert not second.is_here("other")
    second.close()


def test_a_process_that_starts_while_its_file_is_being_cleared_away_is_here(tmp_path, monkeypatch):
    first, started, release = Presence(tmp_path, "first"), [], FileLock.release

    def release_and_start(lock, *arguments, **options):
        monkeypatch.undo()
        release(lock, *arguments, **options)
        started.append(Presence(tmp_path, "second"))

    monkeypatch.setattr(FileLock, "release", release_and_start)
    assert not first.is_here("second")
    assert first.is_here("second")
    for one in (first, *started):
        one.close()


def test_a_server_starts_and_finds_the_dead_where_no_file_can_be_made(tmp_path, monkeypatch):
    def refuse(lock):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "presence-dead").touch()
    monkeypatch.setattr(FileLock, "acquire", refuse)
    presence = Presence(tmp_path, "first")
    assert not presence.is_here("dead")
    presence.close()
