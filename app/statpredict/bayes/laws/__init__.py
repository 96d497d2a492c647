"""Distributions as arrays. Each is also its own best predictor."""
