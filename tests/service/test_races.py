"""Work that has passed its checks, and meets a deletion before it stores its result."""

import pytest

from statpredict.api.routes.examples import SAMPLES
from statpredict.errors import NotFound
from statpredict.models.families.generative.options import GenerativeOptions
from statpredict.service import fitting, models, samples, sessions, updating
from statpredict.service.jobs.queue import InServer
from statpredict.service.service import Service
from statpredict.settings import Settings
from statpredict.tables.batch import Batch
from statpredict.tables.schema import Schema

NEW_ROW = Batch([[6.8, 7.8]], ["orange"])


@pytest.fixture
def service(tmp_path, monkeypatch):
    service = Service(Settings(data_dir=tmp_path))
    monkeypatch.setattr(service.jobs.backend, "prepare", lambda: None)
    yield service
    service.close()


def fill(service):
    sessions.create(service, "fruit", Schema("classification"), GenerativeOptions(), None)
    samples.add(service, "fruit", Batch(SAMPLES["x"], SAMPLES["y"]))


@pytest.fixture
def update(service):
    fill(service)
    fitting.fit(service, "fruit", None, False, None, 0).run(InServer())
    return updating.update(service, "fruit", NEW_ROW, None)


def assert_leaves_no_trace(service, work):
    with pytest.raises(NotFound):
        work.run(InServer())
    session = sessions.describe(service, "fruit")
    assert (session["latest_version"], session["n_samples"]) == (None, len(SAMPLES["y"]))


def test_an_update_does_not_bring_back_a_deleted_version(service, update):
    models.delete(service, "fruit@1")
    assert_leaves_no_trace(service, update)


def test_an_update_does_not_land_in_a_new_session_of_the_same_name(service, update):
    sessions.delete(service, "fruit")
    fill(service)
    assert_leaves_no_trace(service, update)
