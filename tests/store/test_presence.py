import subprocess
import sys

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
