"""A model's loss on samples and under a distribution."""

from functools import partial

import numpy as np

from statpredict.bayes.distributions import Distribution
from statpredict.bayes.loss import bayes_loss, check_comparable, expected_loss
from statpredict.core.arrays import Mask
from statpredict.errors import Invalid
from statpredict.models.evaluation import Evaluation, evaluate, scored
from statpredict.models.model import Model
from statpredict.models.row_costs import RowCosts
from statpredict.models.seen import seen_among
from statpredict.models.tasks.task import PredictOptions
from statpredict.service.distributions import is_brief, own_distribution
from statpredict.service.jobs.job import Runner, Work
from statpredict.service.origins import origins_of, require_origin
from statpredict.service.predicting import check_predict_options, outputs_for
from statpredict.service.replies import Reply
from statpredict.service.row_costs import costs_from_batch, costs_from_table
from statpredict.service.service import Service
from statpredict.store.origins import Origin
from statpredict.store.registry import Version
from statpredict.studies.new_rows import NewRows
from statpredict.tables.batch import Batch
from statpredict.tables.encoding.blueprint import Unknown
from statpredict.tables.table import concatenate

_UNDER_A_DISTRIBUTION = ("expected_loss", "bayes_loss", "excess_loss")
_OF_OWN_SAMPLES = ("n_seen", "unseen_loss", "validation_loss")
# Real tables hold a few rows twice, which leaves new rows new on the whole.
_FLATTERING_SHARE = 0.01
# Looking through more samples than this is worth a worker's start.
_BRIEF_BYTES = 2**22


def evaluate_model(
    service: Service,
    ref: str,
    batch: Batch | None,
    asked: PredictOptions,
    unknown: Unknown,
    distribution: Distribution | None,
    tolerance: float,
) -> Work:
    version = service.registry.get(ref)
    model = version.model
    check_predict_options(model, asked)
    if distribution is None and not isinstance(asked.loss, RowCosts):
        distribution = _default_distribution(service, version, has_rows=batch is not None)
    rows, origin, n_own = None, None, None
    if batch is not None:
        batch, asked = costs_from_batch(model, batch, asked, service.limits)
        rows, (origin,) = NewRows.read(model, batch, service.limits), origins_of(service, version)
    elif version.session_revision is not None or distribution is None:
        own, later = require_origin(service, version)()
        stored = concatenate([own, later])
        rows, n_own = NewRows.of_session(model, stored), len(own)
        asked = costs_from_table(stored.x, asked)
        unknown = unknown or "impute"
    reply: Reply = {
        "model": version.ref,
        "in_sample": False,
        "skipped": rows.skipped if rows else 0,
    }
    reply |= dict.fromkeys((*Evaluation._fields, *_OF_OWN_SAMPLES, *_UNDER_A_DISTRIBUTION))
    if rows is not None:
        asked = _for_rows(asked, rows.samples.weights > 0)
        reply |= _on_rows(service, model, rows, asked, unknown)

    def run(job: Runner) -> Reply:
        found: Reply = {}
        if rows is not None and (origin is not None or n_own is not None):
            counted = rows.counted()
            (seen,) = job.parallel_map([partial(_seen, counted, origin, n_own or 0)], 0.1)
            found = _apart_from_own(service, model, counted, seen, asked, reply["empirical_loss"])
        if distribution is not None:
            task = partial(_under_distribution, model, distribution, asked, tolerance)
            found |= job.parallel_map([task], 0.9)[0]
        return reply | found

    few_samples = origin is None or origin.n_bytes < _BRIEF_BYTES
    return Work(run, few_samples and (distribution is None or is_brief(distribution, model)))


def _default_distribution(
    service: Service, version: Version, has_rows: bool
) -> Distribution | None:
    """The version's own. One that does not match it is no reason to refuse to score new rows."""
    distribution = own_distribution(service, version)
    if distribution is not None and has_rows:
        try:
            check_comparable(version.model, distribution)
        except Invalid:
            return None
    return distribution


def _for_rows(asked: PredictOptions, kept: Mask) -> PredictOptions:
    """The options for some of the rows, where each row has its own costs."""
    if isinstance(asked.loss, RowCosts):
        return asked._replace(loss=asked.loss.of_rows(kept.nonzero()[0]))
    return asked


def _on_rows(
    service: Service, model: Model, rows: NewRows, asked: PredictOptions, unknown: Unknown
) -> Reply:
    encoded = scored(model, rows.samples, unknown)
    outputs = outputs_for(model, encoded.x, service.limits)
    reply = evaluate(model, encoded, outputs, asked, rows.counted().groups)._asdict()
    confusion = reply["confusion"]
    if confusion is not None and (encoded.weights == 1).all():
        reply["confusion"] = confusion.astype(int)
    return reply | {"classes": reply["classes"] or None}


def _seen(rows: NewRows, origin: Origin | None, n_own: int) -> Mask:
    """Without an origin the rows are the session's, which start with the version's own."""
    if origin is not None:
        return rows.seen_in(origin)
    own = np.arange(len(rows.samples)) < n_own
    if not own.all():
        own[n_own:] = seen_among(rows.samples.take(own), rows.samples.take(~own), rows.task)
    return own


def _apart_from_own(
    service: Service, model: Model, rows: NewRows, seen: Mask, asked: PredictOptions, loss: float
) -> Reply:
    """What must be added to an evaluation, or taken back, for the samples that were fitted."""
    if not seen.any():
        return {"n_seen": 0, "unseen_loss": loss}
    rest = (
        {}
        if seen.all()
        else _on_rows(service, model, rows.take(~seen), _for_rows(asked, ~seen), "impute")
    )
    as_validated = asked.priors is None and asked.loss in (None, model.loss)
    return {
        "in_sample": bool(seen.mean() >= _FLATTERING_SHARE),
        "n_seen": int(seen.sum()),
        "unseen_loss": rest.get("empirical_loss"),
        "interval": rest.get("interval"),
        "validation_loss": model.validation_loss if as_validated else None,
    }


def _under_distribution(
    model: Model, distribution: Distribution, asked: PredictOptions, tolerance: float
) -> Reply:
    expected = expected_loss(model, distribution, asked.loss, asked.priors, tolerance)
    least, _ = bayes_loss(distribution, asked.loss or model.loss, tolerance)
    # No model beats the Bayes rule: a negative difference is the two estimates' error.
    excess = max(expected.value - least.value, 0.0)
    return dict(zip(_UNDER_A_DISTRIBUTION, (expected, least, excess), strict=True))
