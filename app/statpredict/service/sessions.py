"""Creating, describing and deleting sessions."""

from contextlib import suppress
from dataclasses import replace
from uuid import uuid4

from statpredict.bayes.distributions import Distribution
from statpredict.errors import Unavailable
from statpredict.models.auto import ModelChoice, simplest
from statpredict.models.losses import BinaryCosts, Loss
from statpredict.models.tasks import TASKS
from statpredict.service.distributions import check_describes
from statpredict.service.replies import Reply, page_of
from statpredict.service.service import Service
from statpredict.store import sessions, versions
from statpredict.store.sessions import Definition, Session
from statpredict.tables.schema import Schema


def create(
    service: Service,
    name: str | None,
    schema: Schema,
    options: ModelChoice,
    loss: Loss | None,
    distribution: Distribution | None = None,
) -> Reply:
    task, limits = TASKS[schema.task], service.limits
    loss = loss or task.default_loss
    task.check_loss(loss)
    task.check_options(simplest(options))
    limits.check_columns(len(schema.features or ()), "The list of features")
    limits.check_names(schema.features or (), "feature name")
    limits.check_names([schema.target or ""], "target's name")
    limits.check_names(schema.classes or (), "label")
    if schema.classes is not None:
        limits.check_classes(len(schema.classes))
        limits.check_ranked_objects(len(schema.objects))
        loss.matrix(schema.classes)  # Refuses costs that do not cover the classes.
    elif isinstance(loss, BinaryCosts) and schema.positive is None:
        schema = replace(schema, positive=loss.positive)
    if distribution is not None:
        check_describes(distribution, schema, loss)
    name = name or f"session-{uuid4().hex[:8]}"
    with service.registry.changing(name) as connection:
        session = sessions.create(connection, name, Definition(schema, options, loss, distribution))
    return _view(service, session)


def find(service: Service, name: str) -> Session:
    with service.database.read() as connection:
        return sessions.get(connection, name)


def describe(service: Service, name: str) -> Reply:
    service.registry.refresh()
    return _view(service, find(service, name))


def page(service: Service, cursor: str, limit: int) -> Reply:
    service.registry.refresh()
    with service.database.read() as connection:
        found = sessions.page(connection, cursor, limit + 1)
    return page_of(found, limit, lambda one: _view(service, one), lambda one: one.name)


def delete(service: Service, name: str) -> None:
    with service.registry.changing(name, deleting=True) as connection:
        session = sessions.get(connection, name, lock=True)
        versions.delete(connection, name)
        sessions.delete(connection, session)
    service.database.scrub()
    with suppress(Unavailable):  # The service's upkeep does the rest.
        sessions.sweep(service.database)


def _view(service: Service, session: Session) -> Reply:
    schema = session.definition.schema
    return {
        "name": session.name,
        "task": schema.task,
        "model": session.definition.options,
        "loss": session.definition.loss,
        "target": schema.target,
        "features": schema.features,
        "categorical": schema.categorical,
        "text": schema.text,
        "ignore": schema.ignore,
        "classes": schema.classes,
        "positive": schema.positive,
        "group": schema.group,
        "time": schema.time,
        "guesses": schema.guesses,
        "range": schema.range,
        "distribution": session.definition.distribution,
        "types": schema.column_types(),
        "units": dict(schema.units),
        "n_samples": session.n_samples,
        "latest_version": max(service.registry.lineage(session.name).versions, default=None),
    }
