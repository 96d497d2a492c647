"""A server that cannot start says why in one line."""

import os
import re
import sys
from pathlib import Path
from unittest import mock

import pytest

from statpredict.api.http.server import serve
from statpredict.settings import ENV_PREFIX, Settings
from tests.servers import clean_environment, free_port

POSTGRES = "postgresql://user:secret@127.0.0.1"


@pytest.fixture
def refusal(tmp_path):
    def start(**settings):
        with (
            mock.patch.dict(os.environ, clean_environment(data_dir=tmp_path), clear=True),
            mock.patch("uvicorn.run", side_effect=AssertionError("the server would have started")),
            pytest.raises(SystemExit) as stop,
        ):
            serve(**settings)
        (line,) = str(stop.value).splitlines()
        assert "secret" not in line
        return line

    return start


def test_a_missing_extra_is_named(refusal, monkeypatch):
    for module in ("psycopg", "distributed"):
        monkeypatch.setitem(sys.modules, module, None)
    assert "pip install '.[postgres]'" in refusal(database_url=POSTGRES)
    assert "pip install '.[dask]'" in refusal(dask_address="tcp://127.0.0.1:8786")


def test_a_wrong_setting_is_named(refusal):
    assert "STATPREDICT_PORT" in refusal(port=70_000)
    assert "STATPREDICT_DATABASE_URL" in refusal(database_url="mysql://user:secret@127.0.0.1")


def test_a_file_that_is_no_database_is_left_alone(refusal, tmp_path):
    (tmp_path / "statpredict.db").write_text("notes " * 100)
    assert "not a database" in refusal()
    assert (tmp_path / "statpredict.db").read_text() == "notes " * 100


def test_a_replica_needs_its_database_and_will_not_make_a_key_of_its_own(refusal, tmp_path):
    pytest.importorskip("psycopg", reason="PostgreSQL's driver is not installed")
    url = f"{POSTGRES}:{free_port()}"
    assert "cannot be used at present" in refusal(database_url=url)
    assert "cannot be used" in refusal(database_url=f"{POSTGRES}:port")
    assert "same key on every replica" in refusal(database_url=url, host="0.0.0.0")
    assert not (tmp_path / "api-key").exists()


def test_the_deployment_page_gives_every_setting_and_its_default():
    page = (Path(__file__).parents[2] / "docs/deployment.md").read_text()
    shown = dict(re.findall(rf"^\| `{ENV_PREFIX}(\w+)` \| (.*?) \|", page, re.MULTILINE))
    assert shown.keys() == {name.upper() for name in Settings.model_fields}
    for name, field in Settings.model_fields.items():
        if isinstance(field.default, int | str) and field.default:
            assert shown[name.upper()].startswith(f"`{field.default}`")
