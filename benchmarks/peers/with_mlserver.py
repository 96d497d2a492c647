"""MLServer, on loopback alone, with no workers, metrics or logging in its way."""

import asyncio
import gc
import sys

import uvloop
from mlserver import MLServer
from mlserver.cli.serve import load_settings


async def serve(http_port: int, grpc_port: int) -> None:
    settings, models = await load_settings(".")
    settings.host, settings.http_port, settings.grpc_port = "127.0.0.1", http_port, grpc_port
    settings.parallel_workers, settings.debug, settings.metrics_endpoint = 0, False, None
    asyncio.get_running_loop().call_later(5, gc.freeze)  # Once the models have loaded.
    await MLServer(settings).start(models)


uvloop.run(serve(*map(int, sys.argv[1:])))
