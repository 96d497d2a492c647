"""Sequence labelling: a family's scores for each row, joined by transitions between labels."""
