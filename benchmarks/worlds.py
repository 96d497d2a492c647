"""Distributions whose Bayes loss is known, for judging `bayes-bounds` and `diagnose`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator, default_rng
from numpy.typing import NDArray
from scipy.special import expit, softmax

from statpredict.studies.sources import Data
from tests.studies.subjects import data

Array = NDArray[Any]


class World(NamedTuple):
    features: Callable[[Generator, int], Array]
    truth: Callable[[Array], Array]
    """The classes' probabilities, that of the second of two, or a regression's mean."""
    noise: float | None = None
    """A regression's standard deviation."""
    costs: Array | None = None

    def data(self, n: int, seed: int) -> Data:
        return data(*self.draw(n, seed), **self.declared)

    @property
    def declared(self) -> dict[str, Any]:
        if self.noise is not None:
            return {"task": "regression"}
        if self.costs is None:
            return {}
        classes, costs = list(range(len(self.costs))), self.costs.tolist()
        return {"loss": {"kind": "cost_matrix", "classes": classes, "costs": costs}}

    def draw(self, n: int, seed: int) -> tuple[Array, Array]:
        random = default_rng([seed, n])
        x = self.features(random, n)
        if self.noise is not None:
            return x, self.truth(x) + self.noise * random.normal(size=n)
        return x, (self._chances(x).cumsum(axis=1)[:, :-1] < random.random((n, 1))).sum(axis=1)

    def bayes_loss(self) -> float:
        if self.noise is not None:
            return self.noise**2
        return float(self.risks(self.features(default_rng(0), 50_000)).min(axis=1).mean())

    def risks(self, x: Array) -> Array:
        """The expected cost of each answer."""
        chances = self._chances(x)
        return np.asarray(1 - chances if self.costs is None else chances @ self.costs)

    def missing(self, cost: float) -> "World":
        """Of two classes, where to miss the second costs this much and a false alarm costs 1."""
        return self._replace(costs=np.array([[0, 1], [cost, 0]]))

    def _chances(self, x: Array) -> Array:
        truth = self.truth(x)
        return truth if truth.ndim == 2 else np.column_stack([1 - truth, truth])


def normal(width: int) -> Callable[[Generator, int], Array]:
    return lambda random, n: random.normal(size=(n, width))


def uniform(width: int) -> Callable[[Generator, int], Array]:
    return lambda random, n: random.uniform(-1, 1, (n, width))


def bits(width: int) -> Callable[[Generator, int], Array]:
    return lambda random, n: random.choice([-1.0, 1.0], (n, width))


def flipped(answers: Array, share: float) -> Array:
    return np.where(answers, 1 - share, share)


def mixture(means: Any, width: int, labels: Any = None, sds: Any = 1, shares: Any = 1) -> World:
    """Round Gaussians. Each is a class unless `labels` say otherwise, and they differ only in as
    many features as the means have."""
    means = np.array(means, float)
    count, used = means.shape
    sds, shares = np.broadcast_to(sds, count), np.broadcast_to(shares, count)
    owners = np.eye(count)[np.arange(count) if labels is None else labels]

    def features(random: Generator, n: int) -> Array:
        x, which = random.normal(size=(n, width)), random.choice(count, n, p=shares / shares.sum())
        x[:, :used] = means[which] + sds[which, None] * x[:, :used]
        return x

    def truth(x: Array) -> Array:
        squares = np.square(x[:, None, :used] - means).sum(axis=2)
        chances = softmax(np.log(shares / sds**used) - squares / (2 * sds**2), axis=1)
        return np.asarray(chances @ owners[:, owners.any(axis=0)])

    return World(features, truth)


def rotated(world: World) -> World:
    width = world.features(default_rng(0), 1).shape[1]
    turn = np.linalg.qr(default_rng(width).normal(size=(width, width)))[0]
    return world._replace(
        features=lambda random, n: world.features(random, n) @ turn,
        truth=lambda x: world.truth(x @ turn.T),
    )


def two_bells(width: int, distance: float, second: float = 0.5) -> World:
    means = np.outer([0, distance / np.sqrt(width)], np.ones(width))
    return mixture(means, width, shares=[1 - second, second])


def exclusive_or(width: int, reach: float = 1.5) -> World:
    return mixture(reach * np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]]), width, [0, 0, 1, 1])


def clusters(count: int, width: int, spread: float, n_classes: int = 2) -> World:
    means = spread * default_rng(count).normal(size=(count, width))
    return mixture(means, width, np.arange(count) % n_classes)


def checkerboard(side: int, width: int, noise: float = 0.1) -> World:
    return World(
        uniform(width), lambda x: flipped(((x[:, :2] + 1) * side // 2).sum(axis=1) % 2 > 0, noise)
    )


def parity(count: int, features: Callable[[Generator, int], Array], noise: float = 0.1) -> World:
    return World(features, lambda x: flipped(x[:, :count].prod(axis=1) > 0, noise))


def steps(x: Array, count: int) -> Array:
    return np.asarray(np.sign(x[:, :count] - np.linspace(-0.5, 0.5, count)).sum(axis=1))


def sines(x: Array, count: int) -> Array:
    return np.asarray(np.sin(5 * x[:, :count]).sum(axis=1))


def radius(x: Array, count: int = 2) -> Array:
    return np.asarray(np.linalg.norm(x[:, :count], axis=1))


def friedman(x: Array) -> Array:
    u = (x.T + 1) / 2
    return np.asarray(
        10 * np.sin(np.pi * u[0] * u[1]) + 20 * (u[2] - 0.5) ** 2 + 10 * u[3] + 5 * u[4]
    )


# The studies' constants were chosen on these.
TUNING = {
    "two bells, 2": two_bells(2, 2),
    "two bells, 50": two_bells(50, 2.5),
    "unequal variances, 20": mixture(np.zeros((2, 20)), 20, sds=[1, 1.5]),
    "rare class, 10": two_bells(10, 2.5, 0.05),
    "five classes, 8": clusters(5, 8, 0.8, 5),
    "rings, 2 of 6": World(normal(6), lambda x: expit(4 * np.sin(4 * radius(x)))),
    "XOR, 2 of 20": exclusive_or(20),
    "rotated XOR, 20": rotated(exclusive_or(20)),
    "parity, 4 of 12": parity(4, bits(12)),
    "clusters, 10": clusters(16, 10, 1),
    "checkerboard, 2 of 8": checkerboard(4, 8),
    "steps, 8 of 20": World(uniform(20), lambda x: expit(1.2 * steps(x, 8))),
    "sines, 6 of 10": World(uniform(10), lambda x: expit(2 * sines(x, 6))),
    "flipped plane, 10": World(normal(10), lambda x: flipped(x.sum(axis=1) > 0, 0.1)),
    "noise, 10": World(normal(10), lambda x: np.full(len(x), 0.4)),
    "costs: rare class, 10": two_bells(10, 2, 0.1).missing(8),
    "costs: rotated XOR, 8": rotated(exclusive_or(8)).missing(3),
    "costs: steps, 5 of 10": World(uniform(10), lambda x: expit(steps(x, 5) - 2)).missing(5),
    "plane, 20": World(normal(20), lambda x: x.sum(axis=1) / 3, 1),
    "Friedman, 5 of 10": World(uniform(10), friedman, 1),
    "sum of steps, 6 of 12": World(uniform(12), lambda x: steps(x, 6), 0.7),
    "sum of sines, 4 of 8": World(uniform(8), lambda x: sines(x, 4), 0.5),
    "ripple, 2": World(normal(2), lambda x: np.cos(3 * radius(x)), 0.4),
}


def spiral(x: Array) -> Array:
    return np.asarray(np.sin(np.arctan2(x[:, 1], x[:, 0]) + 4 * radius(x)))


def correlated(width: int, strength: float) -> Callable[[Generator, int], Array]:
    return lambda random, n: random.normal(size=(n, width)) + strength * random.normal(size=(n, 1))


def skewed(width: int) -> Callable[[Generator, int], Array]:
    return lambda random, n: random.lognormal(size=(n, width))


def softmax_of(width: int, used: int, n_classes: int, scale: float) -> World:
    slopes = scale * default_rng(n_classes).normal(size=(used, n_classes))
    return World(normal(width), lambda x: softmax(x[:, :used] @ slopes, axis=1))


def network(x: Array, units: int) -> Array:
    slopes = default_rng(units).normal(size=(x.shape[1], units)) * 1.5 / np.sqrt(x.shape[1])
    return np.asarray(np.tanh(x @ slopes + np.linspace(-1, 1, units)).sum(axis=1))


# These played no part in choosing them.
FRESH = {
    "two bells, 5": two_bells(5, 1.2),
    "correlated logistic, 40": World(correlated(40, 0.7), lambda x: expit(x[:, :6].sum(1) / 2)),
    "unequal variances, 12 of 30": mixture(np.zeros((2, 12)), 30, sds=[1, 1.7]),
    "rare class within, 3 of 12": mixture(np.zeros((2, 3)), 12, sds=[2, 0.5], shares=[0.93, 0.07]),
    "five classes, 6 of 15": softmax_of(15, 6, 5, 1.3),
    "rings, 3": World(normal(3), lambda x: expit(5 * np.cos(3 * radius(x, 3)))),
    "spiral, 2": World(normal(2), lambda x: expit(4 * spiral(x))),
    "XOR, 2 of 50": exclusive_or(50, 1.2),
    "rotated XOR, 12": rotated(exclusive_or(12, 1.1)),
    "parity, 3 of 25": parity(3, uniform(25), 0.05),
    "parity, 5 of 15": parity(5, bits(15), 0.15),
    "clusters, 3 classes, 6": clusters(21, 6, 1.6, 3),
    "checkerboard, 2 of 20": checkerboard(3, 20, 0.15),
    "rotated checkerboard, 2": rotated(checkerboard(5, 2, 0.05)),
    "steps, 12 of 30": World(uniform(30), lambda x: expit(steps(x, 12))),
    "network, 8": World(normal(8), lambda x: expit(2 * network(x, 5))),
    "skewed ratio, 2 of 10": World(skewed(10), lambda x: expit(2 * np.log(x[:, 0] / x[:, 1]))),
    "costs: rings, 2 of 10": World(normal(10), lambda x: expit(4 - 5 * radius(x))).missing(4),
    "costs: rare class, 25": two_bells(25, 2.2, 0.04).missing(15),
    "costs: 3 ordered classes, 6": softmax_of(6, 6, 3, 1)._replace(
        costs=np.array([[0, 1, 4], [1, 0, 1], [4, 1, 0]])
    ),
    "correlated plane, 40": World(correlated(40, 1), lambda x: x[:, :10].sum(axis=1) / 4, 2),
    "network of 6, 10": World(normal(10), lambda x: network(x, 6), 0.8),
    "product, 3 of 15": World(uniform(15), lambda x: 6 * x[:, :3].prod(axis=1), 0.5),
    "logarithms, 4 of 12": World(skewed(12), lambda x: np.log(x[:, :4]).sum(axis=1), 1),
}
