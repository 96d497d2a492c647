"""Writes the trees of a two-class boosting model, saved as forest.npz, as model.onnx beside it."""

import sys
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, save

folder = Path(sys.argv[1])
forest = dict(np.load(folder / "forest.npz"))
nodes, leaves = [], []
for tree, (first, stop) in enumerate(zip(forest["starts"], forest["starts"][1:], strict=False)):
    size = int(stop - first)
    for node, split in enumerate(range(first, stop)):
        left, right = (
            one if one >= 0 else size + ~one for one in forest["children"][split].tolist()
        )
        rule = int(forest["column"][split]), float(forest["threshold"][split])
        nodes.append((tree, node, "BRANCH_LEQ", *rule, left, right))
    for leaf in range(size + 1):
        nodes.append((tree, size + leaf, "LEAF", 0, 0.0, 0, 0))
        leaves.append((tree, size + leaf, 0, float(forest["values"][first + tree + leaf, 0])))

names = ["treeids", "nodeids", "modes", "featureids", "values", "truenodeids", "falsenodeids"]
leaf_names = ["treeids", "nodeids", "ids", "weights"]
ensemble = helper.make_node(
    "TreeEnsembleRegressor",
    ["X"],
    ["score"],
    domain="ai.onnx.ml",
    n_targets=1,
    base_values=forest["base"].tolist(),
    **{f"nodes_{name}": [node[k] for node in nodes] for k, name in enumerate(names)},
    **{f"target_{name}": [leaf[k] for leaf in leaves] for k, name in enumerate(leaf_names)},
)
graph = helper.make_graph(
    [
        ensemble,
        helper.make_node("Neg", ["score"], ["against"]),
        helper.make_node("Concat", ["against", "score"], ["scores"], axis=1),
        helper.make_node("Sigmoid", ["scores"], ["probabilities"]),
        helper.make_node("ArgMax", ["scores"], ["label"], axis=1, keepdims=0),
    ],
    "boosting",
    [helper.make_tensor_value_info("X", TensorProto.FLOAT, [None, int(forest["width"])])],
    [
        helper.make_tensor_value_info("label", TensorProto.INT64, [None]),
        helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, [None, 2]),
    ],
)
versions = [helper.make_opsetid("", 18), helper.make_opsetid("ai.onnx.ml", 3)]
save(helper.make_model(graph, opset_imports=versions, ir_version=9), folder / "model.onnx")
