"""Boosting against oracles: scikit-learn's trees, numerical gradients and a walk in Python."""

import pickle
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy.special import logsumexp
from sklearn.ensemble import GradientBoostingRegressor

from statpredict.core.packing import pack
from statpredict.models.families import FAMILIES
from statpredict.models.families.boosting.binning import GAP, Binned
from statpredict.models.families.boosting.forest import NUMERIC
from statpredict.models.families.boosting.masks import MaskTable
from statpredict.models.families.boosting.objectives import Logistic, Softmax, SquaredError
from statpredict.models.families.boosting.options import BoostingOptions
from statpredict.models.families.boosting.plan import Plan
from statpredict.models.families.family import Design, Size
from statpredict.models.predictor import Contrast
from statpredict.store.model_file import read_model
from statpredict.tables.encoding.columns import Columns
from tests.models.fitting import fit, predict

FAMILY = FAMILIES["boosting"]
CARDINALITIES = (0, 0, 0, 12, 3)


def design(x, y, n_classes=0, cardinalities=(), weights=None):
    columns = replace(Columns.numbered(x.shape[1]), cardinalities=cardinalities)
    weights = np.ones(len(x)) if weights is None else weights
    return Design(x, y, weights, tuple(range(n_classes)), columns, np.arange(len(x)))


def mixed(n_rows, n_classes=0, seed=0):
    """Numbers with gaps that matter, whole numbers, and categories."""
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.normal(size=(n_rows, 2)), rng.integers([9, 12, 3], size=(n_rows, 3))])
    gaps = rng.random(n_rows) < 0.2
    y = x[:, 0] + np.where(gaps, 2, x[:, 1]) + x[:, 3] % 3 * x[:, 4] + rng.normal(size=n_rows) / 2
    x[gaps, 1] = np.nan
    if n_classes:
        y = y.argsort().argsort() * n_classes // n_rows
    return design(x, y, n_classes, CARDINALITIES)


def fitted(rows, **options):
    return FAMILY.fit(rows, BoostingOptions(**options)).predictor


def member(rows, seconds=None, **options):
    held = np.arange(len(rows.x)) % 4 == 0
    train, held_out = rows.take(np.flatnonzero(~held)), rows.take(np.flatnonzero(held))
    return FAMILY.fit_member(train, held_out, BoostingOptions(**options), seconds)


def walked(forest, row):
    """Each tree's leaf values for the row."""
    for tree, first in enumerate(forest.starts[:-1].tolist()):
        node = 0 if forest.starts[tree + 1] > first else ~0
        while node >= 0:
            split = first + node
            value, subset = row[forest.column[split]], forest.subset[split]
            if np.isnan(value) or (subset != NUMERIC and not 0 <= value < GAP):
                left = forest.gap_left[split]
            elif subset == NUMERIC:
                left = value <= forest.threshold[split]
            else:
                left = np.unpackbits(forest.subsets[subset], bitorder="little")[int(value)]
            node = int(forest.children[split, 0 if left else 1])
        yield forest.values[first + tree + ~node].astype(float)


@pytest.fixture
def exact(monkeypatch):
    """Boosting with no sampling and no penalty, as the textbook has it."""
    planned = Plan.of
    plain = dict.fromkeys(["split_penalty", "leaf_penalty", "category_smoothing"], 1e-12)
    plain |= {"row_share": 1.0, "node_share": 1.0, "category_cost": 0.0}
    monkeypatch.setattr(Plan, "of", lambda *given: replace(planned(*given), **plain))
    return {"cuts": "all", "learning_rate": 1.0, "trees": 1, "leaves": 2}


@pytest.mark.parametrize("seed", range(3))
def test_without_sampling_it_is_scikit_learns_boosting(exact, seed):
    rng = np.random.default_rng(seed)
    x, weights = rng.integers(100, size=(400, 4)).astype(float), rng.uniform(1, 3, 400)
    y = np.sin(x[:, 0] / 9) * x[:, 1] + 10 * rng.normal(size=400)
    options = exact | {"trees": 20, "leaves": 9, "learning_rate": 0.3}
    oracle = GradientBoostingRegressor(
        n_estimators=20, max_leaf_nodes=9, max_depth=None, learning_rate=0.3
    ).fit(x, y, weights)
    ours = fitted(design(x, y, weights=weights), **options).outputs(x)[:, 0]
    np.testing.assert_allclose(ours, oracle.predict(x), atol=1e-4)


def test_the_last_of_very_many_columns_is_searched_too(exact, monkeypatch):
    monkeypatch.setattr("statpredict.models.families.boosting.plan._MOST_COLUMNS", 400)
    x = np.random.default_rng(0).normal(size=(250, 400))
    y = 1.0 * (x[:, 99] > 0.5)  # Columns are taken in the order of their names.
    np.testing.assert_allclose(fitted(design(x, y), **exact).outputs(x)[:, 0], y, atol=1e-6)


def least_squares_of(y, sides):
    return min(sum(y[part].var() * part.sum() for part in (left, ~left)) for left in sides)


@pytest.mark.parametrize("seed", range(5))
def test_a_split_of_categories_is_the_best_of_all_subsets(exact, seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(7, size=80)
    x, y = codes[:, None].astype(float), rng.normal(size=80)
    ours = fitted(design(x, y, cardinalities=(7,)), **exact).outputs(x)[:, 0]
    sides = [np.isin(codes, some) for size in (1, 2, 3) for some in combinations(range(7), size)]
    assert np.square(y - ours).sum() == pytest.approx(least_squares_of(y, sides))


@pytest.mark.parametrize("gap_effect", [-3, -1, 0, 1, 3, 30])
def test_gaps_go_to_the_better_side_or_stand_alone(exact, gap_effect):
    rng = np.random.default_rng(0)
    values, gaps = rng.normal(size=90), rng.random(90) < 0.3
    x = np.where(gaps, np.nan, values)[:, None]
    y = np.where(gaps, gap_effect, values) + rng.normal(size=90) / 3
    ours = fitted(design(x, y), **exact).outputs(x)[:, 0]
    lows = [x[:, 0] <= cut for cut in np.sort(values[~gaps])[:-1]]
    sides = [gaps, *lows, *(low | gaps for low in lows)]
    assert np.square(y - ours).sum() == pytest.approx(least_squares_of(y, sides))


@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_gradients_and_hessians_are_the_losss_derivatives(n_classes):
    rng, n_scores = np.random.default_rng(0), n_classes if n_classes > 2 else 1
    y = rng.integers(n_classes, size=30).astype(float) if n_classes else rng.normal(size=30)
    weights, values = rng.uniform(1, 2, 20), rng.normal(size=(30, n_scores))
    if n_classes:
        kind = Logistic if n_classes == 2 else Softmax
        objective = kind(y, weights, rng.dirichlet(np.full(n_classes, 5)))
    else:
        objective = SquaredError(y, weights)

    def losses(scores):
        if not n_classes:
            return (scores[:, 0] - y) ** 2 / 2
        logits = scores if n_classes > 2 else np.column_stack([np.zeros(30), scores])
        return logsumexp(logits, axis=1) - logits[np.arange(30), y.astype(int)]

    objective.add(np.arange(30, dtype=np.uint16), values)
    squares, scores, h = objective.differentiate(), objective.base + values, 1e-4
    up, down = (np.array([losses(scores + s * e) for e in np.eye(n_scores)]).T for s in (h, -h))
    slopes, bends = (down - up) / (2 * h), (up + down - 2 * losses(scores)[:, None]) / h**2
    expected = weights[:, None] * np.hstack([slopes, bends])[:20]
    np.testing.assert_allclose(objective.stats, expected, atol=1e-6)
    assert squares == pytest.approx(weights @ np.square(slopes[:20]).sum(axis=1))
    held_out = losses(scores)[20:] * (1 if n_classes else 2)
    np.testing.assert_allclose(objective.held_out_losses(), held_out)


@pytest.mark.parametrize("common", [[-9], [0], [9], [-1, 0.5, 9]], ids=str)
def test_common_values_have_bins_to_themselves_and_the_rest_share_evenly(common):
    rest = np.random.default_rng(0).normal(size=25_400)
    values = np.concatenate([rest, np.repeat(common, 50_000)])
    binned = Binned.of([values[:, None]], np.ones(len(values)), Columns.numbered(1))
    counts = np.sort(np.bincount(binned.bins[:, 0]))
    assert len(counts) >= GAP - 1
    assert counts[-len(common) :].tolist() == [50_000] * len(common)
    assert counts[: -len(common)].max() < 140
    assert (binned.bins[:, 0] == np.searchsorted(binned.cuts[0], values)).all()


@pytest.mark.parametrize(
    ("n_classes", "leaves"), [(0, 2), (0, 64), (0, 80), (2, 23), (3, 32), (11, 7)]
)
def test_the_table_of_masks_finds_the_leaves_that_a_walk_finds(n_classes, leaves):
    predictor = fitted(mixed(400, n_classes), trees=70, leaves=leaves)
    forest, rng = predictor.forest, np.random.default_rng(1)
    x = mixed(300, seed=1).x
    odd = rng.choice([np.nan, np.inf, -np.inf, -1, 2.5, 12, 255, 1e300], x.shape)
    x = np.where(rng.random(x.shape) < 0.1, odd, x)
    on_cuts = rng.integers(len(forest.column), size=100)
    x[np.arange(100), forest.column[on_cuts]] = forest.threshold[on_cuts]
    sums = np.array([sum(walked(forest, row)) for row in x[::3]])
    scores = predictor.outputs(x)[::3, -len(predictor.base) :]
    np.testing.assert_allclose(scores, predictor.base + predictor.scale * sums, atol=1e-12)


@pytest.mark.parametrize("largest", [0, 100_000])
def test_trees_past_the_tables_bound_are_walked(largest):
    rows = mixed(400)
    predictor = fitted(rows, trees=200)
    expected, table = predictor.outputs(rows.x), MaskTable(predictor.forest, largest)
    assert table.n_bytes <= largest
    assert len(table.left_out) > 0
    assert (len(table.left_out) < 200) == (largest > 0)
    vars(predictor)["_table"] = table
    np.testing.assert_allclose(predictor.outputs(rows.x), expected, atol=1e-12)


@pytest.mark.parametrize("diagonals", [False, True])
@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_contributions_lead_from_the_mean_to_the_evidence(n_classes, diagonals):
    rows = mixed(300, n_classes)
    rows.x[:, 2] = 1
    predictor, each = fitted(rows, trees=30, diagonals=diagonals), np.arange(300)
    outputs, contrast = predictor.outputs(rows.x), None
    evidence, mean = outputs[:, 0], outputs.mean()
    if n_classes:
        contrast = Contrast(each % n_classes, (each + 1) % n_classes)
        evidence = outputs[each, contrast.favoured] - outputs[each, contrast.other]
        mean = outputs.mean(axis=0)[contrast.favoured] - outputs.mean(axis=0)[contrast.other]
    reasons = predictor.explain(rows.x, rows.columns, rows.classes, contrast)
    bases = np.array([reason["base"] for reason in reasons])
    contributions = np.array([list(reason["contributions"].values()) for reason in reasons])
    np.testing.assert_allclose(bases, mean, atol=1e-6)
    np.testing.assert_allclose(bases + contributions.sum(axis=1), evidence, atol=1e-9)
    assert not contributions[:, 2].any()


def test_no_held_out_label_shapes_its_own_output():
    rows = mixed(400)
    before = member(rows).outputs
    for half in range(2):
        y = rows.y.copy()
        y[4 * half :: 8] = 0
        after = member(replace(rows, y=y)).outputs
        np.testing.assert_array_equal(after[half::2], before[half::2])
        assert (after[1 - half :: 2] != before[1 - half :: 2]).any()


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_with_fixed_trees_the_held_out_outputs_are_the_members_own(n_classes):
    rows = mixed(300, n_classes)
    one = member(rows, trees=25, diagonals=True)
    difference = one.outputs - one.predictor.outputs(rows.x[::4].copy())
    shift = difference[:, :1] if n_classes else 0
    np.testing.assert_allclose(difference - shift, 0, atol=1e-5)


def test_the_model_is_its_members_average_and_its_options_can_be_sent_back():
    members = [member(mixed(200, seed=seed % 2), diagonals=seed < 3) for seed in range(4)]
    members = pickle.loads(pickle.dumps(members))
    rows = mixed(50, seed=9)
    merged = FAMILY.merge(members, rows, FAMILY.defaults)
    mean = np.mean([one.predictor.outputs(rows.x) for one in members], axis=0)
    np.testing.assert_allclose(merged.predictor.outputs(rows.x), mean, atol=1e-5)
    n_trees = sum(one.predictor.forest.n_trees for one in members)
    assert merged.predictor.parameters(rows.columns)["trees"] == n_trees
    again = FAMILY.fit(rows, BoostingOptions.model_validate_json(merged.options.model_dump_json()))
    assert again.options == merged.options
    assert again.predictor.forest.n_trees == merged.options.trees


def test_diagonals_trace_a_gap_between_related_columns_in_any_units():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(900, 3)) + [3, 3, 0] * rng.normal(size=(900, 1))
    y, other = x[:, 0] - x[:, 1], (x + np.array([1e6, 0, -5])) * [1e-9, 1e9, 3]
    plain, slanted, moved = (
        fitted(design(one[:400], y[:400]), trees=60, diagonals=slants).outputs(one[400:])[:, 0]
        for one, slants in ((x, False), (x, True), (other, True))
    )
    assert np.square(slanted - y[400:]).mean() < np.square(plain - y[400:]).mean() / 4
    np.testing.assert_allclose(moved, slanted, atol=1e-6)


def test_when_time_is_up_it_returns_what_it_has():
    assert member(mixed(200), seconds=0).predictor.forest.n_trees == 1


def test_a_class_may_be_absent_from_a_members_rows():
    rows = mixed(200, 3)
    rows.y[0] = 3
    outputs = member(replace(rows, classes=(0, 1, 2, 3))).outputs
    assert np.isfinite(outputs).all()
    assert outputs.shape[1] == 4
    assert (outputs.argmax(axis=1) != 3).all()


def test_on_noise_it_stays_near_the_constant():
    rows = mixed(600)
    noise = replace(rows, y=np.random.default_rng(5).normal(size=600))
    assert fitted(noise).outputs(mixed(500, seed=1).x).std() < 0.15


def test_weight_two_is_the_row_given_twice():
    rows, counts = mixed(300, 3), np.arange(300) % 3 + 1
    weighted = fitted(replace(rows, weights=1.0 * counts), trees=20)
    repeated = fitted(rows.take(np.arange(300).repeat(counts)), trees=20)
    np.testing.assert_allclose(weighted.outputs(rows.x), repeated.outputs(rows.x), atol=1e-6)


def test_rows_in_time_stop_on_the_latest_and_then_all_are_fitted():
    x = np.arange(300.0)[:, None]
    rows = replace(design(x, x[:, 0]), times=np.arange(300) // 3)
    assert fitted(rows).outputs(x[-1:]).item() > 280


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_the_targets_unit_is_irrelevant(unit):
    rows = mixed(200)
    scaled = fitted(replace(rows, y=rows.y * unit), trees=20).outputs(rows.x)
    np.testing.assert_allclose(scaled / unit, fitted(rows, trees=20).outputs(rows.x), atol=1e-6)


@pytest.mark.parametrize(("y", "n_classes"), [([7.0] * 40, 0), ([0] * 40, 1), ([0, 1] * 20, 2)])
@pytest.mark.parametrize("options", [{}, {"trees": 3, "diagonals": True}])
def test_constant_columns_give_the_constant_model(y, n_classes, options):
    x = np.ones((40, 2))
    outputs = fitted(design(x, np.array(y), n_classes), **options).outputs(x)
    assert outputs.shape == (40, max(n_classes, 1))
    np.testing.assert_allclose(outputs, 0 if n_classes else 7, atol=0.05)


@pytest.mark.parametrize(
    "values",
    [
        [1.7e9, 1.7e9 + 10, 1.7e9 + 20, 1.7e9 + 30],
        [1 + step * 2.0**-52 for step in range(4)],
        [0, 5e-324, 1e-323, 1.5e-323],
        [-1.7e308, -1.6e308, 1.6e308, 1.7e308],
    ],
)
def test_any_different_floats_can_be_split(values):
    x, y = np.array(values)[:, None], np.array([0, 1, 0, 1])
    assert (fitted(design(x, y, 2), trees=100).outputs(x).argmax(axis=1) == y).all()


def test_it_soon_stops_on_classes_that_separate():
    x = np.arange(80.0)[:, None] + 100 * (np.arange(80)[:, None] // 40)
    assert 10 < member(design(x, np.arange(80) // 40, 2)).options.trees < 150


def test_a_ranking_of_many_objects_is_not_boosted_unasked():
    def count(fits):
        return len(FAMILY.default_candidates(Size(1000, 5, 190, fits)))

    assert [count(fits) for fits in (1, 6, 190)] == [3, 1, 0]


def test_huge_tables_get_fewer_and_bolder_trees():
    small = Plan.of(Size(10_000, 20, 2), FAMILY.defaults)
    for size in (Size(5_000_000, 20, 2), Size(20_000, 5000, 1), Size(50_000, 20, 1000)):
        plan = Plan.of(size, FAMILY.defaults)
        assert plan.trees < small.trees / 2
        assert plan.mean_rate(plan.trees) > small.mean_rate(small.trees)


@pytest.mark.parametrize("task", ["ranking", "sequence"])
def test_it_ranks_and_labels_chains(task):
    x = np.random.default_rng(0).normal(size=(200, 3))
    y = x.argsort(axis=1) if task == "ranking" else (x[:, 0] > 0).reshape(40, 5)
    x = x if task == "ranking" else x.reshape(40, 5, 3)
    model = read_model(pack(fit(x, y, {"kind": "boosting"}, task=task, validate=False)))
    assert model.empirical_loss < model.baseline_loss / 3
    assert len(predict(model, x[:2])["prediction"]) == 2
