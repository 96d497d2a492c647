"""Dates and times: parsing a cell, settling how a column is spelled, and the feature."""

from statpredict.tables.encoding.dates.spelling import instants, spelling_of

__all__ = ["instants", "spelling_of"]
