"""The terms of a text, in any script, and their TF-IDF weights.

Terms are hashes of a text's runs of two to four characters, its words and pairs of words, and the
text as a whole. The hashes are stored in models, so they must never change.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from statpredict.core.arrays import Indices, Layout, Matrix, OutIndices
from statpredict.core.kernels import inlined, kernel, reordering_kernel

Integers = Annotated[NDArray[np.int32], Layout(np.int32, 1)]
Singles = Annotated[NDArray[np.float32], Layout(np.float32, 1)]
OutIntegers = Annotated[NDArray[np.int32], Layout(np.int32, 1, writable=True)]
OutSingles = Annotated[NDArray[np.float32], Layout(np.float32, 1, writable=True)]
SingleMatrix = Annotated[NDArray[np.float32], Layout(np.float32, 2)]

HASH_BITS = 31
LONGEST = 10_000
"""Characters past this many are not read."""
WHOLE_TEXT = 1
"""The bit that is set in the hash of a whole text, and in no other."""

_SPACE, _ZERO, _NINE = map(ord, " 09")
# From here on scripts put no spaces between words, so each character counts as a word.
_FIRST_IDEOGRAPH = 0x2E80
_PRIME = 0x100000001B3
_WORD, _PAIR, _RUN, _SHAPE, _WHOLE = range(1, 6)


def code_points(texts: Sequence[str]) -> tuple[Integers, Indices]:
    """The texts one after another, each between spaces, and where each starts and the last ends."""
    padded = [f" {text[:LONGEST]} " for text in texts]
    edges = np.fromiter(accumulate(map(len, padded), initial=0), np.int64, len(texts) + 1)
    return np.frombuffer("".join(padded).encode("utf-32-le"), "<i4"), edges


@inlined
def _mixed(state: int, value: int) -> int:
    return (state ^ value) * _PRIME


@inlined
def _term(state: int) -> int:
    state = (state ^ (state >> 29)) * 0x2545F4914F6CDD1D
    return (state >> 32) & ((1 << HASH_BITS) - 1 - WHOLE_TEXT)


@inlined
def _in_word(point: int) -> bool:
    is_plain = _ZERO <= point <= _NINE or ord("a") <= point <= ord("z")
    return is_plain or 0xC0 <= point < 0x2000 or point >= _FIRST_IDEOGRAPH


@inlined
def _list_terms(text: Integers, start: int, stop: int, runs: bool, terms: OutIndices) -> int:
    """Write each occurrence of a term, at most six a character, and count them."""
    count, whole = 0, _mixed(0, _WHOLE)
    word = shape = previous = 0
    for at in range(start, stop):
        point = int(text[at])
        whole = _mixed(whole, point)
        if runs:
            run = _mixed(_RUN * _PRIME, point)
            for later in range(at + 1, min(at + 4, stop)):
                run = _mixed(run, text[later])
                terms[count] = _term(run)
                count += 1
        if point == _SPACE:
            continue
        # A word's shape has every digit alike, so that unseen numbers resemble seen ones.
        word = _mixed(word or _WORD * _PRIME, point)
        shape = _mixed(shape or _WORD * _PRIME, _ZERO if _ZERO <= point <= _NINE else point)
        following = text[at + 1]
        if max(point, following) < _FIRST_IDEOGRAPH and _in_word(point) and _in_word(following):
            continue
        terms[count], terms[count + 1] = _term(word), _term(_mixed(previous * _PAIR, word))
        count += 2
        if shape != word:
            terms[count] = _term(_mixed(shape, _SHAPE))
            count += 1
        previous, word, shape = word, 0, 0
    terms[count] = _term(whole) | WHOLE_TEXT
    return count + 1


def count_terms(points: Integers, edges: Indices, runs: bool) -> tuple[Indices, Integers, Singles]:
    """A sparse matrix by rows: where each text starts, its distinct terms, and their counts."""
    # A kernel that makes or slices arrays takes much longer to compile.
    most, most_in_one = 6 * len(points), 6 * min(len(points), LONGEST + 2)
    starts = np.zeros(len(edges), np.int64)
    terms, counts = np.empty(most, np.int32), np.empty(most, np.float32)
    listed, places = np.empty(most_in_one, np.int64), np.empty(2 * most_in_one, np.int64)
    end = _count(points, edges, runs, listed, places, starts, terms, counts)
    return starts, terms[:end], counts[:end]


@kernel
def _count(
    points: Integers,
    edges: Indices,
    runs: bool,
    listed: OutIndices,
    places: OutIndices,
    starts: OutIndices,
    terms: OutIntegers,
    counts: OutSingles,
) -> int:
    end = 0
    for row in range(len(edges) - 1):
        count = _list_terms(points, edges[row], edges[row + 1], runs, listed)
        # A hash table, at most half full, finds the terms that this text has had already.
        size = 2 * count
        for slot in range(size):
            places[slot] = -1
        for at in range(count):
            term = listed[at]
            slot = (term * size) >> HASH_BITS
            while places[slot] >= 0 and terms[places[slot]] != term:
                slot = slot + 1 if slot + 1 < size else 0
            if places[slot] < 0:
                places[slot], terms[end], counts[end] = end, term, 0
                end += 1
            counts[places[slot]] += 1
        starts[row + 1] = end
    return end


@kernel
def weigh_terms(
    starts: OutIndices,
    terms: OutIntegers,
    counts: OutSingles,
    directory: Integers,
    entries: Integers,
    rarities: Singles,
) -> int:
    """Rewrite `count_terms`' matrix as places in the vocabulary and TF-IDF weights; count those.

    `entries` has the terms in order, each followed by its place, and `directory` says where each
    equal range of hashes starts in it. The last rarity is that of any unknown term, which counts
    toward a row's length of 1 and is then left out.
    """
    end = first = 0
    for row in range(len(starts) - 1):
        start, squares = end, 0.0
        for at in range(first, starts[row + 1]):
            bucket, place = (np.int64(terms[at]) * (len(directory) - 1)) >> HASH_BITS, -1
            for entry in range(directory[bucket], directory[bucket + 1]):
                if entries[2 * entry] == terms[at]:
                    place = entries[2 * entry + 1]
            weight = rarities[place] * (1.0 if counts[at] == 1 else 1.0 + np.log(counts[at]))
            squares += weight * weight
            if place >= 0:
                terms[end], counts[end] = place, weight
                end += 1
        scale = 1 / np.sqrt(squares)
        for at in range(start, end):
            counts[at] *= scale
        first, starts[row + 1] = starts[row + 1], end
    return end


@reordering_kernel
def project(
    starts: Indices, places: Integers, weights: Singles, scores: SingleMatrix, topics: SingleMatrix
) -> Matrix:
    """The sparse rows times both matrices, side by side. `topics` has the first terms only."""
    n_scores, n_topics = scores.shape[1], topics.shape[1]
    values = np.zeros((len(starts) - 1, n_scores + n_topics))
    for row in range(len(values)):
        own_scores, own_topics = values[row, :n_scores], values[row, n_scores:]
        for at in range(starts[row], starts[row + 1]):
            place, weight = places[at], weights[at]
            for column in range(n_scores):
                own_scores[column] += weight * scores[place, column]
            if place < len(topics):
                for column in range(n_topics):
                    own_topics[column] += weight * topics[place, column]
    return values
