"""A model as one file: what the database stores, and what users export."""

import orjson

import statpredict.bayes.rules  # noqa: F401  # Its predictors must be known before a file names one.
from statpredict.core.packing import adapter, unpack
from statpredict.errors import Invalid
from statpredict.models.model import Model
from statpredict.models.tasks import TASKS


def read_model(content: bytes) -> Model:
    try:
        model = unpack(content, Model)
        orjson.dumps(adapter(Model).dump_python(model, mode="json", context={}))
    except orjson.JSONEncodeError as error:  # No reply could hold it, nor any kernel.
        raise Invalid(f"The file is inconsistent: {error}.") from error
    task = TASKS[model.task]
    try:
        task.check_model(model)
        task.check_loss(model.loss)
        model.rule()
    except (ValueError, Invalid) as error:
        raise Invalid(f"The file is inconsistent: {error}") from error
    return model
