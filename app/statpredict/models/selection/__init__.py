"""Folds, tuning, validation and calibration: choosing a model and measuring its loss."""
