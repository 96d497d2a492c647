"""Prediction intervals and sets, learned from held-out errors."""
