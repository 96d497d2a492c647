"""What job workers need and the server does not. Run as a module, it compiles every kernel."""

from importlib import import_module

from statpredict.service.jobs.compiling import compiling_on_all_cores


def load_fitting_code() -> None:
    from statpredict.models.families import FAMILIES

    of_families = [name for family in FAMILIES.values() for name in family.fitting_modules]
    own = ("models.selection.training", "tables.encoding.embeddings.corpus", "bayes.loss")
    for name in (*(f"statpredict.{name}" for name in own), *of_families):
        import_module(name)


if __name__ == "__main__":
    with compiling_on_all_cores():
        import_module("statpredict.api.main")
        load_fitting_code()
