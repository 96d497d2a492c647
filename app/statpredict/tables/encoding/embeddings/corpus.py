"""Learning an embedding from a column's texts. Only fits import this, since it needs SciPy.

A score is a ridge regression of the target on the terms. A training row's own score would give
its label away, so it comes from a regression on the other groups of rows: it is cross-fitted.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, vstack

from statpredict.core.arrays import Mask, Matrix
from statpredict.tables.encoding.embeddings.embedding import (
    Embedding,
    Vocabulary,
    in_blocks,
    normal_form,
)
from statpredict.tables.encoding.embeddings.terms import (
    WHOLE_TEXT,
    SingleMatrix,
    Singles,
    code_points,
    count_terms,
)
from statpredict.tables.encoding.feature import used_texts
from statpredict.tables.encoding.responses import Responses
from statpredict.tables.encoding.training import Training, totals

# These bound a model's file to a few megabytes a feature.
_MOST_TERMS, _MOST_SCORE_WEIGHTS = 2**16, 2**19
_TOPIC_TERMS = 4096
_MOST_CHARACTERS_FOR_RUNS = 4_000_000
# The whole text is a term too, with this many times the usual weight, so that a category with
# many rows can have an effect of its own, whatever its name resembles.
_WHOLE_TEXT_WEIGHT = 4.0

_FOLDS = 5
_PENALTIES = (0.2, 1.5, 10.0)
# Choosing a penalty takes one fold above this many rows, and looks at so many responses.
_ROWS_FOR_ONE_FOLD, _TRIED_RESPONSES = 20_000, 4
_MOST_STEPS, _TOLERANCE = 30, 0.02
_TOPIC_TEXTS, _OVERSAMPLING = 5000, 8


class Corpus:
    """A column's distinct texts, sorted so that the order of the rows plays no part."""

    def __init__(self, training: Training, name: str) -> None:
        spelled, places = used_texts(*training.column(name))
        normal = list(map(normal_form, spelled))
        self._texts = sorted(set(normal))
        ranks = {text: rank for rank, text in enumerate(self._texts)}
        self._places = np.array([ranks[text] for text in normal])[places]
        self._training = training
        self._counts = totals(self._places, training.weights, len(self._texts))

    def learn(self, responses: Responses, n_topics: int, required: bool) -> Embedding | None:
        """None if it is not required, and the texts show no relation to the target."""
        vocabulary = self._vocabulary(min(_MOST_TERMS, _MOST_SCORE_WEIGHTS // len(responses.names)))
        x = self._matrix(vocabulary)
        y = responses.values[:, :_TRIED_RESPONSES]
        n_folds = 1 if len(y) > _ROWS_FOR_ONE_FOLD and self._training.groups.max() > 100 else _FOLDS
        tried = [self._held_out(x, y, penalty, n_folds) for penalty in _PENALTIES]
        correlations = [responses.correlations(scores) for scores in tried]
        best = int(np.argmax([np.square(each.clip(0)).sum() for each in correlations]))
        if not (required or responses.are_predicted(correlations[best], n_folds / _FOLDS)):
            return None
        scores = self._scores(x, responses, _PENALTIES[best])
        topics = _topics(x, n_topics)
        return Embedding(vocabulary, scores, responses.names, _PENALTIES[best], topics)

    def relearn(self, embedding: Embedding, responses: Responses) -> Embedding:
        """New scores. The vocabulary and the topics, which no label went into, are kept."""
        scores = self._scores(self._matrix(embedding.vocabulary), responses, embedding.penalty)
        return replace(embedding, scores=scores)

    def cross_fitted(self, embedding: Embedding, responses: Responses) -> Matrix:
        x = self._matrix(embedding.vocabulary)
        return self._held_out(x, responses.values, embedding.penalty, _FOLDS)

    def _vocabulary(self, most: int) -> Vocabulary:
        runs = sum(map(len, self._texts)) <= _MOST_CHARACTERS_FOR_RUNS
        # A text that repeats counts twice, so that a common category's terms still tell it apart.
        texts = [self._texts[at] for least in (0, 1) for at in np.flatnonzero(self._counts > least)]
        found = [count_terms(*code_points(block), runs)[1].copy() for block in in_blocks(texts)]
        terms, counts = np.unique(np.concatenate(found), return_counts=True)
        kept = np.argsort(-counts, kind="stable")[:most]
        rarities = 1 + np.log((1 + len(texts)) / (1 + np.append(counts[kept], 1)))
        rarities[:-1][terms[kept] & WHOLE_TEXT > 0] *= _WHOLE_TEXT_WEIGHT
        return Vocabulary(terms[kept], rarities.astype(np.float32), runs)

    def _matrix(self, vocabulary: Vocabulary) -> csr_array:
        blocks = []
        for block in in_blocks(self._texts):
            starts, places, weights = vocabulary.weigh(block)
            parts = weights.copy(), places.copy(), starts.astype(np.int32)
            blocks.append(csr_array(parts, shape=(len(block), len(vocabulary.terms))))
        return vstack(blocks, format="csr")

    def _scores(self, x: csr_array, responses: Responses, penalty: float) -> SingleMatrix:
        everything = np.ones(len(self._places), np.bool_)
        return self._regress(x, responses.values, penalty, [everything])

    def _held_out(self, x: csr_array, y: Matrix, penalty: float, n_folds: int) -> Matrix:
        """Each row's scores by the other folds' rows; NaN for a row beyond the first `n_folds`."""
        folds = self._training.groups % _FOLDS
        weights = self._regress(x, y, penalty, [folds != fold for fold in range(n_folds)])
        scores = (x @ weights).reshape(len(self._texts), n_folds, -1)
        own = scores[self._places, np.minimum(folds, n_folds - 1)].astype(np.float64)
        own[folds >= n_folds] = np.nan
        return np.asarray(own)

    def _regress(
        self, x: csr_array, y: Matrix, penalty: float, subsets: Sequence[Mask]
    ) -> SingleMatrix:
        """The terms' weights for each subset of the rows, and within that for each column of y."""
        counts, sums = [], []
        for subset in subsets:
            weights = self._training.weights * subset
            own = np.bincount(self._places, weights, len(self._texts))
            for column in y.T:
                centred = column - weights @ column / (weights.sum() or 1)
                counts.append(own)
                sums.append(np.bincount(self._places, weights * centred, len(own)))
        return ridge(x, np.column_stack(counts), np.column_stack(sums), penalty)


def ridge(x: csr_array, counts: Matrix, sums: Matrix, penalty: float) -> SingleMatrix:
    """For each column, the w that minimises Σ count·(mean − x·w)² + penalty·|w|².

    It solves the dual, (XXᵀ + penalty / count)·a = mean with w = Xᵀa, by conjugate gradients. All
    columns step together, which shares the passes over X. Rows are scaled to a diagonal near 1.
    """
    scale = np.sqrt(counts / (counts + penalty))
    residual: SingleMatrix = (scale * sums / np.maximum(counts, 1e-300)).astype(np.float32)
    diagonal, scale = (1 - scale**2).astype(np.float32), scale.astype(np.float32)
    solution, direction = np.zeros_like(residual), residual.copy()
    squares = first = _dots(residual, residual)
    for _ in range(_MOST_STEPS):
        if not (going := squares > _TOLERANCE**2 * first).any():
            break
        image = scale * (x @ (x.T @ (scale * direction))) + diagonal * direction
        step = going * squares / np.maximum(_dots(direction, image), 1e-30)
        solution += step * direction
        residual -= step * image
        earlier, squares = squares, _dots(residual, residual)
        direction *= going * squares / np.maximum(earlier, 1e-30)
        direction += residual
    return np.ascontiguousarray(x.T @ (scale * solution))


def _dots(first: SingleMatrix, second: SingleMatrix) -> Singles:
    return np.asarray(np.einsum("ij,ij->j", first, second))


def _topics(x: csr_array, count: int) -> SingleMatrix:
    """By randomised SVD with one power iteration, on some of the texts and the commonest terms."""
    x = x[:: x.shape[0] // _TOPIC_TEXTS + 1, :_TOPIC_TERMS]
    if not (count := min(count, min(x.shape) // 10)):
        return np.empty((0, 0), np.float32)
    rng = np.random.default_rng(0)
    basis = rng.standard_normal((x.shape[1], count + _OVERSAMPLING), np.float32)
    for _ in range(2):
        basis = x.T @ np.linalg.qr(x @ basis)[0]
    return np.ascontiguousarray(np.linalg.svd(basis, full_matrices=False)[0][:, :count])
