"""What a model remembers of how its training rows were spread, for telling when new ones differ."""
