"""What can be asked of a distribution alone, and which one a session or a model has."""

from dataclasses import asdict
from functools import partial

import numpy as np
from pydantic import TypeAdapter

from statpredict.bayes.distributions import Distribution
from statpredict.bayes.features import match_names
from statpredict.bayes.loss import bayes_loss
from statpredict.bayes.rules import loss_for
from statpredict.bayes.sampling import sample
from statpredict.core.limits import Limits
from statpredict.errors import Invalid, TooLarge
from statpredict.models.losses import Loss
from statpredict.models.model import Model
from statpredict.service.jobs.job import Runner, Work
from statpredict.service.replies import Reply
from statpredict.service.service import Service
from statpredict.store import sessions
from statpredict.store.registry import Version
from statpredict.tables.labels import listed, positions_of
from statpredict.tables.schema import Schema

_CHARACTERS_A_NUMBER = 20
_BRIEF_FEATURES = 100


def check_describes(distribution: Distribution, schema: Schema, loss: Loss) -> None:
    """Refuse a session's distribution that contradicts what is known of the session."""
    if distribution.task != schema.task:
        raise Invalid(
            f"The distribution is for {distribution.task}; the session is for {schema.task}."
        )
    loss_for(distribution, loss)
    if schema.classes and (positions_of(distribution.labels, schema.classes) < 0).any():
        raise Invalid(
            f"The distribution's classes are {listed(distribution.labels)}; "
            f"the session's are {listed(schema.classes)}."
        )
    if schema.features is not None:
        used = tuple(name for name in schema.features if name not in schema.ignored())
        match_names(distribution, schema.features, used, schema.positional)


def own_distribution(service: Service, version: Version) -> Distribution | None:
    """A Bayes rule's, or that of the session in which the version was fitted."""
    if version.model.distribution is not None:
        own: Distribution = TypeAdapter(Distribution).validate_json(version.model.distribution)
        return own
    if version.session_revision is None:
        return None
    with service.database.read() as connection:
        return sessions.get(connection, version.name).definition.distribution


def least_loss(distribution: Distribution, loss: Loss | None, tolerance: float) -> Work:
    def run(job: Runner) -> Reply:
        ((estimate, confusion),) = job.parallel_map(
            [partial(bayes_loss, distribution, loss, tolerance)]
        )
        return asdict(estimate) | {"classes": distribution.labels or None, "confusion": confusion}

    return Work(run, is_brief(distribution))


def is_brief(distribution: Distribution, model: Model | None = None) -> bool:
    """Whether the losses follow from a formula or a single integral, in some milliseconds."""
    if distribution.n_features > _BRIEF_FEATURES:
        return False
    if model is not None and model.predictor.polynomial_degree not in (0, 1, 2):
        return False
    n_classes = len(distribution.labels)
    return n_classes == 0 or (n_classes == 2 and distribution.kind == "gaussian")


def draw(distribution: Distribution, n: int, seed: int, limits: Limits) -> Reply:
    longest = max((len(str(label)) for label in distribution.labels), default=_CHARACTERS_A_NUMBER)
    most = limits.max_body_bytes // (_CHARACTERS_A_NUMBER * distribution.n_features + longest + 5)
    if n > most:
        raise TooLarge(f"n is {n:,}; the limit on a body allows {most:,} of these samples.")
    drawn = sample(distribution, n, seed)
    if drawn.codes is None:
        return {"x": drawn.x.values, "y": drawn.targets}
    return {"x": drawn.x.values, "y": np.array(drawn.labels, object)[drawn.codes[:, 0]].tolist()}
