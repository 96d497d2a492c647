"""Predictions and explanations: one data plane behind every protocol."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, cast

import numpy as np

from statpredict.core.arrays import Indices, Matrix
from statpredict.core.cores import available_cores
from statpredict.core.limits import Limits
from statpredict.errors import TooLarge
from statpredict.models.encoded import Encoded
from statpredict.models.evaluation import encode
from statpredict.models.model import Model
from statpredict.models.tasks import TASKS
from statpredict.models.tasks.task import PredictOptions
from statpredict.prediction import Cells, Explanation, Prediction
from statpredict.service import flag_counts
from statpredict.service.row_costs import costs_from_batch
from statpredict.tables.batch import Batch, Chains
from statpredict.tables.encoding.blueprint import NOTHING_FLAGGED, Flagged, Unknown
from statpredict.tables.reading import read_query
from statpredict.tables.table import Samples, Table, in_chains

_NANOSECONDS_WORTH_A_THREAD = 2e6
_BYTES_A_REASON = 200


class NamedModel(Protocol):
    """A version in the registry, or a model that was loaded from a file."""

    @property
    def ref(self) -> str: ...

    @property
    def model(self) -> Model: ...


def predict(
    version: NamedModel, batch: Batch, asked: PredictOptions, unknown: Unknown, limits: Limits
) -> Prediction:
    model = version.model
    check_predict_options(model, asked)
    batch, asked = costs_from_batch(model, batch, asked, limits)
    if batch.y is None and batch.ids is None:
        if (fast := read_fast(model, batch.x)) is not None:
            x, flagged = fast
            plain = None if asked.level is None else _unlabelled(model, x)
            return answer(version, outputs_for(model, x, limits), asked, plain, flagged)
        if (chains := _read_chains_fast(model, batch.x)) is not None:
            rows, flagged = chains
            return answer(version, outputs_for(model, rows.x, limits), asked, rows, flagged)
    rows, flagged = encode(model, read(model, batch, asked, limits), unknown)
    reply = answer(version, outputs_for(model, rows.x, limits), asked, rows, flagged)
    if rows.samples.ids is not None:
        reply["ids"] = rows.samples.ids
    return reply


def answer(
    version: NamedModel,
    outputs: Matrix,
    asked: PredictOptions,
    rows: Encoded | None = None,
    flagged: Flagged = NOTHING_FLAGGED,
) -> Prediction:
    model = version.model
    answers = TASKS[model.task].answer(model, outputs, asked, rows)
    imputed: Cells = flagged.imputed
    unusual: Cells = flagged.unusual
    if imputed or unusual:
        flag_counts.add(version.ref, flagged)
    if rows is not None and model.shape.chained:
        imputed, unusual = (_by_chain(cells, rows.lengths) for cells in flagged)
    return {"model": version.ref, **answers, "imputed": imputed, "unusual": unusual}  # type: ignore[typeddict-item]


def _by_chain(cells: Sequence[tuple[int, str]], lengths: Indices) -> Cells:
    places = in_chains([row for row, _ in cells], lengths) if cells else []
    return [(*place, feature) for place, (_, feature) in zip(places, cells, strict=True)]


def explain(
    version: NamedModel, batch: Batch, asked: PredictOptions, unknown: Unknown, limits: Limits
) -> Explanation:
    model = version.model
    batch, asked = costs_from_batch(model, batch, asked, limits)
    rows, flagged = encode(model, read(model, batch, asked, limits), unknown)
    reasons = len(rows.x) * model.predictor.reasons_a_row
    limits.check_memory(_BYTES_A_REASON * reasons, "Explaining these rows")
    outputs = outputs_for(model, rows.x, limits)
    explanations = TASKS[model.task].explain(model, outputs, asked, rows)
    prediction = answer(version, outputs, asked, rows, flagged)
    return cast(Explanation, {**prediction, "explanations": explanations})


def read(model: Model, batch: Batch, asked: PredictOptions, limits: Limits) -> Samples:
    check_predict_options(model, asked)
    return read_query(batch, model.blueprint, model.task, model.classes, limits)


def read_fast(model: Model, rows: object) -> tuple[Matrix, Flagged] | None:
    return None if model.shape.chained else model.fast_reader.read(rows)


def _read_chains_fast(model: Model, x: object) -> tuple[Encoded, Flagged] | None:
    if not model.shape.chained or (fast := model.fast_reader.read_chains(x)) is None:
        return None
    chains, flagged = fast
    return _unlabelled(model, chains.rows, chains.lengths), flagged


def _unlabelled(model: Model, x: Matrix, lengths: Indices | None = None) -> Encoded:
    columns, weights = model.blueprint.columns, np.ones(len(x if lengths is None else lengths))
    samples = Samples(Table(columns.names, x, {}), weights, lengths=lengths)
    return Encoded(x, columns, samples, model.classes, None)


def count_rows(model: Model, x: Any) -> int:
    if isinstance(x, Chains):
        return len(x.rows)
    return sum(map(len, x)) if model.shape.chained else len(x)


def check_predict_options(model: Model, asked: PredictOptions) -> None:
    TASKS[model.task].check_predict_options(asked)


def outputs_for(model: Model, x: Matrix, limits: Limits) -> Matrix:
    """The predictor's outputs. Kernels free the interpreter, so a large batch uses all cores."""
    predictor = model.predictor
    n_bytes = TASKS[model.task].bytes_an_output * len(x) * predictor.n_outputs
    limits.check_memory(n_bytes, "Answering these rows")
    nanoseconds = len(x) * predictor.row_cost
    if nanoseconds > 1e9 * limits.max_job_seconds:
        raise TooLarge(
            f"Answering {len(x):,} rows would take about {nanoseconds / 1e9:,.0f} seconds; the "
            f"limit is {limits.max_job_seconds:g}. Send them in smaller batches."
        )
    if nanoseconds < 2 * _NANOSECONDS_WORTH_A_THREAD or (cores := available_cores()) == 1:
        return predictor.outputs(x)
    n_threads = min(cores, len(x), int(nanoseconds / _NANOSECONDS_WORTH_A_THREAD))
    # Threads of its own keep one request from queueing behind a larger one.
    with ThreadPoolExecutor(n_threads) as threads:
        return np.concatenate(list(threads.map(predictor.outputs, np.array_split(x, n_threads))))
