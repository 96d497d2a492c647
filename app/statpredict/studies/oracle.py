"""Scoring predictions by a known distribution, in place of the labels that happened to be drawn."""

from dataclasses import dataclass

import numpy as np

from statpredict.bayes.estimate import Estimate
from statpredict.bayes.features import match_names
from statpredict.bayes.rules import in_model_order
from statpredict.core.arrays import Matrix, Vector
from statpredict.models.decision import Rule, log_probabilities
from statpredict.studies.scoring import Scorer
from statpredict.studies.sources import Truth
from statpredict.tables.labels import positions_of


@dataclass(frozen=True)
class Oracle:
    scorer: Scorer
    bayes_loss: Estimate
    known: Matrix
    """At each tested sample, the true mean, or what each answer adds to the least risk."""

    @classmethod
    def of(cls, scorer: Scorer, truth: Truth) -> "Oracle | None":
        """None where the distribution cannot have given the samples, as when they have gaps."""
        table, problem = scorer.rows.samples.x, scorer.problem
        distribution = in_model_order(truth.distribution)
        names = match_names(distribution, table.names, table.names, problem.spec.schema.positional)
        x = np.ascontiguousarray(table.values[:, list(map(table.names.index, names))])
        answers = positions_of(problem.classes, distribution.labels)
        if table.levels or np.isnan(x).any() or (answers < 0).any():
            return None
        known = distribution.law().outputs(x)
        if problem.classes:
            risks = np.exp(log_probabilities(known)) @ problem.spec.loss.matrix(distribution.labels)
            known = risks[:, answers] - risks.min(axis=1, keepdims=True)
        return cls(scorer, truth.bayes_loss(), known)

    def losses(self, outputs: Matrix) -> Vector:
        """The Bayes loss, plus what each prediction can be expected to lose beyond the best one."""
        problem = self.scorer.problem
        if problem.classes:
            choice = Rule.of(problem.spec.loss, problem.classes).choose(outputs)
            excess = self.known[np.arange(len(choice)), choice]
        else:
            limits = problem.spec.schema.range or (None, None)
            excess = np.square(np.clip(outputs[:, 0], *limits) - self.known[:, 0])
        return np.asarray(self.bayes_loss.value + excess)
