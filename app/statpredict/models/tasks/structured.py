"""What the tasks whose answers have many parts share."""

from statpredict.errors import Invalid
from statpredict.models.families import Options
from statpredict.models.row_costs import RowCosts
from statpredict.models.tasks.task import PredictOptions, Task


class StructuredTask(Task):
    pictures = ("confusion",)
    bytes_an_output = 128  # Decoding has arrays of its own.

    def check_options(self, options: Options) -> None:
        super().check_options(options)
        if options.own_priors is not None:
            raise self._only_for("classification", "priors")

    def check_predict_options(self, asked: PredictOptions) -> None:
        super().check_predict_options(asked)
        if asked.priors is not None:
            raise self._only_for("classification", "priors")
        if isinstance(asked.loss, RowCosts):
            raise Invalid(f"Costs that differ by row do not apply to a {self.name}.")
        if asked.level is not None:
            raise self._only_for("regression and classification", "level")

    def _only_for(self, tasks: str, option: str) -> Invalid:
        return Invalid(f"`{option}` is for {tasks}, and does not apply to a {self.name}.")
