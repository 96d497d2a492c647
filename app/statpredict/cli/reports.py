"""Evaluations and studies as text."""

from collections.abc import Callable

from statpredict.cli.display import aligned, shown
from statpredict.cli.spelling import in_own_words
from statpredict.client import Reply


def _evaluation(result: Reply) -> str:
    rows = [("model", result["model"]), ("samples", f"{result['n_samples']:,}")]
    if result["n_seen"]:
        rows += [
            ("fitted on", f"{result['n_seen']:,} of them, which flatter the loss and the metrics"),
            ("loss on all", shown(result["empirical_loss"])),
            ("loss on the others", shown(result["unseen_loss"])),
        ]
    else:
        rows.append(("loss", shown(result["empirical_loss"])))
    if result["interval"]:
        rows.append(("95% interval", _between(result["interval"])))
    if result["validation_loss"] is not None:
        rows.append(("validation loss", shown(result["validation_loss"])))
    metrics = result["metrics"].items()
    rows += [(name, shown(one)) for name, one in metrics if isinstance(one, float)]
    return aligned(rows) + (f"\n\n{_by_class(result)}" if "recall" in result["metrics"] else "")


def _by_class(result: Reply) -> str:
    """Accuracy says little of a rare class."""
    confusion, metrics = result["confusion"], result["metrics"]
    rows: list[tuple[str, ...]] = [
        ("CLASS", "SAMPLES", "MISSED", "FALSE ALARMS", "RECALL", "PRECISION")
    ]
    for at, label in enumerate(result["classes"]):
        actual, predicted = sum(confusion[at]), sum(row[at] for row in confusion)
        counts = (actual, actual - confusion[at][at], predicted - confusion[at][at])
        shares = shown(metrics["recall"][at]), shown(metrics["precision"][at])
        rows.append((str(label), *(f"{round(count, 2):,.12g}" for count in counts), *shares))
    return aligned(rows)


def _comparison(result: Reply) -> str:
    places = ["best"] + [
        "tie" if one["tied_with_best"] else "worse" for one in result["results"][1:]
    ]
    rows = [
        (one["model"], shown(one["loss"]), _between(one["interval"]), place)
        for one, place in zip(result["results"], places, strict=True)
    ]
    return f"{aligned([('MODEL', 'LOSS', '95% INTERVAL', 'PLACE'), *rows])}\n{_counted(result)}"


def _monitoring(result: Reply) -> str:
    verdict = f"{result['model']} on {result['n_samples']:,} samples: {result['verdict']}"
    return "\n".join([verdict, *result["reasons"]])


def _importance(result: Reply) -> str:
    rows = [
        (one["name"], shown(one["importance"]), f"{one['standard_error']:.2g}")
        for one in result["features"]
    ]
    table = aligned([("FEATURE", "RISE IN LOSS", "STANDARD ERROR"), *rows])
    return f"{table}\n{_counted(result)} The loss is {shown(result['held_out_loss'])} unshuffled."


def _diagnosis(result: Reply) -> str:
    return "\n".join([f"verdict: {result['verdict']}", *map(in_own_words, result["reasons"])])


def _counted(result: Reply) -> str:
    left_out = f", leaving out {result['n_seen']:,} that were fitted" if result["n_seen"] else ""
    return f"On {result['n_samples']:,} samples{left_out}."


def _between(interval: list[float]) -> str:
    return " to ".join(map(shown, interval))


REPORTS: dict[str, Callable[[Reply], str]] = {
    "evaluate": _evaluation,
    "compare": _comparison,
    "monitor": _monitoring,
    "importance": _importance,
    "diagnose": _diagnosis,
}
