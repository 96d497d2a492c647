"""`bayes-bounds` and `diagnose` on distributions whose Bayes loss is known, in this process."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator, default_rng
from scipy.special import expit
from sklearn.neighbors import NearestNeighbors

from benchmarks import worlds
from benchmarks.harness import heading, row
from benchmarks.worlds import WORLDS, World
from statpredict.core.parallel import serial_map
from statpredict.models.auto import AUTO, ModelChoice
from statpredict.models.selection.training import train
from statpredict.studies.bounds import bayes_bounds
from statpredict.studies.diagnose import Subject, diagnose
from tests.models.fitting import predict, problem
from tests.studies.subjects import KNN, LINEAR, TREE

Result = TypeVar("Result")

SEEDS = {3000: 2, 300: 1}
CASES = range(1000, 1060)
# A remedy is wrong if it takes less than this share off the loss. To blame the features is wrong if
# more than the second share of the loss is above the Bayes loss.
LEAST_GAIN, MOST_EXCESS = 0.03, 0.15


def run(only: str) -> None:
    world = worlds.two_bells(2, 1)
    for warm in (world, world._replace(truth=lambda x: x[:, 0], noise=1)):
        bayes_bounds(warm.data(300, 0), serial_map)  # Loads the kernels.
    for n, seeds in SEEDS.items():
        if only in f"bounds {n}":
            bounds(n, range(seeds))
    if only in "diagnose":
        verdicts(CASES)


def bounds(n: int, seeds: range) -> None:
    heading(
        f"`bayes-bounds` on {n:,} samples; the first draw of each distribution",
        *("distribution", "Bayes loss", "estimate", "range", "tuned k-NN", "time ÷ `auto`'s"),
    )
    figures: dict[str, list[list[float]]] = {"zero-one": [], "costs": [], "squared": []}
    for place, (name, world) in enumerate(WORLDS.items()):
        truth = world.bayes_loss()
        kind = "squared" if world.noise else "zero-one" if world.costs is None else "costs"
        for seed in seeds:
            draw = 1000 * (seed + 1) + place
            data, peer = world.data(n, draw), tuned_neighbours(world, n, draw)
            found, seconds = timed(bayes_bounds, data, serial_map)
            estimate, lower, upper = (found[end] for end in ("estimate", "lower", "upper"))
            gaps = np.abs([upper - lower, estimate - truth, peer - truth])
            figures[kind].append([lower <= truth <= upper, *gaps / (truth if world.noise else 1)])
            if seed == seeds[0]:
                ratio = seconds / timed(train, data.load(), data.spec, AUTO)[1]
                shown = f"{truth:.3f}", f"{estimate:.3f}", f"{lower:.3f} to {upper:.3f}"
                row(name, *shown, f"{peer:.3f}", f"{ratio:.1f}")
    heading(
        f"All draws of {n:,} samples; under squared loss, as shares of the Bayes loss",
        *("loss", "range holds it", "mean width", "estimate is off by", "tuned k-NN is off by"),
    )
    for kind, each in figures.items():
        held, *means = np.mean(each, axis=0)
        row(kind, f"{held * len(each):.0f} of {len(each)}", *(f"{mean:.3f}" for mean in means))


def tuned_neighbours(world: World, n: int, seed: int) -> float:
    """The least leave-one-out loss of scikit-learn's neighbours, on standardised features."""
    x, y = world.draw(n, seed)
    search = NearestNeighbors(n_neighbors=101, algorithm="brute").fit(x / x.std(axis=0))
    near = y[search.kneighbors(return_distance=False)]
    if world.noise:
        return float(np.square(near.cumsum(axis=1) / np.arange(1, 102) - y[:, None]).mean(0).min())
    votes = np.eye(y.max() + 1)[near].cumsum(axis=1)
    costs = 1 - np.eye(y.max() + 1) if world.costs is None else world.costs
    return float(costs[y[:, None], (votes @ costs).argmin(axis=2)].mean(axis=0).min())


class Case(NamedTuple):
    world: World
    n: int
    model: ModelChoice
    seed: int

    @classmethod
    def drawn(cls, seed: int) -> "Case":
        random = default_rng([17, seed])
        choices = list(_random_worlds(random))
        model = (LINEAR, LINEAR, AUTO, AUTO, TREE, KNN.having(k=9))[random.integers(6)]
        n = int(random.choice([250, 500, 1000, 2000]))
        return cls(choices[seed % len(choices)], n, model, seed)

    def expected_loss(self, model: ModelChoice, n: int, features: Any = None) -> float:
        """Of a real fit, on new samples."""
        world, (x, y) = self.world, self.world.draw(n, self.seed)
        kept = [int(name[1:]) for name in features] if features else list(range(x.shape[1]))
        fitted = train(*problem(x[:, kept], y, **world.declared), model, validate=False)
        new = world.features(default_rng(1), 5000)
        answers = predict(fitted, new[:, kept])["prediction"]
        if world.noise:
            return world.bayes_loss() + float(np.square(answers - world.truth(new)).mean())
        risks = world.risks(new)
        return world.bayes_loss() + float((risks[range(5000), answers] - risks.min(axis=1)).mean())

    def is_wrong(self, found: dict[str, Any]) -> bool:
        """Takes the advice, and sees what it gains."""
        if (verdict := found["verdict"]) == "unclear":
            return False
        own, best = self.expected_loss(self.model, self.n), found["best"]
        if verdict == "better_features":
            return self.world.bayes_loss() < (1 - MOST_EXCESS) * own
        if verdict == "other_model":
            after = self.expected_loss(best["model"], self.n, best["features"])
        else:
            after = self.expected_loss(found["curves"][-1]["model"], 4 * self.n, best["features"])
        return after > (1 - LEAST_GAIN) * own


def _random_worlds(random: Generator) -> Iterator[World]:
    width, strength = int(random.choice([3, 6, 12, 25])), random.uniform(0.7, 1.4)
    normal, uniform = worlds.normal(width), worlds.uniform(width)
    yield worlds.softmax_of(width, 3, int(random.integers(2, 6)), strength)
    yield World(worlds.correlated(width, 1), lambda x: expit(strength * (x[:, 0] - x[:, 1])))
    yield World(normal, lambda x: expit(2 * strength * worlds.network(x, 4)))
    yield World(normal, lambda x: expit(4 * strength * worlds.spiral(x / 2)))
    yield World(worlds.skewed(width), lambda x: expit(2 * np.log(x[:, 0] / x[:, 1])))
    yield World(uniform, lambda x: worlds.flipped((x[:, :3] > 0).sum(axis=1) > 1, strength / 8))
    yield worlds.parity(3, uniform, strength / 8)
    yield worlds.clusters(9, min(width, 8), 1.3 * strength, 3)
    yield worlds.two_bells(width, 1.5 * strength, 0.2).missing(4)
    yield World(normal, lambda x: x @ 0.8 ** np.arange(width), 2 * strength)
    yield World(normal, lambda x: worlds.network(x, 3), strength / 2)
    yield World(uniform, lambda x: np.abs(x[:, :3]).max(axis=1), strength / 8)
    yield World(uniform, lambda x: worlds.steps(x, 3), strength / 2)
    yield World(uniform, lambda x: expit(2 * strength * worlds.sines(x, 3)))
    yield World(normal, lambda x: np.zeros(len(x)), strength)


def verdicts(seeds: range) -> None:
    heading("`diagnose` on drawn cases", "verdict", "cases", "wrong")
    given, wrong, ratios = Counter[str](), Counter[str](), []
    for case in map(Case.drawn, seeds):
        data = case.world.data(case.n, case.seed)
        found, seconds = timed(diagnose, data, Subject(case.model), None, serial_map)
        given[found["verdict"]] += 1
        wrong[found["verdict"]] += case.is_wrong(found)
        if case.seed % 4 == 0:
            ratios.append(seconds / timed(train, data.load(), data.spec, AUTO)[1])
    for verdict, count in given.most_common():
        row(verdict, count, wrong[verdict])
    typical, most = np.median(ratios), max(ratios)
    print(f"\nIt took {typical:.1f} times an `auto` fit's time, and {most:.1f} at most.")


def timed(work: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    started = time.process_time()
    return work(*arguments), time.process_time() - started
