"""Recognising the samples that a model was fitted on, among samples that it is to be judged by.

A sample is one of them if it has the id of one, or the features and the label of one. With a few
discrete features, though, fresh samples equal old ones all the time, and leaving those out would
bias the loss. So equal content counts only where chance does not explain it.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from statpredict.core.arrays import Indices, Mask, Matrix, Vector
from statpredict.core.distinct import Hashes, joined_hash
from statpredict.models.selection.splitting.grouping import group_samples
from statpredict.models.selection.splitting.roles import Roles, comparable
from statpredict.tables.schema import Schema
from statpredict.tables.selecting import with_features
from statpredict.tables.shapes import TaskName
from statpredict.tables.table import Samples, concatenate, first_rows

_BLOCK_ROWS = 4096
_LONGEST_RUN = 1024
_IMPROBABLE = 1e-3
_FEW_PAIRS = 0.01


def seen_among(own: Samples, samples: Samples, task: TaskName) -> Mask:
    """Which of the labelled samples are among a model's `own`, judged by the columns they have."""
    own = with_features(own, samples.x.names)
    seen = np.zeros(len(samples), np.bool_)
    if own.ids and samples.ids:
        known = {str(one) for one in own.ids if one is not None}
        seen[:] = [one is not None and str(one) in known for one in samples.ids]
    if not len(own) or seen.all():
        return seen
    both = concatenate([replace(one, ids=None) for one in (own, samples)])
    old, new = np.split(_sample_hashes(both), [len(own)])
    ordered = np.sort(old)
    if not _find(np.sort(new[~seen]), ordered)[1].any():
        return seen
    if len(old) == len(new) and np.array_equal(ordered, np.sort(new)):
        return np.ones_like(seen)
    seen |= _in_copied_runs(old, new)
    if not seen.all():
        own_cells = np.hstack(list(_cells(own))) if own.lengths is None else None
        seen[~seen] = _beyond_chance(old, new[~seen], copies_among(own, task), own_cells)
    return seen


def copies_among(samples: Samples, task: TaskName) -> Indices:
    """A number for each sample, which it shares with its copies."""
    if samples.targets is None and samples.codes is None:
        blank = np.zeros((len(samples.x.values), 1), np.int64)
        samples = replace(samples, codes=blank)
    return group_samples(samples, Schema(task, samples.x.names), Roles(), 0).groups


def _cells(samples: Samples) -> Iterator[Matrix]:
    """Each row's features and label as numbers, whose bits are equal where the cells are.

    They come in blocks of rows, column by column, so that each pass stays in the processor's cache.
    """
    table = samples.x
    labels = samples.codes if samples.targets is None else samples.targets[:, None]
    assert labels is not None
    texts = {at: comparable(table, at) for at in table.levels}
    for start in range(0, len(labels), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        cells = np.vstack([table.values[rows].T, labels[rows].T]).copy("C")
        for at, column in texts.items():
            cells[at] = column[rows]
        # Single precision lets a row be known again after a spreadsheet has cut its last digits.
        with np.errstate(over="ignore"):
            rounded = cells.astype(np.float32)
        exact = (cells == np.rint(cells)) | ~np.isfinite(rounded) | (rounded == 0)
        yield np.where(np.isnan(cells), np.inf, np.where(exact, cells, rounded) + 0.0)


def _sample_hashes(samples: Samples) -> Hashes:
    blocks = (cells.view(np.uint64) for cells in _cells(samples))
    rows = np.concatenate([reduce(joined_hash, block, np.zeros_like(block[0])) for block in blocks])
    lengths = samples.lengths
    if lengths is None:
        return rows
    starts = first_rows(lengths)
    steps = np.arange(len(rows)) - np.repeat(starts, lengths)
    return np.add.reduceat(joined_hash(rows, steps.astype(np.uint64)), starts)


def _find(hashes: Hashes, ordered: Hashes) -> tuple[Indices, Mask]:
    """Each one's place among the ordered hashes, and whether it is there."""
    places = np.minimum(ordered.searchsorted(hashes), len(ordered) - 1)
    return places, ordered[places] == hashes


def _in_copied_runs(old: Hashes, new: Hashes) -> Mask:
    """The samples of a file that is sent again, which keep their order however common each is.

    A run counts if it is twice the length at which the old samples' own runs cease to repeat.
    """
    seen, length, are_distinct = np.zeros(len(new), np.bool_), 1, False
    while not are_distinct:
        if 2 * length > min(len(seen), _LONGEST_RUN) or len(old) <= length:
            return seen
        are_distinct = int(np.count_nonzero(np.diff(np.sort(old)))) + 1 >= 0.99 * len(old)
        old, new = (joined_hash(runs[:-length], runs[length:]) for runs in (old, new))
        length *= 2
    runs, counts = np.unique(old, return_counts=True)
    places, matched = _find(new, runs)
    starts = (counts[places] == 1) & matched
    return np.convolve(starts, np.ones(length)) > 0


def _beyond_chance(old: Hashes, new: Hashes, draws: Indices, cells: Matrix | None) -> Mask:
    """The new samples that equal old ones far more often than fresh samples would.

    Three kinds of old content are judged apart: that drawn repeatedly, that drawn once with a value
    that no other has, and the rest. By Good and Turing's rule, fresh samples meet what was drawn
    once about as often as old samples met just one other.
    """
    from scipy.special import gammainc

    contents, first, content_of = np.unique(old, return_index=True, return_inverse=True)
    one_a_draw = np.unique(draws, return_index=True)[1]
    counts = np.maximum(np.bincount(content_of[one_a_draw], minlength=len(contents)), 1)
    total, once = counts.sum(), counts == 1
    places, matched = _find(new, contents)
    # Fresh samples also bring new content, at a rate that bounds how many of them there can be.
    fresh = float(len(new))
    if once.any():
        novel = np.count_nonzero(~matched) + 1
        fresh = min(fresh, (novel + 3 * np.sqrt(novel)) * total / once.sum())
    by_values = (
        np.zeros(len(counts)) if cells is None else _chance_by_values(cells[:, first], counts)
    )
    distinctive, twice = by_values == 0, counts == 2
    # A few pairs of common values may look like copies, yet come from a corner where rows do meet.
    pairs = min(np.count_nonzero(np.bincount(content_of) == 2), _FEW_PAIRS * total)
    pairs = max(pairs, np.count_nonzero(twice & ~distinctive)) + 1
    seen = np.zeros(len(new), np.bool_)
    for kind, chance in (
        (once & distinctive, 2 * np.count_nonzero(twice & distinctive) / total),
        (~once, counts[~once].sum() / total),
        (once & ~distinctive, max(2 * pairs / total, by_values[once].sum())),
    ):
        met = matched & kind[places]
        count, expected = np.count_nonzero(met), fresh * chance
        # The Poisson chance of so many must be slight, unless copies have been found already.
        if count > 2 * expected and (seen.any() or gammainc(count, expected) < _IMPROBABLE):
            seen |= met
    return seen


def _chance_by_values(columns: Matrix, counts: Indices) -> Vector:
    """Each content's chance if its columns were independent, judged by the other contents."""
    chances = np.ones(len(counts))
    for column in columns:
        codes = np.unique(column, return_inverse=True)[1]
        chances *= (np.bincount(codes, counts)[codes] - counts) / max(counts.sum() - 1, 1)
        if not chances.any():
            break
    return chances
