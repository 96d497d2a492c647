from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge

from statpredict.core.packing import pack, unpack
from statpredict.models.model import Model
from statpredict.models.selection.problem import Problem
from statpredict.tables.encoding.columns import Style
from statpredict.tables.encoding.embeddings import corpus
from statpredict.tables.encoding.embeddings.terms import code_points, count_terms
from tests.models.fitting import as_options, fit, predict, problem
from tests.tables.messages import SCRIPTS, messages
from tests.tables.tabular import encode, learn


def test_terms_are_counted_like_the_strings_that_they_stand_for():
    text = "to be or not to be"
    padded, words = f" {text} ", text.split()
    runs = [padded[at : at + n] for n in (2, 3, 4) for at in range(len(padded) - n + 1)]
    kinds = [runs, words, zip(["", *words], words, strict=False), [text]]
    expected = [count for terms in kinds for count in Counter(terms).values()]
    assert sorted(count_terms(*code_points([text]), True)[2]) == sorted(expected)


def test_hashes_stay_as_stored_models_have_them():
    assert count_terms(*code_points(["a7 日"]), True)[1].astype(np.int64).sum() == 19448678127


def test_ridge_agrees_with_scikit_learn(monkeypatch):
    monkeypatch.setattr(corpus, "_TOLERANCE", 1e-5)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 90)) * (rng.random((40, 90)) < 0.2) / 4
    counts, means = rng.integers(0, 5, (40, 2)).astype(float), rng.normal(size=(40, 2))
    found = corpus.ridge(csr_array(x.astype(np.float32)), counts, counts * means, 0.5)
    for column in range(2):
        expected = Ridge(0.5, fit_intercept=False).fit(x, means[:, column], counts[:, column])
        assert found[:, column] == pytest.approx(expected.coef_, abs=1e-3)


@pytest.mark.parametrize("script", SCRIPTS)
def test_text_predicts_in_any_script_and_after_packing(script):
    model = fit(*messages(400, 0, script), {"kind": "linear"}, validate=False)
    x, y = messages(200, 1, script)
    reply = predict(unpack(pack(model), Model), x)
    assert np.mean(reply["prediction"] != y) < 0.05
    assert len(model.blueprint.columns.names) <= 26
    assert np.array_equal(reply["score"], predict(model, x)["score"])


def test_a_great_deal_of_text_is_read_by_words(monkeypatch):
    monkeypatch.setattr(corpus, "_MOST_CHARACTERS_FOR_RUNS", 0)
    model = fit(*messages(400, 0), {"kind": "linear"}, validate=False)
    x, y = messages(200, 1)
    assert not model.blueprint.features[0].embedding.vocabulary.runs
    assert np.mean(predict(model, x)["prediction"] != y) < 0.05


@pytest.mark.parametrize("copies", [1, 3])
def test_noise_validates_as_noise(copies):
    losses = []
    for seed in range(3):
        x, y = messages(200, seed)[0], np.random.default_rng(100 + seed).integers(2, size=200)
        model = fit(x * copies, np.tile(y, copies), {"kind": "linear"}, text=("x0",))
        losses.append(model.validation_loss)
    assert np.mean(losses) == pytest.approx(0.5, abs=0.06)


def test_no_training_score_has_seen_its_label():
    x, _ = messages(300, 0)
    y = np.random.default_rng(5).normal(size=300)
    noise = Problem(*problem(x * 2, np.tile(y, 2), "regression", text=("x0",)))
    in_sample = noise.blueprint.encode(noise.samples.x, None)[0]
    assert np.corrcoef(in_sample[:300, 0], y)[0, 1] > 0.6
    assert abs(np.corrcoef(noise.rows.x[:300, 0], y)[0, 1]) < 0.2


def test_unrelated_texts_are_left_out():
    x = [[text, row % 3] for row, (text,) in enumerate(messages(150, 0)[0])]
    kept = [learn(x, np.random.default_rng(seed).normal(size=150).tolist()) for seed in range(20)]
    assert sum("x0" in blueprint.names for blueprint, _ in kept) <= 1
    assert "show no relation to the target" in kept[0][1][0]


def test_serial_ids_do_not_give_away_a_sorted_file():
    x = [[f"INV-{row:04}", row % 3] for row in range(400)]
    assert learn(x, [row < 200 for row in range(400)], task="classification")[0].names == ("x1",)


def test_weights_repeat_rows_in_any_order():
    (x, y), rng = messages(150, 0), np.random.default_rng(0)
    weights = rng.integers(0, 3, 150)
    rows = rng.permutation(np.repeat(np.arange(150), weights))
    weighted = Problem(*problem(x, y, weights=weights))
    repeated = Problem(*problem([x[row] for row in rows], y[rows]))
    first, second = (encode(one.blueprint, x)[0] for one in (weighted, repeated))
    np.testing.assert_allclose(first, second, atol=1e-3)


def stores(count, seed):
    effects, rng = np.random.default_rng(0).normal(size=600), np.random.default_rng(seed + 1)
    store, strong = rng.integers(600, size=count), rng.normal(size=count)
    x = [[f"S{code}", value] for code, value in zip(store, strong.tolist(), strict=True)]
    return x, effects[store] + 30 * strong


def test_hundreds_of_categories_take_few_columns_and_keep_their_effects():
    model = fit(*stores(6000, 0), {"kind": "linear"}, task="regression", validate=False)
    x, y = stores(500, 1)
    assert np.mean((predict(model, x)["prediction"] - y) ** 2) < 0.15
    assert len(model.blueprint.columns.names) < 40
    assert model.blueprint.in_style(Style(codes=True)).columns.cardinalities == (254, 0, 0, 0)


def test_a_lone_category_is_learned_although_its_rows_repeat_whole():
    x, labels = (
        [[f"c{code}"] for code in range(300)],
        np.random.default_rng(0).integers(2, size=300),
    )
    model = fit(x * 8, np.tile(labels, 8), {"kind": "linear"}, validate=False)
    assert np.mean(predict(model, x)["prediction"] != labels) < 0.02


def test_text_serves_rankings_and_sequences():
    x, y = messages(200, 0)
    ranks = [["a", "b", "c"] if label else ["c", "a", "b"] for label in y]
    assert fit(x, ranks, {"kind": "linear"}, task="ranking").validation_loss < 0.05
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abc"), 6)) + ("ing", "ed")[at % 2] for at in range(200)]
    chains = rng.integers(200, size=(100, 6))
    x = [[[words[at]] for at in chain] for chain in chains]
    model = fit(x, chains % 2, {"kind": "linear"}, task="sequence", validate=False)
    assert predict(model, [[["cabbaced"], ["cabbacing"]]])["prediction"] == [[1, 0]]


def test_families_share_what_is_learned(monkeypatch):
    plain = Problem(*problem(*stores(1500, 0), "regression"))
    training = np.arange(1500) % 5 > 0
    rows, _ = plain.rows, plain.hold_out(training)
    monkeypatch.delattr(corpus, "ridge")
    coded = plain.for_family(as_options({"kind": "boosting"}))
    assert np.array_equal(coded.rows.x[:, 1:], rows.x[:, -3:])
    assert coded.hold_out(training)[1].x.shape == (300, 4)


def test_an_inconsistent_embedding_cannot_exist():
    embedding = learn(messages(100, 0)[0], text=("x0",))[0].features[0].embedding
    with pytest.raises(ValueError, match="a score for each term"):
        replace(embedding, scores=embedding.scores[1:])
    with pytest.raises(ValueError, match="a rarity for each term"):
        replace(embedding.vocabulary, rarities=embedding.vocabulary.rarities[1:])
