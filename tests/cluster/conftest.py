from importlib.util import find_spec

import pytest

from tests.cluster.peers import POSTGRES, Dask, Postgres, ordinary_users_folder


@pytest.fixture(scope="module")
def postgres():
    if POSTGRES is None:
        pytest.skip("PostgreSQL is not installed under /usr/lib/postgresql")
    if find_spec("psycopg") is None:
        pytest.skip("PostgreSQL's driver is not installed; `make extras` installs it")
    with ordinary_users_folder() as folder:
        database = Postgres(folder)
        database.start()
        yield database
        database.stop()


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """A cluster of which nothing is started yet."""
    if find_spec("distributed") is None:
        pytest.skip("Dask is not installed; `make extras` installs it")
    cluster = Dask(tmp_path_factory.mktemp("dask"))
    yield cluster
    cluster.stop()
