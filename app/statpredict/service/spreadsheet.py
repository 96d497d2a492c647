"""A prediction's reply as a table, one line a row."""

from collections import defaultdict
from itertools import accumulate, chain
from typing import Any

import numpy as np

from statpredict.service.replies import Reply
from statpredict.tables.table import TaskName
from statpredict.tables.writing import columns_as_csv

_MEASURES = ("score", "confidence", "margin", "risk", "residual")


def prediction_as_csv(reply: Reply, task: TaskName) -> bytes:
    columns: dict[str, Any] = {}
    if task == "sequence":
        reply, columns = _unnested(reply)
    if reply.get("ids") is not None:
        columns["id"] = reply["ids"]
    columns["prediction"] = reply["prediction"]
    events = reply.get("classes", ())
    if task == "ranking":
        events = [f"{first}>{second}" for first, second in reply["pairs"]]
    if events:
        by_event = np.asarray(reply["probabilities"]).T
        columns |= {f"probability_{name}": p for name, p in zip(events, by_event, strict=True)}
    columns |= {name: reply[name] for name in _MEASURES if reply.get(name) is not None}
    if "interval" in reply:
        columns["low"], columns["high"] = reply["interval"].T
    if "sets" in reply:
        columns["set"] = ["|".join(map(str, labels)) for labels in reply["sets"]]
    if reply["imputed"]:
        filled = defaultdict(list)
        for row, feature in reply["imputed"]:
            filled[row].append(feature)
        rows = range(len(columns["prediction"]))
        columns["imputed"] = ["|".join(filled.get(row, ())) for row in rows]
    return columns_as_csv(columns)


def _unnested(reply: Reply) -> tuple[Reply, dict[str, Any]]:
    """A sequence's reply with its chains joined, and the column that tells them apart."""
    lengths = [len(labels) for labels in reply["prediction"]]
    owners = np.repeat(np.arange(len(lengths)), lengths)
    flat = reply | {"prediction": list(chain.from_iterable(reply["prediction"]))}
    for name in ("probabilities", *_MEASURES):
        if reply.get(name) is not None:
            flat[name] = np.concatenate(reply[name])
    starts = [0, *accumulate(lengths)]
    flat["imputed"] = [(starts[sample] + row, name) for sample, row, name in reply["imputed"]]
    if reply.get("ids") is not None:
        flat["ids"] = [reply["ids"][owner] for owner in owners]
    return flat, {"chain": owners}
