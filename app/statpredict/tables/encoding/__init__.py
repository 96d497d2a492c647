"""Turning a table's features into the columns of a matrix."""
