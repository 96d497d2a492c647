"""Studies. Each is a light coordinator that hands its numerical work to a `ParallelMap`."""
