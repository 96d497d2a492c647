"""A file as a session. Only the server reads the file, so it is asked what the file holds."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from operator import eq
from uuid import uuid4

from statpredict.client import Client, Declarations, File, Reply, Tagged, Task
from statpredict.errors import Conflict, NotFound, StatpredictError

_FREE_TO_DIFFER = {"name": None, "model": None, "latest_version": None}
_MOST_TAGS = 100


def guess_task(client: Client, table: File, model: Tagged, declared: Declarations) -> Task:
    catalog = client.catalog()
    # A kind that the server lacks is left for the session to report.
    families = {family["kind"]: family for family in catalog["families"]}
    allowed = families.get(model["kind"], {}).get("tasks")
    describe_target = cache(lambda: _target(client.describe_csv(table), table))
    chained = table.group is not None and not _is_quantity(describe_target())
    possible: list[Task] = [
        task["name"]
        for task in catalog["tasks"]
        if (allowed is None or task["name"] in allowed)
        and task["shape"]["chained"] == chained
        and (declared.get("positive") is None or "binary_costs" in task["losses"])
    ]
    if len(possible) == 1:
        return possible[0]
    target = describe_target()
    likeliest: Task = possible[0] if target is None else target["task"]
    return likeliest if likeliest in possible else possible[0]


def without_chains(client: Client, table: File, task: Task) -> tuple[File, str | None]:
    """In a task that has no chains the file's group is a plain column. Gives its name too."""
    chained = {one["name"] for one in client.catalog()["tasks"] if one["shape"]["chained"]}
    if task in chained:
        return table, None
    return table.naming("group", None), table.group


def with_known_target(client: Client, table: File, ref: str, if_filled: bool = False) -> File:
    """A file that names no target has that of the model's session, if there is one.

    With `if_filled`, most of its rows must have a label, since the others would be skipped.
    """
    if table.target is not None:
        return table
    try:
        labelled = table.naming("target", client.session(ref.partition("@")[0])["target"])
    except NotFound:
        return table
    if if_filled and labelled.target is not None:
        described = client.describe_csv(table)
        column = _target(described, labelled)
        if column is None or 2 * column["n_missing"] > described["n_rows"]:
            return table
    return labelled


def _target(described: Reply, table: File) -> Reply | None:
    """An absent target is left for the upload to report."""
    by_name = {one["name"].casefold(): one for one in described["columns"]}
    return by_name.get(str(table.target).strip().casefold())


def _is_quantity(column: Reply | None) -> bool:
    """Whether a column plainly holds no labels, not even the numbered tags of a sequence."""
    if column is None or column["type"] != "numeric":
        return False
    fractions = any(re.search(r"[.,]\d*[1-9]", example) for example in column["examples"])
    return fractions or column["n_distinct"] > _MOST_TAGS


@dataclass(frozen=True)
class Upload:
    client: Client
    table: File
    task: Task
    model: Tagged
    declared: Declarations

    @contextmanager
    def as_session(self, name: str, replace: bool) -> Iterator[Reply]:
        """See that the session holds just this file, and give the upload's reply.

        A new session is removed if the block fails.
        """
        if stored := self._stored_already(name, replace):
            yield stored
        else:
            with self._new_session(name) as stored:
                yield stored

    def _stored_already(self, name: str, replace: bool) -> Reply | None:
        """A session that holds something else is refused or, once the file is read, deleted."""
        client = self.client
        try:
            existing = client.session(name)
        except NotFound:
            return None
        trial = f"upload-{uuid4().hex}"
        with self._new_session(trial) as stored:
            alike = existing | _FREE_TO_DIFFER == client.session(trial) | _FREE_TO_DIFFER
            same = alike and all(map(eq, client.samples(name), client.samples(trial)))
        client.delete_session(trial)
        if same:
            return stored
        if not replace:
            raise Conflict(
                f"The session {name!r} has other samples or settings. Choose another --name, add "
                "--replace to delete it with its models, or add these rows to it with `retrain`."
            )
        client.delete_session(name)
        return None

    @contextmanager
    def _new_session(self, name: str) -> Iterator[Reply]:
        self.client.create_session(name, self.task, self.model, **self.declared)
        try:
            yield self.client.add_samples(name, self.table)
        except BaseException:
            with suppress(StatpredictError):
                self.client.delete_session(name)
            raise
