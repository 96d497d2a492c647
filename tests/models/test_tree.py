from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from statpredict.core.packing import pack, unpack
from statpredict.models.families.family import Design
from statpredict.models.families.tree import TreeFamily, TreePredictor
from statpredict.models.families.tree.impurity import BALANCING_PSEUDO_COUNT
from statpredict.models.families.tree.options import TreeOptions
from statpredict.models.families.votes import CsrMatrix
from statpredict.tables.encoding.columns import Columns

KINDS = ["gini", "entropy", "regression"]


def table(x, y, weights=None):
    """Whole-number targets are classes."""
    x, y = np.array(x, float).reshape(len(y), -1), np.array(y)
    classes = tuple(range(y.max() + 1)) if y.dtype.kind == "i" else ()
    weights = np.ones(len(y)) if weights is None else np.array(weights, float)
    return Design(x, y, weights, classes, Columns.numbered(x.shape[1]))


def tree_of(design, kind="gini", **options):
    criterion = "entropy" if kind == "entropy" else "gini"
    chosen = TreeOptions(**{"prune": 0.0, "criterion": criterion, **options})
    return TreeFamily().fit(design, chosen).predictor


def tied_table(kind, seed=0):
    """Few distinct values, so that many splits are equally good."""
    rng = np.random.default_rng(seed)
    x, y = rng.integers(8, size=(300, 4)), rng.integers(5, size=300)
    design = table(x, y * 0.7 if kind == "regression" else y, rng.integers(1, 4, size=300))
    return design, rng.integers(8, size=(500, 4)).astype(float)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("prune", [0.0, 0.0007, 0.004, 0.05, 9.0])
@pytest.mark.parametrize("max_depth", [None, 3])
def test_agrees_with_scikit_learn(kind, prune, max_depth):
    rng = np.random.default_rng(2)
    # With one column and uneven weights, no two splits tie. The weights sum exactly, or rounding
    # would make the oracle split pure nodes.
    x, weights = rng.permutation(400)[:, None] / 4.0, rng.integers(2**20, 2**22, 400) / 2**20
    y = np.sin(x[:, 0] / 9) * 2 + rng.normal(size=400)
    queries, settings = rng.uniform(0, 100, (900, 1)), {"ccp_alpha": prune, "max_depth": max_depth}
    if kind == "regression":
        oracle = DecisionTreeRegressor(**settings).fit(x, y, weights)
        expected = oracle.predict(queries)[:, None]
    else:
        y = np.digitize(y, [-1, 1])
        oracle = DecisionTreeClassifier(criterion=kind, **settings).fit(x, y, weights)
        votes = oracle.tree_.weighted_n_node_samples[oracle.apply(queries), None]
        priors = np.bincount(y, weights) / weights.sum()
        expected = np.log(oracle.predict_proba(queries) * votes + priors)
    design = table(x, y, weights)
    tree = unpack(pack(tree_of(design, kind, prune=prune, max_depth=max_depth)), TreePredictor)
    np.testing.assert_allclose(tree.outputs(queries), expected, atol=1e-10)
    shape = {"depth": oracle.get_depth(), "leaves": oracle.get_n_leaves()}
    assert tree.parameters(design.columns) == shape
    np.testing.assert_allclose(tree.weight, oracle.tree_.weighted_n_node_samples)
    values = [tree.class_counts(node) / weight for node, weight in enumerate(tree.weight)]
    values = tree.mean[:, None] if kind == "regression" else values
    np.testing.assert_allclose(values, oracle.tree_.value[:, 0], atol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_ties_do_not_depend_on_the_order_of_rows_or_columns(kind, seed):
    design, queries = tied_table(kind, seed)
    rows, columns = np.random.default_rng(seed).permutation(300), [2, 0, 3, 1]
    names = tuple(design.columns.names[column] for column in columns)
    shuffled = table(design.x[rows].take(columns, axis=1), design.y[rows], design.weights[rows])
    tree = tree_of(replace(shuffled, columns=Columns(names, names)), kind)
    expected = tree_of(design, kind).outputs(queries)
    np.testing.assert_allclose(tree.outputs(queries.take(columns, axis=1)), expected, atol=1e-12)


@pytest.mark.parametrize("kind", ["gini", "entropy"])
@pytest.mark.parametrize("seed", range(3))
def test_ties_do_not_depend_on_label_names(kind, seed):
    design, queries = tied_table(kind, seed)
    renamed = np.array([3, 0, 4, 2, 1])
    outputs = tree_of(replace(design, y=renamed[design.y]), kind).outputs(queries)
    np.testing.assert_allclose(outputs[:, renamed], tree_of(design, kind).outputs(queries))


@pytest.mark.parametrize(("unit", "offset"), [(0.1, 0), (1e-200, 0), (3e140, 0), (0.3, 1.7e4)])
def test_units_do_not_matter(unit, offset):
    design, queries = tied_table("regression")
    tree = tree_of(replace(design, x=design.x * unit + offset, y=design.y * unit + offset))
    outputs = (tree.outputs(queries * unit + offset) - offset) / unit
    np.testing.assert_allclose(outputs, tree_of(design).outputs(queries), atol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("least", [1, 2, 9])
def test_weight_two_is_the_row_given_twice(kind, least):
    design, queries = tied_table(kind)
    rows = np.repeat(np.arange(300), design.weights.astype(int))
    weighted, repeated = (
        tree_of(each, kind, min_samples_leaf=least)
        for each in (design, table(design.x[rows], design.y[rows]))
    )
    np.testing.assert_array_equal(weighted.column, repeated.column)
    np.testing.assert_array_equal(weighted.threshold, repeated.threshold)
    np.testing.assert_allclose(weighted.outputs(queries), repeated.outputs(queries), rtol=1e-14)
    assert weighted.weight.min() == least


@pytest.mark.parametrize(
    "pair",
    [
        (1700000010, 1700000011),
        (1.0, np.nextafter(1, 2)),
        (np.nextafter(1, 0), 1.0),
        (0, 5e-324),
        (-1e150, 1e150),
    ],
)
def test_any_two_values_can_be_split(pair):
    design = table(pair, [3.0, 4.0])
    assert tree_of(design).outputs(design.x).tolist() == [[3], [4]]


def test_a_threshold_is_midway_between_the_values_in_its_node():
    design = table([[0, 0], [0, 10], [1, 1], [1, 9]], [0.0, 1.0, 50.0, 50.0], [1, 2, 1, 1])
    (reasons,) = tree_of(design).explain(np.array([[0.5, 6]]), design.columns, (), None)
    assert reasons == {
        "path": [
            {"column": "x0", "threshold": 0.5, "side": "<=", "value": 0.5},
            {"column": "x1", "threshold": 5, "side": ">", "value": 6},
        ],
        "n_samples": 2,
    }


def test_targets_of_any_size_reach_pure_leaves():
    rng = np.random.default_rng(0)
    y = rng.normal(size=300) * 10.0 ** rng.choice([-100, 0, 12, 149], 300)
    design = table(rng.normal(size=(300, 2)), y)
    np.testing.assert_array_equal(tree_of(design).outputs(design.x)[:, 0], y)
    assert tree_of(design, max_depth=12).depths.max() == 12


def test_pure_nodes_stay_whole():
    x = np.arange(30_000)
    tree = tree_of(table(x, np.array([0.1, 0.7, 0.3])[x // 10_000]))
    assert tree.parameters(None)["leaves"] == 3


@pytest.mark.parametrize("y", [[0, 1, 0, 1], [0.0, 1.0, 0.0, 1.0]])
def test_very_light_rows_still_get_leaves(y):
    tree = tree_of(table(np.arange(4), y, [1e150, 1, 1e-150, 1e150]))
    assert tree.parameters(None)["leaves"] == 4


def test_many_classes_are_stored_sparsely():
    design = table(np.random.default_rng(0).normal(size=(1000, 2)), np.arange(1000))
    tree = tree_of(design, "entropy")
    assert len(pack(tree)) < 200_000
    np.testing.assert_array_equal(tree.outputs(design.x).argmax(axis=1), design.y)


@pytest.mark.parametrize("kind", KINDS)
def test_a_sweep_runs_from_one_leaf_to_the_full_tree(kind):
    design, queries = tied_table(kind)
    family = TreeFamily()
    options = TreeOptions(criterion="entropy" if kind == "entropy" else "gini")
    candidates = family.candidates(design, options)
    trees = [family.fit(design, candidate).predictor for candidate in candidates]
    sizes = [len(tree.column) for tree in trees]
    assert (sizes[0], candidates[-1].prune, sizes) == (1, 0, sorted(sizes))
    for tree, outputs in zip(trees, family.sweep(design, candidates, queries), strict=True):
        np.testing.assert_allclose(outputs, tree.outputs(queries), atol=1e-14)


@pytest.mark.parametrize("kind", ["gini", "regression"])
def test_boxes_tile_the_space_with_the_outputs(kind):
    design, queries = tied_table(kind)
    tree, queries = tree_of(design), queries * 1.5 - 2
    boxes = tree.geometry()
    inside = ((boxes.low < queries[:, None]) & (queries[:, None] <= boxes.high)).all(axis=2)
    assert (inside.sum(axis=1) == 1).all()
    np.testing.assert_array_equal(boxes.outputs[inside.argmax(axis=1)], tree.outputs(queries))


@pytest.mark.parametrize(
    "change",
    [
        {"column": np.array([0, 0, -1])},
        {"column": np.array([-1, 0, -1])},
        {"column": np.array([1, -1, -1])},
        {"column": np.array([-2, -1, -1])},
        {"threshold": np.array([np.nan, 0, 0])},
        {"threshold": np.zeros(2)},
        {"weight": np.zeros(3)},
        {"shrunk_outputs": np.zeros((3, 1))},
        {"shrunk_outputs": np.full((3, 2), np.nan)},
        {"prior_votes": np.ones(1)},
        {"prior_votes": np.empty(0)},
        {"leaf_counts": CsrMatrix(np.array([0, 1]), np.array([0]), np.ones(1))},
        {"leaf_counts": CsrMatrix(np.array([0, 0, 0, 1]), np.array([-1]), np.ones(1))},
    ],
)
def test_a_malformed_tree_is_refused(change):
    with pytest.raises(ValueError, match="expected"):
        replace(tree_of(table([0, 1], [0, 1])), **change)


def test_dense_targets_reach_pure_leaves():
    y = np.random.default_rng(0).uniform(size=20_000) ** 8
    design = table(y, y)
    np.testing.assert_array_equal(tree_of(design).outputs(design.x)[:, 0], y)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_classes", [2, 6])
@pytest.mark.parametrize("least", [1, 7])
def test_every_split_is_as_good_as_scikit_learns(kind, n_classes, least):
    rng = np.random.default_rng(n_classes)
    x = np.c_[rng.integers(2, size=150), rng.integers(9, size=150), rng.permutation(150)] / 2
    y = (rng.integers(n_classes, size=150) + (x[:, 1] > 2) * rng.integers(2, size=150)) % n_classes
    y = y + rng.normal(size=150) if kind == "regression" else y
    tree = tree_of(table(x, y), kind, min_samples_leaf=least)

    def impurity_left(columns, rows):
        stump = (
            DecisionTreeRegressor()
            if kind == "regression"
            else DecisionTreeClassifier(criterion=kind)
        )
        nodes = stump.set_params(max_depth=1, min_samples_leaf=least).fit(columns, y[rows]).tree_
        return (nodes.impurity * nodes.n_node_samples)[
            nodes.children_left < 0
        ].sum(), nodes.node_count

    waiting = [(0, np.arange(150))]
    for node, rows in waiting:
        best, n_nodes = impurity_left(x[rows], rows)
        assert (tree.column[node] >= 0) == (n_nodes > 1)
        if n_nodes > 1:
            right = x[rows, tree.column[node]] > tree.threshold[node]
            assert impurity_left(right[:, None], rows)[0] == pytest.approx(best, abs=1e-9)
            waiting += zip(tree.children(node), (rows[~right], rows[right]), strict=True)


@pytest.mark.parametrize("kind", ["gini", "regression"])
def test_shrinkage_damps_each_step_by_its_parents_weight(kind):
    design, queries = tied_table(kind)
    plain = tree_of(design, max_depth=4)
    shrunk = unpack(pack(tree_of(design, max_depth=4, shrinkage=50.0)), TreePredictor)

    def mean(node):
        return plain.class_counts(node) / plain.weight[node] if design.classes else plain.mean[node]

    for row, outputs in zip(queries[:40], shrunk.outputs(queries), strict=False):
        node, expected = 0, mean(0)
        while (column := plain.column[node]) >= 0:
            child = plain.children(node)[int(row[column] > plain.threshold[node])]
            expected = expected + (mean(child) - mean(node)) / (1 + 50 / plain.weight[node])
            node = child
        if design.classes:
            expected = np.log(expected * plain.weight[node] + design.class_shares)
        np.testing.assert_allclose(outputs, expected, atol=1e-12)
        np.testing.assert_array_equal(outputs, shrunk.node_outputs(node))


def test_a_balanced_tree_has_the_splits_of_class_weights_and_the_counts_of_the_samples():
    rng = np.random.default_rng(0)
    y = (rng.random(400) < 0.06).astype(int)
    x = rng.normal(size=(400, 1)).astype(np.float32) + 2 * y[:, None].astype(np.float32)
    weights = dict(enumerate(1 / (np.bincount(y) + BALANCING_PSEUDO_COUNT)))
    oracle = DecisionTreeClassifier(class_weight=weights, ccp_alpha=0.01).fit(x, y).tree_
    tree = tree_of(table(x, y), balanced=True, prune=0.01)
    assert tree.weight.tolist() == oracle.n_node_samples.tolist()
    assert tree.class_counts(0).tolist() == np.bincount(y).tolist()


def test_a_least_share_closes_in_by_steps_but_lets_a_rare_category_go():
    y = (np.arange(1000) >= 995).astype(int)
    assert tree_of(table(np.arange(1000), y), min_share=0.1).weight[2::2].tolist() == [100, 10, 5]
    for indicator in (y, 1 - y):
        assert len(tree_of(table(indicator, y), min_share=0.1).column) == 3


@pytest.mark.parametrize("seed", range(20))
def test_a_least_share_still_ends_in_pure_leaves(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.permutation(9), rng.normal(size=9)
    design = table(x, y, 10.0 ** rng.integers(4, size=9))
    tree = tree_of(design, min_share=rng.choice([0.1, 0.5]))
    np.testing.assert_array_equal(tree.outputs(design.x)[:, 0], y)


@pytest.mark.parametrize("origin", [1.0, -1.0, 0.0])
def test_values_that_differ_in_their_last_bits_are_cut_as_their_ranks_are(origin):
    rng = np.random.default_rng(0)
    steps, y = rng.integers(-40, 40, size=(300, 3)), rng.integers(3, size=300)
    x = origin + steps * np.spacing(abs(origin))
    close, apart = tree_of(table(x, y)), tree_of(table(steps, y))
    assert np.array_equal(close.column, apart.column)
    assert np.array_equal(close.outputs(x), apart.outputs(steps * 1.0))
