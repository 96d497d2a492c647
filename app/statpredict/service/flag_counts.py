"""How many cells each version has had to fill in, or has found unusual, in this process."""

import threading
from collections import Counter

from statpredict.tables.encoding.blueprint import Flagged

_counts: Counter[tuple[str, str]] = Counter()
_lock = threading.Lock()


def add(ref: str, flagged: Flagged) -> None:
    with _lock:
        _counts["imputed", ref] += len(flagged.imputed)
        _counts["unusual", ref] += len(flagged.unusual)


def take() -> dict[tuple[str, str], int]:
    """The counts since the last call, by the kind of cell and the version's ref."""
    with _lock:
        taken = dict(_counts)
        _counts.clear()
    return taken
