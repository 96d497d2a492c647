"""The short cuts that only wide or long tables take."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor

from statpredict.core.packing import pack, unpack
from statpredict.models.families.generative import GenerativeFamily, GenerativePredictor, moments
from statpredict.models.families.generative.gaussians import Gaussians
from statpredict.models.families.generative.moments import Moments
from statpredict.models.families.generative.options import GenerativeOptions
from statpredict.models.families.knn.predictor import KnnPredictor
from tests.models.test_tree import table


@pytest.mark.parametrize("shuffled", [True, False], ids=["good guess", "bad guess"])
def test_a_guessed_reach_loses_no_neighbour(shuffled):
    rng = np.random.default_rng(0)
    x, y, queries = rng.normal(size=(9000, 12)), rng.normal(size=9000), np.zeros((40, 12))
    queries[1:] = rng.normal(size=(39, 12))
    x = x if shuffled else x[np.linalg.norm(x, axis=1).argsort()]
    model = KnnPredictor(x, np.arange(9001), y, np.ones(9000), np.ones(12), 90, False, np.empty(0))
    expected = KNeighborsRegressor(90).fit(x, y).predict(queries)
    np.testing.assert_allclose(model.outputs(queries)[:, 0], expected, atol=1e-12)


@pytest.mark.parametrize("shrinkage", [0.0, 0.3])
@pytest.mark.parametrize("later", [0, 30, 300])
def test_lda_from_few_rows_is_lda_from_the_whole_scatter(monkeypatch, shrinkage, later):
    rng = np.random.default_rng(0)
    y = np.arange(60 + later) % 3
    x = rng.normal(size=(len(y), 300)) + y[:, None] / 3
    x[:, 0] = 7
    family, options = GenerativeFamily(), GenerativeOptions(shrinkage=shrinkage)
    few = unpack(pack(family.fit(table(x[:60], y[:60]), options).predictor), GenerativePredictor)
    assert few.moments.scatter.shape[1] < 70
    if later:
        few = family.update(few, (0, 1, 2), table(x[60:], y[60:]), options).predictor
    monkeypatch.setattr(moments, "_LEAST_TO_FACTOR", 1000)
    whole, queries = family.fit(table(x, y), options).predictor, rng.normal(size=(20, 300))
    np.testing.assert_allclose(few.outputs(queries), whole.outputs(queries), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("spread", [1.0, 1e-5], ids=["plain", "nearly dependent rows"])
def test_wide_lda_inverts_the_covariance_where_it_has_spread(spread):
    rng = np.random.default_rng(0)
    y, x = np.arange(40) % 2, rng.normal(size=(40, 300))
    x[2] = x[0] + spread * x[2]
    design = table(x, y)
    gaussians = Gaussians(Moments.empty("shared", design).adding(design), 0.0)
    deviations = x - np.array([x[::2].mean(axis=0), x[1::2].mean(axis=0)])[y]
    white = deviations @ gaussians.roots[0].T
    np.testing.assert_allclose(white.T @ white / 40, np.diag([1.0] * 38 + [0.0]), atol=1e-4)
