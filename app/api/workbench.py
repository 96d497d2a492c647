"""The workbench page."""

from fastapi import FastAPI


def serve_workbench(app: FastAPI) -> None:
    """Serve the page at / and its files under /static/workbench."""
