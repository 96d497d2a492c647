"""The fast reader and the full one give the same reply, or the same refusal."""

from collections import Counter

import numpy as np
import pytest

from statpredict.core.limits import Limits
from statpredict.errors import Invalid
from statpredict.local import LocalModel
from statpredict.models.tasks.task import PredictOptions
from statpredict.service import predicting
from statpredict.service.replies import to_json
from statpredict.tables.batch import Batch
from statpredict.tables.encoding.fast_reader import FastReader
from tests.models.fitting import fit

ODD_CELLS = [None, "", " ", "NA", "new", " Red", "RED", "x", 7, 1e9, 1e200, True, "\ud800", [1]]
ODD_CELLS += ["2020-02-31", "01/02/2020", "2090-01-01", 20200105, 20200105.0, "20200105"]


def sample(rng):
    day, shop, mood = int(rng.integers(1, 29)), int(rng.integers(80)), int(rng.integers(2))
    row = {
        "size": rng.normal(),
        "age": rng.normal() if rng.random() < 0.9 else None,
        "ticked": "x" if rng.random() < 0.9 else None,
        "colour": ["red", "green", "blue"][rng.integers(3)],
        "code": int(rng.integers(3)),
        "shop": f"shop {shop}",
        "day": f"2020-01-{day:02}",
        "stamp": 20200100 + day,
        "remark": f"{['good', 'bad'][mood]} {''.join(rng.choice(list('abcdef'), 8))}",
    }
    return row, day / 3 + shop % 3 + 2 * mood + row["size"]


@pytest.mark.parametrize("kind", [{"kind": "linear"}, {"kind": "boosting", "trees": 20}])
@pytest.mark.parametrize(
    "names",
    [
        ("size", "age"),
        ("size", "stamp"),
        ("size", "ticked", "colour", "code"),
        ("age", "shop", "day", "stamp", "remark"),
    ],
)
def test_both_readers_agree(names, kind, monkeypatch):
    rng = np.random.default_rng(0)
    rows, y = zip(*(sample(rng) for _ in range(600)), strict=True)
    x = [[row[name] for name in names] for row in rows]
    declared = {"features": names, "categorical": tuple({"code"} & set(names))}
    model = fit(x, list(y), kind, task="regression", validate=False, **declared)
    assert model.blueprint.names == names

    def outcome(query, unknown):
        try:
            asking = LocalModel("m", model), Batch(query), PredictOptions(), unknown, Limits()
            return to_json(predicting.predict(*asking))
        except Invalid as error:
            return str(error)

    seen = Counter()
    for _ in range(400):
        query = [list(x[row]) for row in rng.integers(600, size=rng.choice([1, 2, 25]))]
        if rng.random() < 0.7:
            query[-1][rng.integers(len(names))] = ODD_CELLS[rng.integers(len(ODD_CELLS))]
        if rng.random() < 0.5:
            query = [dict(zip(names, row, strict=True)) for row in query]
        unknown = [None, "impute", "refuse"][rng.integers(3)]
        found, fast = outcome(query, unknown), model.fast_reader.read(query)
        with monkeypatch.context() as patch:
            patch.setattr(FastReader, "read", lambda *_: None)
            assert outcome(query, unknown) == found, query
        seen["refused" if isinstance(found, str) else "fast" if fast else "full"] += 1
        seen["fast and unusual"] += bool(fast and fast[1].unusual)
    assert min(seen["refused"], seen["fast"], seen["full"]) > 30
    assert seen["fast and unusual"]


def test_a_blank_tick_box_is_listed_or_refused(http, new_model):
    ref = new_model({"x": [["x"], [None]] * 3, "y": [1, 0] * 3})["ref"]
    url = f"/v1/models/{ref}/predict"
    assert http.post(url, json={"x": [[""]]}).json()["imputed"] == [[0, "x0"]]
    assert http.post(url, json={"x": [[""]], "unknown": "refuse"}).status_code == 422
