"""Predicting a class for each row of a chain, under Hamming loss, costs or zero-one loss."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.core.limits import Limits
from statpredict.core.packing import require
from statpredict.models.averages import mean_loss
from statpredict.models.decision import require_moderate
from statpredict.models.encoded import Encoded
from statpredict.models.families import FAMILIES, Options
from statpredict.models.families.family import Design, Fitted, Size
from statpredict.models.families.linear.options import LinearOptions
from statpredict.models.losses import HAMMING, Loss
from statpredict.models.model import Model
from statpredict.models.tasks.classification import Classification, SeenClasses, assess_choices
from statpredict.models.tasks.sequence import crf
from statpredict.models.tasks.sequence.decoding import log_marginals, max_marginals, viterbi
from statpredict.models.tasks.sequence.predictor import ChainPredictor
from statpredict.models.tasks.sequence.transitions import smoothed_transitions
from statpredict.models.tasks.structured import StructuredTask
from statpredict.models.tasks.task import Assessment, PredictOptions, Trial
from statpredict.prediction import Decided, by_chain
from statpredict.tables.table import Samples, first_rows

_BY_ROW = Classification()
_BYTES_TO_DECODE = 64
"""For each row and class."""
_BYTES_A_TRANSITION = 640
"""Mostly the history that a CRF's optimiser keeps."""


class SequenceLabelling(StructuredTask):
    """Classification of each row, by its probabilities given the whole chain.

    Only zero-one loss differs: it is on whole chains, and takes the likeliest labelling.
    """

    name = "sequence"
    default_loss = HAMMING
    loss_kinds = ("hamming", "zero_one", "cost_matrix", "binary_costs")

    def check_model(self, model: Model) -> None:
        super().check_model(model)
        require(isinstance(model.predictor, ChainPredictor), "a sequence model")

    def check_options(self, options: Options) -> None:
        super().check_options(options)
        if isinstance(options, LinearOptions) and options.objective != "likelihood":
            raise self._only_for("classification", "objective")

    def check_size(self, size: Size, options: Options, limits: Limits) -> None:
        super().check_size(size, options, limits)
        chains = size.outputs * (_BYTES_TO_DECODE * size.rows + _BYTES_A_TRANSITION * size.outputs)
        limits.check_memory(FAMILIES[options.kind].memory(size, options) + chains, "This fit")

    def loss_weights(self, samples: Samples, loss: Loss) -> Vector:
        assert samples.lengths is not None
        return samples.weights if loss.kind == "zero_one" else samples.weights * samples.lengths

    def candidates(self, rows: Encoded, options: Options, loss: Loss) -> list[Options]:
        return _BY_ROW.candidates(rows, options, loss)

    def fit(self, rows: Encoded, options: Options, loss: Loss) -> Fitted[Any]:
        design = SeenClasses(rows, loss).design
        if isinstance(options, LinearOptions):
            return next(crf.fit_each(design, rows.lengths, [options]))
        fitted = FAMILIES[options.kind].fit(design, options)
        transitions = smoothed_transitions(design, rows.lengths, options.pseudo_count)
        chained = ChainPredictor(fitted.predictor, transitions, np.log(design.class_shares))
        return replace(fitted, predictor=chained, priors=None)

    def trials(
        self, rows: Encoded, candidates: Sequence[Options], loss: Loss, held_out: Encoded
    ) -> Iterator[Trial]:
        seen, lengths = SeenClasses(rows, loss), held_out.lengths
        for emissions, transitions in _sweep(seen.design, rows.lengths, candidates, held_out.x):
            require_moderate(emissions, lengths=lengths)
            marginals = seen.widen(log_marginals(emissions, transitions, lengths))
            if loss.kind == "zero_one":
                choice = seen.positions[viterbi(emissions, transitions, lengths)]
            else:
                choice = seen.choose(marginals)
            scores = np.add.reduceat(seen.scores(marginals, held_out.truth), first_rows(lengths))
            yield Trial(_chain_losses(choice, held_out, loss), proper_scores=scores / lengths)

    def baseline(self, rows: Encoded, loss: Loss) -> float:
        """The loss of the best single class, given to every row."""
        if loss.kind != "zero_one":
            return _BY_ROW.baseline(rows, loss)
        firsts = first_rows(rows.lengths)
        low, high = (end.reduceat(rows.truth, firsts) for end in (np.minimum, np.maximum))
        best = np.bincount(low, rows.weights * (low == high)).argmax()
        return mean_loss(1.0 * ((low != best) | (high != best)), rows.weights)

    def answer(
        self, model: Model, outputs: Matrix, asked: PredictOptions, rows: Encoded | None
    ) -> Decided:
        assert rows is not None
        chains = _chains(model, outputs, rows)
        reply = _BY_ROW.answer(model, log_marginals(*chains), asked, rows)
        if (asked.loss or model.loss).kind == "zero_one":
            # Evidence is then between whole labellings, so that it agrees with the prediction.
            between = _BY_ROW.answer(model, max_marginals(*chains), asked, rows)
            reply = between | {"probabilities": reply["probabilities"]}
            reply["prediction"] = model.labels[_choose(model, outputs, asked, rows)].tolist()
        return by_chain(reply, rows.lengths.tolist())

    def losses(self, model: Model, outputs: Matrix, asked: PredictOptions, rows: Encoded) -> Vector:
        return _chain_losses(_choose(model, outputs, asked, rows), rows, asked.loss or model.loss)

    def assess(
        self, model: Model, outputs: Matrix, asked: PredictOptions, rows: Encoded
    ) -> Assessment:
        choice = _choose(model, outputs, asked, rows)
        marginals = log_marginals(*_chains(model, outputs, rows))
        by_row = assess_choices(model, marginals, asked, rows, choice)
        right = np.logical_and.reduceat(choice == rows.truth, first_rows(rows.lengths))
        exact_match = mean_loss(1.0 * right, rows.weights)
        return by_row._replace(metrics=by_row.metrics | {"exact_match": exact_match})


def _sweep(
    design: Design, lengths: Indices, candidates: Sequence[Options], x: Matrix
) -> Iterator[tuple[Matrix, Matrix]]:
    """Each candidate's emissions at `x`, and its transitions."""
    first = candidates[0]
    if len(design.classes) == 1:
        yield from [(np.zeros((len(x), 1)), np.zeros((2, 1)))] * len(candidates)
    elif isinstance(first, LinearOptions):
        for fitted in crf.fit_each(design, lengths, cast(Sequence[LinearOptions], candidates)):
            yield fitted.predictor.outputs(x), cast(ChainPredictor, fitted.predictor).transitions
    else:
        transitions = smoothed_transitions(design, lengths, first.pseudo_count)
        for outputs in FAMILIES[first.kind].sweep(design, candidates, x):
            yield outputs - np.log(design.class_shares), transitions


def _chains(model: Model, outputs: Matrix, rows: Encoded) -> tuple[Matrix, Matrix, Indices]:
    """What decoding takes."""
    require_moderate(outputs, lengths=rows.lengths)
    return outputs, cast(ChainPredictor, model.predictor).transitions, rows.lengths


def _choose(model: Model, outputs: Matrix, asked: PredictOptions, rows: Encoded) -> Indices:
    chains = _chains(model, outputs, rows)
    if (asked.loss or model.loss).kind == "zero_one":
        return viterbi(*chains)
    return model.rule(asked.loss).choose(log_marginals(*chains))


def _chain_losses(choice: Indices, rows: Encoded, loss: Loss) -> Vector:
    costs = loss.matrix(rows.classes)[rows.truth, choice]
    means: Vector = np.add.reduceat(costs, first_rows(rows.lengths)) / rows.lengths
    return np.ceil(means) if loss.kind == "zero_one" else means
