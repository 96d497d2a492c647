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


# The studies' constants were chosen on other distributions than these.
WORLDS = {
    "two bells, 3": two_bells(3, 1.6),
    "correlated logistic, 50": World(correlated(50, 0.5), lambda x: expit(x[:, :8].sum(1) / 2)),
    "unequal variances, 10 of 24": mixture(np.zeros((2, 10)), 24, sds=[1, 1.6]),
    "rare class, 4 of 15": mixture(np.zeros((2, 4)), 15, sds=[1.8, 0.6], shares=[0.94, 0.06]),
    "five classes, 5 of 12": softmax_of(12, 5, 5, 1.6),
    "rings, 2 of 4": World(normal(4), lambda x: expit(3 * np.cos(3.5 * radius(x)))),
    "spiral, 2": World(normal(2), lambda x: expit(3 * spiral(0.8 * x))),
    "XOR, 2 of 40": exclusive_or(40, 1.3),
    "rotated XOR, 16": rotated(exclusive_or(16, 1.4)),
    "parity, 3 of 20": parity(3, normal(20), 0.08),
    "parity, 5 of 12": parity(5, bits(12), 0.12),
    "clusters, 3 classes, 8": clusters(18, 8, 1.2, 3),
    "checkerboard, 2 of 10": checkerboard(5, 10, 0.12),
    "rotated checkerboard, 2": rotated(checkerboard(4, 2, 0.08)),
    "ball with no noise, 4": World(normal(4), lambda x: flipped(radius(x + 0.3, 4) > 2, 0)),
    "steps, 10 of 25": World(uniform(25), lambda x: expit(1.1 * steps(x, 10))),
    "sines, 5 of 12": World(uniform(12), lambda x: expit(1.5 * sines(x, 5))),
    "costs: rings, 2 of 8": World(normal(8), lambda x: expit(3 - 4 * radius(x))).missing(3),
    "costs: rare class, 20": two_bells(20, 2.4, 0.05).missing(10),
    "costs: 3 ordered classes, 5": softmax_of(5, 5, 3, 1.2)._replace(
        costs=np.array([[0, 1, 4], [1, 0, 1], [4, 1, 0]])
    ),
    "correlated plane, 30": World(correlated(30, 1), lambda x: x[:, :8].sum(axis=1) / 3, 1.5),
    "Friedman, 5 of 15": World(uniform(15), friedman, 1.5),
    "network, 6": World(normal(6), lambda x: network(x, 7), 0.7),
    "sum of steps, 8 of 16": World(uniform(16), lambda x: steps(x, 8), 1),
}
