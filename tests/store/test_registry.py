import gc
import weakref

import pytest

from statpredict.core.packing import pack
from statpredict.errors import NotFound, Unavailable
from statpredict.models.given import linear_model
from statpredict.store import aliases, versions
from statpredict.store.change_signal import ChangeSignal
from statpredict.store.database import Database
from statpredict.store.registry import Registry


@pytest.fixture
def database(tmp_path):
    database = Database(None, tmp_path)
    yield database
    database.close()


@pytest.fixture
def new_registry(database, tmp_path):
    """Makes registries, as workers of one server do, over versions 1 to 5 of a line."""

    def make(cache_bytes):
        return Registry(database, ChangeSignal(tmp_path / "beacon"), cache_bytes)

    with make(1).changing("line") as connection:
        for slope in range(1, 6):
            content = pack(linear_model("regression", [slope], 0))
            versions.add(connection, "line", content, b"{}", None)
    return make


@pytest.fixture
def registry(new_registry):
    """It has room for two versions."""
    return new_registry(int(2.5 * new_registry(1).get("line").n_bytes))


def in_memory(registry):
    return [number for number in range(1, 6) if registry.at_hand(f"line@{number}")]


def test_an_evicted_version_is_freed_and_comes_back_the_same(registry):
    first = registry.get("line@1").model
    content, reference = pack(first), weakref.ref(first)
    del first
    for number in range(2, 6):
        registry.get(f"line@{number}")
    gc.collect()
    assert (in_memory(registry), reference()) == ([4, 5], None)
    assert pack(registry.get("line@1").model) == content


def test_a_version_in_use_outlasts_idle_ones(registry):
    registry.get("line@1")
    for number in range(2, 6):
        registry.get(f"line@{number}")
        assert registry.at_hand("line@1")
    assert in_memory(registry) == [1, 5]


def test_a_version_larger_than_the_cache_is_kept_alone(new_registry):
    registry = new_registry(1)
    for number in (1, 2):
        assert registry.get(f"line@{number}").number == number
        assert in_memory(registry) == [number]


def test_a_version_deleted_by_another_worker_is_gone_at_once(registry, new_registry):
    reference = weakref.ref(registry.get("line@5").model)
    with new_registry(1).changing("line") as connection:
        versions.delete(connection, "line", 5)
    with pytest.raises(NotFound):
        registry.get("line@5")
    gc.collect()
    assert (registry.get("line").number, reference()) == (4, None)


def test_a_loaded_version_is_served_while_a_refresh_hangs(registry, new_registry, monkeypatch):
    monkeypatch.setattr("statpredict.store.registry._PATIENCE_SECONDS", 0.01)
    loaded = registry.get("line@1")
    with new_registry(1).changing("other"):
        pass
    with registry._refreshing:
        assert registry.get("line@1") is loaded
        with pytest.raises(Unavailable):
            registry.get("line@2")


def test_promoted_versions_are_loaded_before_use_and_production_first(registry, new_registry):
    with new_registry(1).changing("line") as connection:
        for alias, number in {"a": 1, "b": 2, "c": 3, "production": 4}.items():
            aliases.point(connection, "line", alias, number, None)
    registry.refresh()
    registry.load_promoted()
    assert len(in_memory(registry)) == 2
    assert registry.at_hand("line").number == 4
