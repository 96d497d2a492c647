"""What the tasks whose answers have many parts share."""

from app.errors import Invalid
from app.models.options import GenerativeOptions, Options
from app.models.tasks.task import Task, Terms


class StructuredTask(Task):
    bytes_an_output = 128  # Decoding has arrays of its own.

    def check_options(self, options: Options) -> None:
        if isinstance(options, GenerativeOptions) and options.priors is not None:
            raise self._only_for("classification", "priors")

    def check_terms(self, terms: Terms) -> None:
        super().check_terms(terms)
        if terms.priors is not None:
            raise self._only_for("classification", "priors")
        if terms.level is not None:
            raise self._only_for("regression and classification", "level")

    def _only_for(self, tasks: str, option: str) -> Invalid:
        return Invalid(f"`{option}` is for {tasks}, and does not apply to a {self.name}.")
