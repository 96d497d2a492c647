import numpy as np
import pytest

from statpredict.core.packing import pack, unpack
from statpredict.tables.batch import Batch
from statpredict.tables.reading import read_upload
from statpredict.tables.schema import Schema
from statpredict.tables.table import Samples, concatenate
from statpredict.tables.writing import samples_as_json
from tests.tables.tabular import LIMITS, assert_same_samples, read


def random_chains(seed, count=12):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 4, count)
    words = [None, "ant", "bee", "cow", "doe"]
    x = [[[words[rng.integers(5)], rng.random()] for _ in range(n)] for n in lengths]
    y = [rng.choice(["N", "V", "A"], n).tolist() for n in lengths]
    ids = [None if rng.random() < 0.5 else f"s{i}" for i in range(count)]
    return {"x": x, "y": y, "weights": rng.random(count).tolist(), "ids": ids}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("size", [1, 5])
def test_batches_join_into_the_whole(seed, size):
    sent = random_chains(seed)
    schema, parts = Schema("sequence"), []
    for start in range(0, 12, size):
        batch = Batch(**{name: cells[start : start + size] for name, cells in sent.items()})
        part, schema = read_upload(batch, schema, LIMITS)[:2]
        parts.append(unpack(pack(part), Samples))
    whole, whole_schema = read(**sent, task="sequence")
    assert_same_samples(concatenate(parts), whole)
    assert schema == whole_schema


@pytest.mark.parametrize("chosen", [[7, 0, 7, 3], [11], []])
def test_take_keeps_chains_whole(chosen):
    sent = random_chains(0)
    samples, schema = read(**sent, task="sequence")
    taken = samples.take(np.array(chosen, dtype=np.int64))
    expected = {name: [cells[i] for i in chosen] for name, cells in sent.items()}
    assert samples_as_json(taken, schema) == samples_as_json(taken.compact(), schema) == expected
    assert taken.row_owners.tolist() == [i for i, rows in enumerate(expected["x"]) for _ in rows]


def test_a_dropped_row_leaves_no_text_behind():
    samples, _ = read([["secret"], ["open"], [None]], ["hidden", "a", "a"], task="classification")
    file = pack(samples.take(np.array([1, 2])).compact())
    assert b"open" in file
    assert b"secret" not in file
    assert b"hidden" not in file
