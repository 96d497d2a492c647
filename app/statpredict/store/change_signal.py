"""Tells the processes that share a data directory, at once, that the registry has changed."""

import mmap
import random
from pathlib import Path


class ChangeSignal:
    """One word of shared memory, cheap enough to read before every prediction."""

    def __init__(self, path: Path) -> None:
        with path.open("a+b") as file:
            # Writing the word now takes its disk block, so that a full disk cannot fault the map.
            if file.tell() < 8:
                file.write(bytes(8))
                file.flush()
            self.word = memoryview(mmap.mmap(file.fileno(), 8)).cast("q")

    def flash(self) -> None:
        # A random value needs no lock, as a counter would.
        self.word[0] = random.getrandbits(63)
