"""A file whose checksum is right may still hold anything. It is refused, or it predicts soundly.

Run these with NUMBA_BOUNDSCHECK=1 and an empty NUMBA_CACHE_DIR after changing a kernel.
"""

import json
from contextlib import suppress

import numpy as np
import pytest
from safetensors.numpy import load, save

from statpredict.core.limits import Limits
from statpredict.core.packing import _checksum, pack
from statpredict.errors import StatpredictError
from statpredict.models.tasks.task import PredictOptions
from statpredict.service import predicting
from statpredict.service.replies import to_json
from statpredict.store.model_file import read_model
from statpredict.store.registry import Version
from statpredict.tables.batch import Batch
from tests.models.fitting import fit

RNG = np.random.default_rng(0)
NUMBERS = RNG.normal(size=(60, 2))
ROWS = [[*row, "uvw"[index % 3]] for index, row in enumerate(NUMBERS.tolist())]
CLASSES = np.digitize(NUMBERS.sum(axis=1), [-0.5, 0.5]).tolist()
MODELS = {
    "linear": ("classification", {"kind": "linear", "degree": 2}),
    "knn": ("classification", {"kind": "knn", "k": 3}),
    "tree": ("classification", {"kind": "tree", "prune": 0}),
    "generative": ("classification", {"kind": "generative", "covariance": "full"}),
    "naive Bayes": ("classification", {"kind": "generative", "covariance": "diagonal"}),
    "boosting": ("classification", {"kind": "boosting", "trees": 3}),
    "boosting regression": ("regression", {"kind": "boosting", "trees": 3, "diagonals": True}),
    "linear regression": ("regression", {"kind": "linear"}),
    "knn regression": ("regression", {"kind": "knn", "k": 3}),
    "tree regression": ("regression", {"kind": "tree", "prune": 0}),
    "linear ranking": ("ranking", {"kind": "linear"}),
    "knn ranking": ("ranking", {"kind": "knn", "k": 3}),
    "linear sequence": ("sequence", {"kind": "linear"}),
    "generative sequence": ("sequence", {"kind": "generative"}),
}


def chains(items):
    return [items[first : first + 5] for first in range(0, len(items), 5)]


SAMPLES = {
    "classification": (ROWS, CLASSES),
    "regression": (ROWS, CLASSES),
    "ranking": (ROWS, [np.roll(range(3), shift).tolist() for shift in CLASSES]),
    "sequence": (chains(ROWS), chains(CLASSES)),
}


def changed_arrays(array):
    yield from (array[:0], array[:-1], array[..., :-1], np.concatenate([array, array]))
    yield from (array[::-1], array[None], np.zeros_like(array), array.astype(np.float32))
    huge = {8: 1e308, 4: 1e38}.get(array.itemsize), 2 ** (8 * array.itemsize - 2)
    odd = {"f": [np.nan, np.inf, -1, 0, huge[0]], "i": [-2, -1, 0, 1, len(array), huge[1]]}
    for value in odd.get(array.dtype.kind, [0, 1]):
        for place in (0, array.size // 2, array.size - 1)[: array.size]:
            changed = array.copy()
            changed.flat[place] = value
            yield changed


def changed_values(value):
    yield None
    if isinstance(value, dict):
        for key, part in value.items():
            yield from (value | {key: changed} for changed in changed_values(part))
    elif isinstance(value, list):
        yield from ([], value[:-1], value + value[:1])
        for index, part in enumerate(value):
            yield from ([*value[:index], new, *value[index + 1 :]] for new in changed_values(part))
    elif isinstance(value, bool):
        yield not value
    elif isinstance(value, str):  # It may name a tensor, a task or a kind.
        yield from ("", "0", "3", "regression", "classification", "ranking", "sequence")
    else:
        yield from (-1, 0, 1, 61, 2**62, 10**30, 1e308)


def changed_files(content):
    tensors = load(content)
    del tensors["checksum"]
    fields = json.loads(tensors["fields"].tobytes())
    changes = [
        ("fields", np.frombuffer(json.dumps(changed).encode(), np.uint8))
        for changed in changed_values(fields)
    ]
    for name in filter(str.isdigit, sorted(tensors)):
        changes += [(name, changed) for changed in changed_arrays(tensors[name])]
    for name, changed in changes:
        parts = tensors | {name: np.ascontiguousarray(changed)}
        yield save(parts | {"checksum": np.array([_checksum(parts)])})


def use(content, x):
    model = read_model(content)
    version = Version("m@1", "m", 1, model, None, 0)
    to_json(model.predictor.parameters(model.blueprint.columns))
    requests = [(predicting.predict, x, None)]
    if model.task in ("classification", "regression"):
        requests += [(predicting.explain, x[::7], None), (predicting.predict, x, 0.5)]
    for answer, rows, level in requests:
        reply = answer(version, Batch(rows), PredictOptions(level=level), None, Limits())
        for name in ("prediction", "probabilities", "confidence", "interval"):
            assert b"null" not in to_json(reply.get(name, 0)), f"{name} is not finite"


@pytest.mark.parametrize("name", MODELS)
def test_a_changed_file_is_refused_or_predicts_soundly(name):
    task, options = MODELS[name]
    x, y = SAMPLES[task]
    content = pack(fit(x, y, options, task=task))
    use(content, x)
    files, n_used = list(changed_files(content)), 0
    for changed in files:
        with suppress(StatpredictError):
            use(changed, x)
            n_used += 1
    assert 0 < n_used < len(files)


def with_fields(content, change):
    tensors = load(content)
    del tensors["checksum"]
    tensors["fields"] = np.frombuffer(change(tensors["fields"].tobytes()), np.uint8)
    return save(tensors | {"checksum": np.array([_checksum(tensors)])})


@pytest.mark.parametrize("field", ["n_samples", "positional", "degree"])
def test_an_unknown_field_is_refused_at_any_depth(field):
    content = pack(fit(*SAMPLES["regression"], {"kind": "linear"}, task="regression"))
    known = f'"{field}":'.encode()
    changed = with_fields(content, lambda text: text.replace(known, b'"renamed":1,' + known, 1))
    with pytest.raises(StatpredictError, match="renamed"):
        read_model(changed)
