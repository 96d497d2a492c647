"""Ranking: a two-class model for each pair of objects, and the ordering that suits them best."""
