"""What every family must do, with its default options and with everything left to the data."""

from functools import cache

import numpy as np
import pytest

from statpredict.core.packing import pack
from statpredict.models.families import FAMILIES
from statpredict.models.selection.training import train
from statpredict.models.tasks import TASKS
from statpredict.store.model_file import read_model
from statpredict.tables.table import concatenate
from tests.models.fitting import as_options, fit, predict, problem

pytestmark = pytest.mark.parametrize(
    ("options", "task"),
    [
        pytest.param(
            {"kind": kind} | automatic, task, id=f"{kind}-{task}{'-auto' * bool(automatic)}"
        )
        for kind in FAMILIES
        for automatic in ({}, dict.fromkeys(as_options({"kind": kind}).plain_values, "auto"))
        for task in ("classification", "regression")
        if TASKS[task].takes(FAMILIES[kind])
        and not (automatic and as_options({"kind": kind}).automatic == list(automatic))
    ],
)

RNG = np.random.default_rng(0)
X, QUERIES = RNG.normal(size=(120, 3)), RNG.normal(size=(40, 3))
SIGNAL = X @ [2.0, -1.0, 0.0] + RNG.normal(size=120) / 2
Y = {"regression": SIGNAL, "classification": np.digitize(SIGNAL, [-1, 1])}


@cache
def _fitted(options, task):
    return fit(X, Y[task], dict(options), task=task)


def fitted(options, task):
    """The fit on the rows as they are, which most tests compare another with."""
    return _fitted(tuple(options.items()), task)


def answers(model, queries=QUERIES):
    return predict(model, queries)["probabilities" if model.classes else "prediction"]


def assert_same(left, right):
    np.testing.assert_allclose(left, right, rtol=1e-5, atol=1e-5)


def as_objects(x, names):
    return [{name: row["abc".index(name)] for name in names} for row in x.tolist()]


def test_it_learns_and_resolves_every_option(options, task):
    model = fitted(options, task)
    assert model.validation_loss < model.baseline_loss / 2
    assert 0 < model.standard_error < model.validation_loss
    assert not model.options.automatic


def test_row_order_is_irrelevant(options, task):
    order = np.random.default_rng(1).permutation(len(X))
    one, other = (
        fitted(options, task),
        fit(X[order], Y[task][order], options, task=task),
    )
    assert_same(answers(one), answers(other))
    assert one.validation_loss == pytest.approx(other.validation_loss, rel=1e-5)


def test_column_order_is_irrelevant(options, task):
    one, other = (
        fit(as_objects(X, names), Y[task], options, task=task) for names in ("abc", "cab")
    )
    assert_same(
        answers(one, as_objects(QUERIES, "bca")), answers(other, as_objects(QUERIES, "abc"))
    )


def test_batching_is_irrelevant(options, task):
    parts = [problem(X[part], Y[task][part], task) for part in np.array_split(np.arange(120), 7)]
    batched = train(
        concatenate([samples for samples, _ in parts]), parts[0][1], as_options(options)
    )
    assert_same(answers(batched), answers(fitted(options, task)))


def test_the_names_or_units_of_labels_are_irrelevant(options, task):
    expected = answers(fitted(options, task))
    if task == "classification":
        assert_same(answers(fit(X, np.array(list("zyx"))[Y[task]], options))[:, ::-1], expected)
    else:
        assert_same(answers(fit(X, Y[task] + 1e6, options, task=task)) - 1e6, expected)


def test_a_features_offset_is_irrelevant(options, task):
    offset = np.array([1.7e9, 0, -1e6])
    x, queries = X + offset - offset, QUERIES + offset - offset
    shifted = answers(fit(x + offset, Y[task], options, task=task), queries + offset)
    assert_same(shifted, answers(fit(x, Y[task], options, task=task), queries))


def test_units_are_irrelevant_where_the_model_standardises(options, task):
    options = options | (
        {"standardize": True} if hasattr(as_options(options), "standardize") else {}
    )
    units = np.array([1e-9, 1e9, 3.0])
    scaled = answers(fit(X * units, Y[task], options, task=task), QUERIES * units)
    assert_same(scaled, answers(fitted(options, task)))


def test_weight_zero_leaves_a_row_out(options, task):
    weights = (np.arange(120) % 4 > 0).astype(float)
    weighted = fit(X, Y[task], options, task=task, weights=weights)
    assert_same(
        answers(weighted), answers(fit(X[weights > 0], Y[task][weights > 0], options, task=task))
    )


def test_weights_that_sum_to_one_are_scaled_up(options, task):
    weighted = fit(X, Y[task], options, task=task, weights=np.full(120, 1 / 120))
    assert_same(answers(weighted), answers(fitted(options, task)))


def test_a_stored_model_predicts_identically(options, task):
    model = fitted(options, task)
    np.testing.assert_array_equal(answers(read_model(pack(model))), answers(model))


def test_one_row_gets_the_answer_that_it_gets_in_a_batch(options, task):
    model = fit(X, Y[task], options, task=task, validate=False)
    singly = np.concatenate([answers(model, row[None]) for row in QUERIES])
    np.testing.assert_allclose(singly, answers(model), rtol=1e-12, atol=1e-14)


def test_a_far_query_gets_finite_answers(options, task):
    reply = predict(fit(X, Y[task], options, task=task, validate=False), QUERIES * 1e12)
    assert np.isfinite(reply["confidence" if task == "classification" else "prediction"]).all()


def test_constant_and_repeated_features_and_a_lone_label_fit(options, task):
    x, y = np.column_stack([X, X[:, 0], np.ones(120)]), Y[task].copy()
    y[0] = 3
    model = fit(x, y, options, task=task)
    assert model.validation_loss < model.baseline_loss
