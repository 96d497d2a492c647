"""What is sent beside the rows: y, weights and ids."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from statpredict.core.arrays import IndexMatrix, Indices, Vector
from statpredict.core.budget import charge
from statpredict.core.turns import taking_turns, types_of
from statpredict.errors import Invalid
from statpredict.tables.cells import LARGEST, Place, read_numbers
from statpredict.tables.labels import clean_label, listed, positions_of
from statpredict.tables.rows import CodedLabels, Rows
from statpredict.tables.schema import LABEL_TYPES, LabelType
from statpredict.tables.shapes import SampleShape
from statpredict.tables.table import Label, SampleId, factorize
from statpredict.tables.text import quoted, require_unicode

LONGEST_ID = 256
_BYTES_AN_ID = 300  # With its digest and its entries in the store's index.


def read_targets(y: object, rows: Rows) -> Vector:
    return _complete_numbers(y, "y", "y", rows, rows.place)


def read_weights(rows: Rows) -> Vector:
    sent = rows.weights()
    if sent is None:
        return np.ones(rows.n_samples)
    weights = _complete_numbers(sent, "weights", "weight", rows, rows.sample_place)
    if weights.min() < 0:
        sample = int(np.argmax(weights < 0))
        raise Invalid(f"{rows.sample_place(sample)} has the negative weight {weights[sample]:g}.")
    return weights


def read_ids(rows: Rows) -> tuple[SampleId | None, ...] | None:
    sent = rows.ids()
    if sent is None:
        return None
    cells = _one_a_sample(sent, "ids", rows)
    charge(_BYTES_AN_ID * len(cells), "Reading the ids")
    if types_of(cells) == {int} and max(map(abs, taking_turns(cells))) < 2**63:
        return tuple(cells)
    ids = tuple(_clean_id(cell, sample, rows.sample_place) for sample, cell in enumerate(cells))
    require_unicode((cell for cell in ids if isinstance(cell, str)), "the ids")
    return ids if ids.count(None) < len(ids) else None


def require_distinct_ids(ids: Sequence[SampleId | None], place: Place) -> None:
    # A set of a million ids would hold up other threads while it grew.
    hashes = np.sort(np.fromiter(map(hash, taking_turns(ids)), np.int64, len(ids)))
    if len(types_of(ids)) == 1 and (hashes[1:] != hashes[:-1]).all():
        return
    firsts: dict[str, int] = {}
    for sample, sample_id in enumerate(ids):
        if sample_id is not None and firsts.setdefault(str(sample_id), sample) != sample:
            raise Invalid(
                f"{place(sample)} repeats the id {quoted(sample_id)} of "
                f"{place(firsts[str(sample_id)]).lower()}."
            )


def read_labels(
    y: object,
    rows: Rows,
    shape: SampleShape,
    label_type: LabelType | None,
    objects: Sequence[Label],
) -> tuple[IndexMatrix, tuple[Label, ...]]:
    """The codes and labels of `Samples`. Rankings must order `objects`, if there are any yet."""
    if isinstance(y, CodedLabels):
        codes, labels = _clean_labels(y, rows.place, label_type)
        return codes.reshape(-1, 1), labels
    items = _one_a_sample(y, "y", rows)
    if shape.ranked:
        return _read_rankings(items, rows.place, label_type, objects)
    if rows.lengths is not None:
        for sample, (item, length) in enumerate(zip(items, rows.lengths.tolist(), strict=True)):
            if not isinstance(item, list) or len(item) != length:
                found = f"{len(item)} labels" if isinstance(item, list) else f"y = {quoted(item)}"
                raise Invalid(
                    f"{rows.sample_place(sample)} has {length} rows but {found}; "
                    "a chain takes a list of one label a row."
                )
        items = list(chain.from_iterable(items))
    codes, labels = _code_labels(items, rows.place, label_type)
    return codes.reshape(-1, 1), labels


def _read_rankings(
    rankings: list[Any], place: Place, label_type: LabelType | None, objects: Sequence[Label]
) -> tuple[IndexMatrix, tuple[Label, ...]]:
    def refusal(row: int) -> Invalid:
        expected = f"each of {listed(objects)} once" if objects else "two or more objects"
        return Invalid(
            f"{place(row)} has the ranking {quoted(rankings[row])}; "
            f"expected a list of {expected}, best first."
        )

    if not objects:
        if not isinstance(rankings[0], list):
            raise refusal(0)
        first = _code_labels(rankings[0], lambda _: place(0), label_type)[1]
        if len(first) < 2:
            raise refusal(0)
        objects = sorted(first)
    size = len(objects)
    for row, ranking in enumerate(rankings):
        if not isinstance(ranking, list) or len(ranking) != size:
            raise refusal(row)
    cells = list(chain.from_iterable(rankings))
    codes, labels = _code_labels(cells, lambda cell: place(cell // size), label_type)
    codes = positions_of(labels, objects)[codes].reshape(-1, size)
    wrong = (np.sort(codes, axis=1) != np.arange(size)).any(axis=1)
    if wrong.any():
        raise refusal(int(np.argmax(wrong)))
    return codes, tuple(objects)


def _code_labels(
    cells: list[Any], place: Place, label_type: LabelType | None
) -> tuple[Indices, tuple[Label, ...]]:
    types = types_of(cells)
    if types <= {int, float} or types in ({str}, {bool}):
        return _clean_labels(CodedLabels(*factorize(cells)), place, label_type)
    # Some cell is wrong, and hashing would hide it: true equals 1, and a list has no hash.
    return _clean_labels(CodedLabels(np.arange(len(cells)), cells), place, label_type)


def _clean_labels(
    column: CodedLabels, place: Place, label_type: LabelType | None
) -> tuple[Indices, tuple[Label, ...]]:
    codes, labels = column.codes, []
    for code, cell in enumerate(column.labels):
        try:
            label = clean_label(cell)
        except ValueError as error:
            found = "no label" if cell is None else f"the label {quoted(cell)}"
            raise Invalid(
                f"{place(int(np.argmax(codes == code)))} has {found}; a class label is a string, "
                "an integer or a boolean."
            ) from error
        label_type = label_type or LABEL_TYPES[type(label)]
        if LABEL_TYPES[type(label)] != label_type:
            raise Invalid(
                f"{place(int(np.argmax(codes == code)))} has the label {quoted(cell)}, "
                f"but the other labels are {label_type}s."
            )
        labels.append(label)
    require_unicode(map(str, labels), "the labels")
    places, cleaned = factorize(labels)
    return places[codes], cleaned


def _one_a_sample(sent: object, name: str, rows: Rows) -> list[Any]:
    items = sent.tolist() if isinstance(sent, np.ndarray) else sent
    if not isinstance(items, list):
        raise Invalid(f"`{name}` must be a list with one entry a sample, not {quoted(items)}.")
    if len(items) != rows.n_samples:
        raise Invalid(f"`{name}` has {len(items):,} entries, but `x` has {rows.n_samples:,}.")
    return items


def _complete_numbers(sent: object, name: str, what: str, rows: Rows, place: Place) -> Vector:
    is_vector = isinstance(sent, np.ndarray) and sent.shape == (rows.n_samples,)
    if isinstance(sent, np.ndarray) and is_vector and not (np.abs(sent) > LARGEST).any():
        values = np.array(sent, dtype=np.float64)
    else:
        values = read_numbers(_one_a_sample(sent, name, rows), f"its {what}", place)
    if (missing := np.isnan(values)).any():
        raise Invalid(f"{place(int(np.argmax(missing)))} has no {what}; expected a number.")
    return values


def _clean_id(cell: object, sample: int, place: Place) -> SampleId | None:
    if cell is None or (type(cell) is int and abs(cell) < 2**63):
        return cell
    if isinstance(cell, str) and 0 < len(cell.strip()) <= LONGEST_ID and "\0" not in cell:
        return cell.strip()
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    raise Invalid(
        f"{place(sample)} has the id {quoted(cell)}; an id is a 64-bit integer or a string of "
        f"1 to {LONGEST_ID} characters."
    )
