"""A table of 1,000,000 × 20 on its way in, in each format and through the client."""

import gzip
import io
import time
from collections.abc import Callable, Iterator
from functools import partial

import polars as pl

from benchmarks.harness import blobs, duration, heading, our_server, post, row, to_json
from statpredict import Client
from statpredict.formats import MEDIA_TYPES
from tests.servers import Server

Ways = Iterator[tuple[str, Callable[[str], object]]]


def run(only: str, rows: int = 1_000_000) -> None:
    with our_server() as server, Client(server.url) as client:

        def timed(upload: Callable[[str], object]) -> float:
            client.create_session("upload", "classification")
            started = time.perf_counter()
            upload("upload")
            taken = time.perf_counter() - started
            assert client.session("upload")["n_samples"] == rows
            client.delete_session("upload")
            return taken

        # The first upload in a format also loads its library.
        seconds = {
            way: min(timed(upload), timed(upload))
            for way, upload in ways(server, client, rows)
            if way == "CSV" or only in way
        }
    heading(f"Uploading {rows:,} rows of 20 features", "as", "time", "share of CSV's")
    for way, taken in seconds.items():
        row(way, duration(taken), f"{taken / seconds['CSV']:.2f}")


def ways(server: Server, client: Client, size: int) -> Ways:
    x, y = blobs(size, 20)
    x = x.round(4)
    features = pl.DataFrame(x)
    frame, parquet = features.with_columns(y=y), io.BytesIO()
    frame.write_parquet(parquet)
    text = frame.write_csv().encode()

    def send(content: bytes, headers: dict[str, str], name: str) -> None:
        query = "?target=y" if headers else ""
        post(server.http, f"/v1/sessions/{name}/samples{query}", content, headers=headers)

    as_csv = {"Content-Type": MEDIA_TYPES["csv"]}
    yield "CSV", partial(send, text, as_csv)
    yield "CSV, gzip", partial(send, gzip.compress(text, 1), as_csv | {"Content-Encoding": "gzip"})
    yield "Parquet", partial(send, parquet.getvalue(), {"Content-Type": MEDIA_TYPES["parquet"]})
    yield "JSON", partial(send, to_json({"x": x, "y": y}), {})
    yield "an array, by the client", partial(client.add_samples, x=x, y=y)
    yield "a frame, by the client", partial(client.add_samples, x=features, y=y)
