"""How a job's tasks reach the workers, and how jobs divide the workers."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import truediv
from types import SimpleNamespace

import numpy as np
import pytest

from statpredict.service.jobs.pool import Pool
from statpredict.service.jobs.sharing import SharedValues, unpack_task
from statpredict.service.jobs.tasks import Tasks
from statpredict.service.jobs.turns import Turns
from tests.servers import wait_until
from tests.service.tasks import look_at, meet


@pytest.fixture(scope="module")
def pool():
    pool = Pool(2, 3600)
    yield pool
    pool.close()


@pytest.fixture
def new_job(pool):
    return partial(Tasks, pool, Turns(pool))


def test_a_lone_job_has_every_worker(new_job, tmp_path):
    assert len(set(new_job().run([partial(meet, tmp_path, 2)] * 6))) == 2


def test_a_worker_is_sent_an_array_once_until_it_changes(new_job, pool):
    job, array = new_job(), np.ones((500, 100)).T
    tasks = [partial(look_at, array)] * 8
    results = [result for _ in range(3) for result in job.run(tasks)]
    assert {(total, copies) for total, _, copies in results} == {(50_000, 1)}
    array[3, 4] = 2
    assert {total for total, _, _ in job.run(tasks)} == {50_001}
    assert any(worker.held for worker in pool._idle)
    job.release()
    assert not any(worker.held for worker in pool._idle)


def test_a_task_is_small_once_its_large_values_are_taken_out():
    values = [np.arange(10**5)[::2], bytes(10**5), np.array(["a"] * 10**4), np.arange(3)]
    parcel = SharedValues().pack(partial(list, values))
    assert (len(parcel.pickled) < 1000, len(parcel.values)) == (True, 3)
    assert all(map(np.array_equal, unpack_task(parcel.pickled, parcel.values)(), values))


def test_a_failing_task_gives_its_traceback_and_the_pool_goes_on(new_job):
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        new_job().run([partial(truediv, 1, 0)])
    assert new_job().run([partial(truediv, 1, 2)]) == [0.5]


def test_a_job_runs_while_anothers_endless_tasks_hold_every_worker(new_job, tmp_path):
    with ThreadPoolExecutor(1) as thread:
        many = thread.submit(new_job().run, [partial(meet, tmp_path, 3)] * 20)
        wait_until(lambda: len(list(tmp_path.iterdir())) == 2)
        assert new_job().run([partial(truediv, 1, 2)]) == [0.5]
        assert not many.done()
        (tmp_path / "the end").touch()
        assert len(many.result()) == 20


def test_a_free_worker_goes_to_the_job_that_has_the_fewest():
    turns = Turns(SimpleNamespace(capacity=4))
    assert turns.take("first", 0, 100) == 4
    assert turns.take("second", 0, 100) == 1
    assert turns.take("first", 2, 96) == 0
    assert turns.take("second", 1, 99) == 1
    assert turns.take("first", 1, 96) == 1
    assert turns.take("second", 1, 0) == 0
    assert turns.take("first", 2, 95) == 1
    turns.leave("second")
    assert turns.take("first", 3, 94) == 1
