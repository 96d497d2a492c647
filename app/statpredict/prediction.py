"""The one shape of a prediction. JSON, CSV, tensors, data frames and the client's parts use it.

The client imports this module, so it needs no NumPy.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import TYPE_CHECKING, Any, NotRequired, Required, TypeAlias, cast

from typing_extensions import TypedDict

Label = bool | int | str

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    # Within the server numbers stay in arrays, which are written as JSON without becoming lists.
    Numbers: TypeAlias = Sequence[Any] | NDArray[np.float64]
    Probabilities: TypeAlias = Numbers
    Intervals: TypeAlias = Numbers
    Answers: TypeAlias = Numbers
    AgainstLabels: TypeAlias = Numbers
else:
    Numbers = list[float] | list[list[float]]
    AgainstLabels = list[float | None] | list[list[float]]
    Probabilities = list[list[float]] | list[list[list[float]]]
    Intervals = list[tuple[float, float]]
    Answers = list[Label | float] | list[list[Label]]

Cells = Sequence[tuple[int, str] | tuple[int, int, str]]
"""Cells of the request: each one's row and feature, or its chain, row and feature."""


class Decided(TypedDict, total=False):
    """What a task makes of a model's outputs."""

    __pydantic_config__ = {"use_attribute_docstrings": True}  # type: ignore[misc]  # noqa: RUF012

    classes: Sequence[Label]
    """For a ranking, the objects."""
    prediction: Required[Answers]
    pairs: Sequence[tuple[Label, Label]]
    """For a ranking: each probability is that a pair's first object comes before its second."""
    probabilities: Probabilities
    score: Numbers | None
    """With two classes, the evidence for the second, in log-odds. Its sign is the prediction."""
    confidence: Numbers
    """The evidence for the prediction over the runner-up, in log-odds."""
    margin: AgainstLabels | None
    """With `y`, the evidence for it over the best other class; negative for a wrong answer."""
    risk: Numbers
    """Under costs, the prediction's expected cost."""
    residual: AgainstLabels
    """For a regression with `y`: y − prediction."""
    interval: Intervals
    sets: Sequence[Sequence[Label]]


class Prediction(Decided):
    """One entry a row in each list. For a sequence, the lists nest by chain."""

    model: str
    imputed: Cells
    """Each row and feature that was filled in; for a sequence, each chain, row and feature."""
    unusual: Cells
    """Likewise each number far outside the training range, and each category never seen."""
    ids: NotRequired[Sequence[int | str | None]]
    notes: NotRequired[Sequence[str]]
    """For a file: what was not read as it stood, such as `?` among numbers."""


class Explanation(Prediction):
    explanations: list[dict[str, Any]]
    """`contributions` by feature, which with `base` sum to the score (the confidence with more
    than two classes, the prediction in a regression); or `neighbours`; or the tree's `path`."""


_MEASURES = ("score", "confidence", "margin", "risk", "residual")
_BY_ROW = ("prediction", "probabilities", *_MEASURES, "interval", "sets")
_BY_SAMPLE = ("ids", "explanations")
_CELL_LISTS = ("imputed", "unusual")


def by_chain(decided: Decided, lengths: Sequence[int]) -> Decided:
    """The same answers, with each chain's rows in a list of their own."""
    chains = [slice(*ends) for ends in pairwise(accumulate(lengths, initial=0))]
    nested = {name: [rows[one] for one in chains] for name, rows in _present(decided, _BY_ROW)}
    return cast(Decided, {**decided, **nested})


def forget_labels(prediction: Prediction, rows: Sequence[int]) -> None:
    """Set to None what was measured against these rows' labels."""
    for name, measured in _present(prediction, ("margin", "residual") if rows else ()):
        cells = measured.tolist()
        for row in rows:
            cells[row] = None
        cast(dict[str, Any], prediction)[name] = cells


def by_row(prediction: Prediction) -> Prediction:
    """A sequence's prediction with its chains joined end to end. Any other stays as it is."""
    if (lengths := _chain_lengths(prediction)) is None:
        return prediction
    starts = list(accumulate(lengths, initial=0))
    flat = {name: list(chain(*chains)) for name, chains in _present(prediction, _BY_ROW)}
    for name, values in _present(prediction, _BY_SAMPLE):
        flat[name] = [one for one, n in zip(values, lengths, strict=True) for _ in range(n)]
    for name, cells in _present(prediction, _CELL_LISTS):
        flat[name] = [(starts[sample] + row, feature) for sample, row, feature in cells]
    return cast(Prediction, {**prediction, **flat})


def join(parts: Sequence[Prediction]) -> Prediction:
    """The prediction for all of the parts' samples, as one request would have had it."""
    sizes = [len(part["prediction"]) for part in parts]
    joined: dict[str, list[Any]] = defaultdict(list)
    for part, start in zip(parts, accumulate(sizes, initial=0), strict=False):
        for name, values in _present(part, (*_BY_ROW, *_BY_SAMPLE)):
            # An earlier part whose ids were all null has none in its reply.
            joined[name] += [None] * (start - len(joined[name])) + values
        for name, cells in _present(part, _CELL_LISTS):
            joined[name] += [[start + sample, *rest] for sample, *rest in cells]
    for name in joined.keys() & _BY_SAMPLE:
        joined[name] += [None] * (sum(sizes) - len(joined[name]))
    return cast(Prediction, {**parts[0], **joined})


def columns(prediction: Prediction) -> dict[str, Any]:
    """The prediction as a table of one line a row: each column's cells, by its name."""
    table: dict[str, Any] = {}
    if (lengths := _chain_lengths(prediction)) is not None:
        table["chain"] = [number for number, n in enumerate(lengths) for _ in range(n)]
    flat = by_row(prediction)
    if "ids" in flat:
        table["id"] = flat["ids"]
    table["prediction"] = flat["prediction"]
    if "probabilities" in flat:
        events = [f"{first}>{second}" for first, second in flat.get("pairs", ())] or flat["classes"]
        names = [f"probability_{event}" for event in events]
        table.update(zip(names, _transposed(flat["probabilities"]), strict=True))
    table.update(_present(flat, _MEASURES))
    if "interval" in flat:
        table["low"], table["high"] = _transposed(flat["interval"])
    if "sets" in flat:
        table["set"] = ["|".join(map(str, labels)) for labels in flat["sets"]]
    for name, cells in _present(flat, _CELL_LISTS):
        if cells:
            table[name] = _features_by_row(cells, len(flat["prediction"]))
    return table


def _present(fields: Any, names: Sequence[str]) -> Iterator[tuple[str, Any]]:
    return ((name, fields[name]) for name in names if fields.get(name) is not None)


def _chain_lengths(prediction: Prediction) -> list[int] | None:
    """Only a sequence has a list of confidences for each sample."""
    confidence: Any = prediction.get("confidence", [0.0])
    return list(map(len, confidence)) if hasattr(confidence[0], "__len__") else None


def _transposed(rows: Any) -> Any:
    return rows.T if hasattr(rows, "T") else map(list, zip(*rows, strict=True))


def _features_by_row(cells: Sequence[tuple[int, str]], n_rows: int) -> list[str]:
    listed = [""] * n_rows
    for row, feature in cells:
        listed[row] += f"|{feature}" if listed[row] else feature
    return listed
