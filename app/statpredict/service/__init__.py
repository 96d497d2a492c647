"""Use cases and the jobs that run them."""
