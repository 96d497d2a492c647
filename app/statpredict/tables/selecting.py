"""Some of a table's columns."""

from collections.abc import Sequence
from dataclasses import replace

from statpredict.tables.table import Samples


def with_features(samples: Samples, names: Sequence[str]) -> Samples:
    """The same samples with just these features, in this order."""
    table = samples.x
    if table.names == tuple(names):
        return samples
    places = {name: at for at, name in enumerate(table.names)}
    chosen = [places[name] for name in names]
    levels = {new: table.levels[old] for new, old in enumerate(chosen) if old in table.levels}
    values = table.values.take(chosen, axis=1)
    return replace(samples, x=replace(table, names=tuple(names), values=values, levels=levels))
