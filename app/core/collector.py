"""Python's garbage collector, set for a program that holds large tables."""

import gc

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def collect_seldom() -> None:
    """By default it runs every 700 objects, which is much of the time of a start or an upload."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
