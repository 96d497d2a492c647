"""Helpers to read a batch and to learn from it."""

import numpy as np

from statpredict.core.limits import Limits
from statpredict.tables.batch import Batch, TableFile
from statpredict.tables.encoding.blueprint import learn_blueprint
from statpredict.tables.reading import read_query, read_upload
from statpredict.tables.schema import Schema

LIMITS = Limits()


def read(x, y=None, weights=None, ids=None, *, task="regression", **declared):
    """Without `y`, every JSON row gets a target of its own."""
    if y is None and not isinstance(x, TableFile):
        y = list(range(len(x)))
    return read_upload(Batch(x, y, weights, ids), Schema(task, **declared), LIMITS)[:2]


def learn(*batch, **declared):
    return learn_blueprint(*read(*batch, **declared), LIMITS)


def encode(blueprint, x, unknown=None):
    query = read_query(Batch(x), blueprint, "regression", ())
    matrix, flagged = blueprint.encode(query.x, unknown)
    return matrix.tolist(), list(flagged.imputed)


def csv(text, target="y", **options):
    return TableFile(text.encode(), target=target, **options)


def assert_same_samples(first, second):
    assert (first.x.names, first.x.levels) == (second.x.names, second.x.levels)
    assert repr((first.labels, first.ids)) == repr((second.labels, second.ids))
    np.testing.assert_array_equal(first.x.values, second.x.values)
    for field in ("weights", "targets", "codes", "lengths"):
        np.testing.assert_array_equal(getattr(first, field), getattr(second, field))
