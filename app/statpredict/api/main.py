"""Assembles the application."""

import asyncio
import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.concurrency import run_in_threadpool
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline

from statpredict.api import inference
from statpredict.api.fast_path.routes import FastPath
from statpredict.api.http.auth import Auth
from statpredict.api.http.connection import Connections
from statpredict.api.http.errors import handle_errors
from statpredict.api.http.gauges import watch_budget, watch_service
from statpredict.api.http.heap import share_one_heap
from statpredict.api.http.metrics import Metrics
from statpredict.api.http.middleware import Middleware
from statpredict.api.http.openapi import complete_document
from statpredict.api.http.proxy import UnderRootPath
from statpredict.api.routes import (
    aliases,
    catalog,
    distributions,
    jobs,
    models,
    monitoring,
    operations,
    plots,
    predictions,
    samples,
    sessions,
    studies,
    tables,
)
from statpredict.api.routes.api_page import serve_api_page
from statpredict.api.routes.workbench import serve_workbench
from statpredict.core.budget import Budget
from statpredict.core.cores import available_cores
from statpredict.service.service import Service
from statpredict.settings import Settings

# The API page lists the routes in this order, in which their examples run.
_ROUTERS = (
    sessions.router,
    samples.router,
    sessions.fits,
    predictions.router,
    tables.router,
    distributions.router,
    monitoring.router,
    studies.router,
    plots.router,
    catalog.router,
    models.router,
    aliases.router,
    aliases.rollbacks,
    inference.router,
    jobs.router,
    operations.router,
    studies.deletions,
    samples.deletions,
    aliases.deletions,
    models.deletions,
    sessions.deletions,
)

# A small request waits this long for the interpreter, several times, beside each large one.
_SWITCH_SECONDS = 0.001

_DESCRIPTION = """
Create a session, post labelled samples, fit, and predict with confidence and margin; then see how
far the model's loss is from the **Bayes loss**, the best possible.

Run the examples from top to bottom with **Try it out**.
"""


def create_app(settings: Settings | None = None) -> FastAPI:
    share_one_heap()
    settings = settings or Settings()
    auth, metrics = Auth(settings), Metrics()
    cores = max(available_cores() // settings.workers, 1)
    budget = Budget(settings.memory_budget_bytes, settings.max_job_bytes, cores)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        service = app.state.service = Service(settings)
        watch_budget(metrics, budget)
        watch_service(metrics, service, settings)
        gc.freeze()  # What exists now lives on, so the collector need not pause for it again.
        gc.enable()
        sys.setswitchinterval(_SWITCH_SECONDS)
        connections = Connections(settings.client_timeout_seconds)
        watching = asyncio.create_task(connections.watch())
        fast_path = FastPath(service, auth, metrics, settings.root_path)
        yield {"connections": connections, "fast_path": fast_path}
        watching.cancel()
        await run_in_threadpool(service.close)

    app = FastAPIOffline(
        title="statpredict",
        version=version("statpredict"),
        description=_DESCRIPTION,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        static_url="/static/docs",
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.metrics = metrics
    app.add_middleware(Middleware, auth=auth, metrics=metrics, budget=budget)
    if origins := settings.allowed_origins.split():
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=["*"],
        )
    if settings.root_path:
        app.add_middleware(UnderRootPath, root_path=settings.root_path)
    handle_errors(app)
    for router in _ROUTERS:
        app.include_router(router)
    serve_workbench(app)
    serve_api_page(app)
    complete_document(app, _ROUTERS, needs_key=bool(settings.api_key))
    return app
