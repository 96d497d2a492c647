"""Supervised prediction as a web service."""
