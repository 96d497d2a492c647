"""Sequence models on one core, beside python-crfsuite and hmmlearn, each given its own input."""

from collections.abc import Callable
from functools import partial
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np
import pandas as pd
import pycrfsuite
from hmmlearn.hmm import GaussianHMM

from benchmarks.harness import SHARED, best_seconds, duration, heading, row
from statpredict.core.limits import Limits
from statpredict.models.families import Options
from statpredict.models.families.generative.options import GenerativeOptions
from statpredict.models.families.linear.options import LinearOptions
from statpredict.models.losses import HAMMING, ZERO_ONE
from statpredict.models.selection.problem import ProblemSpec
from statpredict.models.selection.training import train
from statpredict.models.tasks.task import PredictOptions
from statpredict.service.predicting import predict
from statpredict.store.registry import Version
from statpredict.tables.batch import Batch, Chains
from statpredict.tables.reading import read_upload
from statpredict.tables.schema import Schema

LETTERS = SHARED / "data" / "ocr_letters.csv.gz"

Lists = list[Any]


def run(only: str) -> None:
    columns = ("statpredict", "peer", "× as fast", "wrong positions, ours and theirs")
    heading("Sequences", "work", *columns)
    if only in "crf" and LETTERS.exists():
        letters()
    if only in "hmm":
        gaussian_chains()


def our_fit(x: Lists, y: Lists, options: Options) -> Callable[[], Version]:
    """Like the peers, it starts from samples that have been read."""
    samples, schema = read_upload(Batch(x, y), Schema("sequence"), Limits())[:2]
    fit = partial(train, samples, ProblemSpec(schema, HAMMING), options, validate=False)
    return lambda: Version("chains@1", "chains", 1, fit(), None, 0)


def our_labels(version: Version, x: object, terms: PredictOptions) -> Lists:
    return list(predict(version, Batch(x), terms, None, Limits())["prediction"])


def compare(work: str, ours: Callable[[], Any], theirs: Callable[[], Any], y: Any = None) -> None:
    seconds, peer = best_seconds(ours, theirs)
    labellers = () if y is None else (ours, theirs)
    wrong = (np.mean(np.hstack(labels()) != np.hstack(y)) for labels in labellers)
    shown = ", ".join(f"{share:.1%}" for share in wrong)
    row(work, duration(seconds), duration(peer), f"{peer / seconds:.1f}", shown)


def letters() -> None:
    table = pd.read_csv(LETTERS)
    (test_x, test_y), (x, y) = (_words(table[table["fold"] == fold]) for fold in (0, 1))
    fit = our_fit(x, y, LinearOptions())
    trainer, tagger = pycrfsuite.Trainer(verbose=False), pycrfsuite.Tagger()
    trainer.set_params({"feature.possible_states": True, "feature.possible_transitions": True})
    for chain, labels in zip(x, y, strict=True):
        trainer.append(_attributes(chain), labels)
    with NamedTemporaryFile() as file:
        compare("CRF on the OCR letters: fit", fit, partial(trainer.train, file.name))
        tagger.open(file.name)
    version, items = fit(), list(map(_attributes, test_x))

    def tags(with_probabilities: bool) -> Lists:
        found, classes = [], tagger.labels()
        for chain in items:
            found.append(tagger.tag(chain))
            if with_probabilities:
                _ = [[tagger.marginal(k, at) for k in classes] for at in range(len(chain))]
        return found

    ours = partial(
        our_labels, version, Chains(np.vstack(test_x) * 1.0, np.array(list(map(len, test_x))))
    )
    compare(
        "CRF: labels with probabilities",
        partial(ours, PredictOptions()),
        partial(tags, True),
        test_y,
    )
    path = partial(ours, PredictOptions(ZERO_ONE))
    compare("CRF: as above, against the peer's labels alone", path, partial(tags, False), test_y)


def _words(table: pd.DataFrame) -> tuple[Lists, Lists]:
    words = [word for _, word in table.groupby("word_id")]
    pixels = [word.filter(like="p_").to_numpy().tolist() for word in words]
    return pixels, [word["letter"].tolist() for word in words]


def _attributes(chain: list[list[int]]) -> list[list[str]]:
    return [["bias", *(str(at) for at, on in enumerate(pixels) if on)] for pixels in chain]


def gaussian_chains(states: int = 8, features: int = 10, length: int = 200) -> None:
    rng = np.random.default_rng(0)
    y = (rng.random((500, length)) < 0.1).cumsum(axis=1) + rng.integers(states, size=(500, 1))
    y %= states
    x = rng.normal(size=(states, features))[y] / 2 + rng.normal(size=(*y.shape, features))
    rows, lengths = x.reshape(-1, features), [length] * len(y)
    fit = our_fit(x.tolist(), y.tolist(), GenerativeOptions(covariance="diagonal"))
    peer = GaussianHMM(states, "diag", n_iter=1, implementation="scaling", init_params="")
    peer.startprob_ = np.full(states, 1 / states)
    peer.transmat_ = 0.9 * np.eye(states) + 0.1 * np.roll(np.eye(states), 1, axis=1)
    peer.means_ = np.array([x[y == state].mean(axis=0) for state in range(states)])
    peer.covars_ = np.ones((states, features))
    # hmmlearn cannot learn from labels, so one round of its EM stands for a fit.
    compare("HMM on 500 chains of 200: fit", fit, partial(peer.fit, rows, lengths))
    compare(
        "HMM: labels with probabilities",
        partial(our_labels, fit(), Chains(rows, np.array(lengths)), PredictOptions()),
        lambda: peer.predict_proba(rows, lengths).argmax(axis=1),
        y,
    )
