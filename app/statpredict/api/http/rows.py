"""The schemas of rows. The table reader checks them, so pydantic only describes them."""

from typing import Annotated, Any, Literal

from pydantic import Field, SkipValidation

from statpredict.core.spec import Spec
from statpredict.formats import MEDIA_TYPES
from statpredict.models.losses import Priors
from statpredict.models.row_costs import RequestLoss
from statpredict.models.tasks.task import PredictOptions
from statpredict.prediction import Answers
from statpredict.tables.batch import Batch, DecimalMark
from statpredict.tables.encoding.blueprint import Unknown
from statpredict.tables.table import SampleId

Cell = float | bool | str | None
Row = list[Cell] | dict[str, Cell]
Table = list[Row] | list[list[Row]]

X = Annotated[
    SkipValidation[Table],
    Field(
        description="Rows, as arrays in feature order or as objects keyed by feature name. "
        "`null` is missing. For a sequence, a list of such tables."
    ),
]
Y = Annotated[
    SkipValidation[Answers | None],
    Field(description="Each sample's number, class, ranking (best first) or chain of classes."),
]
Weights = Annotated[
    SkipValidation[list[float] | None],
    Field(description="Weight 2 counts a sample twice, and weight 0 leaves it out."),
]
Ids = SkipValidation[list[SampleId | None] | None]


class RowsBody(Spec):
    """A body whose `x` may come as a file instead, with its other options in the query."""

    def batch(self) -> Batch:
        return Batch._make(map(vars(self).get, Batch._fields))

    def batch_if_any(self) -> Batch | None:
        """For a body whose rows are optional. Labels with no rows are left to be refused."""
        batch = self.batch()
        return None if all(part is None for part in batch) else batch


class DecisionRequest(RowsBody):
    """Rows to put to a model, and how it should decide on them."""

    loss: RequestLoss | None = None
    """Replaces the model's loss for this request."""
    priors: Priors | None = None
    """Replace the training priors for this request."""
    unknown: Unknown = None
    """By default, a missing value is filled in where training had some too, and a new category
    joins the rare ones. "impute" fills in the others as well, and "refuse" lets none pass."""


class PredictRequest(DecisionRequest):
    x: X
    y: Y = None
    ids: Ids = None
    """Echoed in the reply."""
    level: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Asks for intervals or sets that hold the truth this often."""

    @property
    def asked(self) -> PredictOptions:
        return PredictOptions(self.loss, self.priors, self.level)


class FileOptions(Spec):
    target: str | None = None
    """With a file: the column of labels."""
    weight: str | None = None
    """With a file: the column of weights."""
    id: str | None = None
    """With a file: the column of ids."""
    group: str | None = None
    """With a file: the column that marks a sequence's chains."""
    decimal: DecimalMark | None = None
    """With a file: the decimal mark, where the file's numbers do not show it."""
    sheet: str | None = None
    """With a workbook: the sheet, if not the first."""
    header: Literal["true", "false"] = "true"
    """With a file: `false` if it has none. Its columns are then named 1, 2, 3 and so on."""
    keep: str | None = None
    """With a file and a CSV reply: columns to repeat in the reply, as `a,b`, or `*` for all."""


CSV_TEXT: dict[str, Any] = {"text/csv": {"schema": {"type": "string"}}}
FILES: dict[str, Any] = {
    media_type: {"schema": {"type": "string", "format": "binary"}}
    for media_type in MEDIA_TYPES.values()
} | CSV_TEXT
TAKES_CSV: dict[str, Any] = {
    "requestBody": {"content": FILES},
    "parameters": [
        {
            "name": name,
            "in": "query",
            "description": field.description,
            "schema": {"type": "string"},
        }
        for name, field in FileOptions.model_fields.items()
    ],
}
GIVES_CSV: dict[int | str, dict[str, Any]] = {200: {"content": CSV_TEXT}}
