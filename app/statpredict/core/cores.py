"""How the machine's cores are used."""

import os

from threadpoolctl import threadpool_limits

from statpredict.core.capacity import core_quota


def available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(min(cores or 1, core_quota()))


def keep_libraries_on_one_thread() -> None:
    """We spread work ourselves, and a result must not depend on a machine's number of cores."""
    # The variables reach the libraries that load later, and the call those that have loaded.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    threadpool_limits(1)
