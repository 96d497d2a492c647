"""The picture of a tree, with its splits in the user's terms."""

import math

import numpy as np
from matplotlib.figure import Figure

from statpredict.core.arrays import Indices, Vector
from statpredict.models.bounded import unbounded
from statpredict.models.families.tree.nodes import LEAF
from statpredict.models.families.tree.predictor import TreePredictor
from statpredict.plots.scenes.context import PlotContext
from statpredict.plots.tree import Branch, tree
from statpredict.plots.wording import (
    class_name,
    digits_to_tell_apart,
    label,
    number,
    percent,
    plural,
)

_DEFAULT_DEPTH = 3
_MOST_LEVELS = 12
_MOST_ROWS = 64


def draw_tree(context: PlotContext, depth: int | None) -> Figure:
    model, nodes = context.model, unbounded(context.model.predictor)
    assert isinstance(nodes, TreePredictor)
    rule, blueprint = model.rule(context.asked.loss, context.asked.priors), model.blueprint
    depth = _readable_depth(nodes, depth or _DEFAULT_DEPTH)
    splits = (nodes.depths < depth) & (nodes.column != LEAF)
    mean_digits = _digits_for(nodes.mean) if len(nodes.mean) else 0

    def conditions(node: int) -> tuple[str, str]:
        column = nodes.column[node]
        output = blueprint.layout.outputs[column]
        name = label(output.name, 24)
        if not output.has_indicators:
            thresholds = nodes.threshold[splits & (nodes.column == column)].tolist()
            threshold = number(nodes.threshold[node], digits_to_tell_apart(thresholds, 5))
            return f"{name} ≤ {threshold}", f"{name} > {threshold}"
        categories = [label(text, 16) for text in output.levels]
        if len(output.column_names) == 1:
            return f"{name} = {categories[0]}", f"{name} = {categories[1]}"
        category = categories[column - blueprint.layout.outputs.index(output)]
        return f"{name} ≠ {category}", f"{name} = {category}"

    def branch(node: int, condition: str) -> Branch:
        weight = float(nodes.weight[node])
        if model.classes:
            counts = nodes.class_counts(node)
            (choice,) = rule.choose(nodes.node_outputs(node)[None]).tolist()
            shares = counts / (counts.sum() or 1)
            answer = f"{class_name(model.classes[choice], 20)} ({percent(shares[choice])})"
            own = Branch(condition, answer, weight, choice, shares)
        else:
            answer = f"mean {number(nodes.node_outputs(node)[0], mean_digits)}"
            own = Branch(condition, answer, weight, None, np.empty(0))
        if splits[node]:
            return own._replace(children=list(map(branch, nodes.children(node), conditions(node))))
        leaves = int(nodes.ends[node] - node + 1) // 2
        return own._replace(hidden_leaves=leaves if leaves > 1 else 0)

    whole = nodes.parameters(blueprint.columns)
    notes = [f"The tree has {plural(whole['leaves'], 'leaf', 'leaves')}."]
    if depth < whole["depth"]:
        notes.append(f"Shows the first {depth} of its {whole['depth']:,} levels.")
    if model.classes:
        notes.append("A box gives the class predicted there, and its share of the box's samples.")
    return tree(context.caption("Tree", *notes), model.classes, branch(0, "all"))


def _readable_depth(nodes: TreePredictor, wanted: int) -> int:
    """The depth wanted, or the greatest at which the picture still has a bounded size."""
    # Each split above a level adds one row to the picture.
    rows: Indices = 1 + np.bincount(nodes.depths[nodes.column != LEAF]).cumsum()
    return min(wanted, _MOST_LEVELS, int(np.count_nonzero(rows <= _MOST_ROWS)))


def _digits_for(means: Vector) -> int:
    """Enough to give the differences between the means to about three digits."""
    size, spread = float(np.abs(means).max()), float(np.ptp(means))
    return min(3 + math.ceil(math.log10(size / spread)), 15) if 0 < spread < size else 4
