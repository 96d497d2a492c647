"""The search, by every strategy, against sorting all the distances."""

import numpy as np
import pytest

from statpredict.models.families.knn import strategies
from statpredict.models.families.knn.search import Search
from statpredict.models.families.knn.voting import Ballots, Voting
from statpredict.models.families.votes import CsrMatrix


def far_clusters(rng, shape):
    return rng.normal(size=shape) + 1e9 * rng.integers(2, size=(shape[0], 1))


def with_outliers(rng, shape):
    x = rng.normal(size=shape)
    x[:3] *= [[1e8], [1e30], [1e140]]
    return x


SAMPLES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "unix times": lambda rng, shape: 1.7e9 + rng.integers(1000, size=shape),
    "mixed scales": lambda rng, shape: rng.normal(size=shape) * np.logspace(-6, 3, shape[1]),
    "far clusters": far_clusters,
    "outliers": with_outliers,
    "few values": lambda rng, shape: rng.integers(3, size=shape).astype(float),
}


@pytest.fixture(params=["tree", "screen"])
def strategy(request, monkeypatch):
    monkeypatch.setattr(strategies, "TREE_POINTS", 1e-30 if request.param == "tree" else 1e30)


def shares_of(search, x, counts, k, by_distance=False):
    """The shares of the votes, which must be the same in a batch and a few rows at a time."""
    shares = shares_from(search.neighbours(x, k, by_distance), len(x), counts, k)
    # Each point votes for a class of its own.
    own = CsrMatrix(np.arange(len(counts) + 1), np.arange(len(counts)), np.ones(len(counts)))
    ballots = Ballots(own, counts.astype(float), np.full(len(counts), 1e-300))
    voting = Voting(search, ballots, k, by_distance)
    few = np.vstack([voting.outputs(x[start : start + 3]) for start in range(0, len(x), 3)])
    np.testing.assert_allclose(np.exp(few), shares, atol=1e-299)
    return shares


def shares_from(batches, n_queries, counts, k):
    """The vote of each sample at each point, such that a query's votes sum to k."""
    shares = np.zeros((n_queries, len(counts)))
    for near in batches:
        for query, (row, size) in enumerate(zip(near.rows, near.sizes, strict=True)):
            assert not shares[row].any()
            shares[row, near.found[query, :size]] = near.votes[query, :size]
    return shares * k / (shares @ counts)[:, None]


def shares_by_sorting(squares, counts, k, by_distance=False):
    edge = np.sort(np.repeat(squares, counts, axis=1), axis=1)[:, k - 1 : k]
    inside, tied = squares < edge, squares == edge
    shares = inside + tied * ((k - inside @ counts) / (tied @ counts))[:, None]
    if by_distance:
        exact = squares == 0
        weighted = shares / np.sqrt(np.where(exact, 1, squares))
        shares = np.where(exact.any(axis=1, keepdims=True), exact, weighted)
    return shares * k / (shares @ counts)[:, None]


def squares_between(x, points):
    return ((x[:, None] - points) ** 2).sum(axis=2)


@pytest.mark.usefixtures("strategy")
class TestEveryStrategy:
    @pytest.mark.parametrize("kind", SAMPLES)
    @pytest.mark.parametrize(("n", "width", "k"), [(9, 1, 4), (700, 3, 1), (1100, 22, 40)])
    @pytest.mark.parametrize("by_distance", [False, True])
    def test_votes_match_sorting(self, kind, n, width, k, by_distance):
        rng = np.random.default_rng(n)
        x = SAMPLES[kind](rng, (n + 20, width))
        points, queries, counts = x[:n], x[n - 5 :], rng.integers(1, 4, size=n)
        order = strategies.arrangement(points, np.ones(width))
        assert sorted(order) == list(range(n))
        points = points[order]
        shares = shares_of(Search(points, counts, np.ones(width)), queries, counts, k, by_distance)
        expected = shares_by_sorting(squares_between(queries, points), counts, k, by_distance)
        np.testing.assert_allclose(shares, expected, rtol=1e-9)

    def test_thousands_of_distinct_points_can_tie(self):
        corners = (np.arange(4096)[:, None] >> np.arange(12) & 1).astype(float)
        queries = np.array([corners[5], np.full(12, 0.5), corners[9] + 0.25, np.full(12, 0.5)])
        counts = np.ones(4096, np.int64)
        shares = shares_of(Search(corners, counts, np.ones(12)), queries, counts, 3)
        expected = shares_by_sorting(squares_between(queries, corners), counts, 3)
        np.testing.assert_allclose(shares, expected)

    @pytest.mark.parametrize(
        ("unit", "offset"), [(0.1, 0), (0.1, 1234.5), (1e-200, 0), (3e140, 0), (1, 1.7e15)]
    )
    def test_ties_survive_units_and_offsets(self, unit, offset):
        rng = np.random.default_rng(0)
        points, queries = rng.integers(9, size=(200, 3)), rng.integers(9, size=(300, 3))
        counts = np.ones(200, np.int64)
        search = Search(points * float(unit) + offset, counts, np.full(3, 1 / 3))
        shares = shares_of(search, queries * float(unit) + offset, counts, 5)
        expected = shares_by_sorting(squares_between(queries, points), counts, 5)
        np.testing.assert_allclose(shares, expected)

    def test_a_small_feature_decides_beside_a_unix_time(self):
        points = np.array([[1.7e9, 0.50], [1.7e9, 0.52]])
        search = Search(points, np.ones(2, np.int64), np.ones(2))
        (near,) = search.neighbours(np.array([[1.7e9 + 40_000, 0.53]]), 1, False)
        assert near.found[0, : near.sizes[0]].tolist() == [1]

    @pytest.mark.parametrize("unit", [1, 1e-250])
    @pytest.mark.parametrize("by_distance", [False, True])
    def test_all_points_tie_for_a_huge_query(self, unit, by_distance):
        points, counts = np.random.default_rng(0).normal(size=(600, 4)), np.ones(600, np.int64)
        queries = np.array([[1e150, -1e150, 0, 1e150], [0, 0, 0, -1e150]])
        search = Search(points * unit, counts, np.ones(4))
        np.testing.assert_allclose(shares_of(search, queries, counts, 6, by_distance), 0.01)

    def test_a_query_does_not_see_its_group_at_any_k(self):
        rng = np.random.default_rng(0)
        points, owners = rng.integers(6, size=(900, 2)).astype(float), rng.integers(5, size=900)
        counts, queries = rng.integers(1, 3, size=900), points[:30]
        squares = squares_between(queries, points)
        squares[owners[:30, None] == owners] = np.inf
        search = Search(points, counts, np.ones(2), owners)
        batches = list(search.neighbours(queries, 200, False, owners[:30]))
        for k in (200, 33, 1):
            batches = [search.narrow(queries, near, k, False) for near in batches]
            expected = shares_by_sorting(squares, counts, k)
            np.testing.assert_allclose(shares_from(batches, 30, counts, k), expected)


@pytest.mark.parametrize("n", [1000, 1024, 1025, 5000])
def test_arranged_points_make_leaves_that_do_not_overlap(n):
    points = np.random.default_rng(0).uniform(size=(n, 2))
    boxes = strategies.KdTree(points[strategies.arrangement(points, np.ones(2))]).structure()[0]
    low, high = boxes[len(boxes) // 2 :].transpose(1, 0, 2)
    assert (high - low).prod(axis=1).sum() < 1
    assert (high - low).mean() < 8 / np.sqrt(n)


@pytest.mark.parametrize("kind", [*SAMPLES, "all tied"])
@pytest.mark.parametrize("by_distance", [False, True])
def test_tuning_on_wide_rows_matches_sorting(kind, by_distance):
    rng = np.random.default_rng(0)
    points = np.eye(300) if kind == "all tied" else SAMPLES[kind](rng, (300, 300))
    counts, owners = rng.integers(1, 3, size=300), rng.integers(9, size=300)
    queries, groups = points[3:23], owners[3:23]
    squares = np.where(groups[:, None] == owners, np.inf, squares_between(queries, points))
    search = Search(points, counts, np.ones(300), owners)
    for k in (1, 40, 255):
        shares = shares_from(search.neighbours(queries, k, by_distance, groups), 20, counts, k)
        expected = shares_by_sorting(squares, counts, k, by_distance)
        np.testing.assert_allclose(shares, expected, rtol=1e-9)
