"""What the fast path takes on must be quick, since every other request waits for it."""

import numpy as np
import pytest

from statpredict.api.fast_path.routes import _takes_long
from statpredict.models.given import linear_model
from statpredict.models.losses import CostMatrix


def classifier(n_classes, has_costs):
    costs = (1 - np.eye(n_classes)).tolist()
    loss = CostMatrix(kind="cost_matrix", classes=list(range(n_classes)), costs=costs)
    return linear_model("classification", [[1]] * n_classes, None, loss=loss if has_costs else None)


@pytest.mark.parametrize(
    ("n_classes", "has_costs", "names_a_loss", "is_long"),
    [
        (10, True, True, False),
        (300, False, False, False),
        (300, True, False, True),
        (300, False, True, True),
    ],
)
def test_costs_over_many_classes_go_to_a_thread(n_classes, has_costs, names_a_loss, is_long):
    model = classifier(n_classes, has_costs)
    assert _takes_long(model, [[0]] * 50, n_bytes=300, names_a_loss=names_a_loss) == is_long
