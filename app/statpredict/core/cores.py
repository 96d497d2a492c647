"""How the machine's cores are used."""

import os

from threadpoolctl import threadpool_limits


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def keep_libraries_on_one_thread() -> None:
    """We spread work ourselves, and a result must not depend on a machine's number of cores."""
    # The variables reach the libraries that load later, and the call those that have loaded.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    threadpool_limits(1)
