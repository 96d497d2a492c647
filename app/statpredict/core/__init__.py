"""What every layer builds on: array types, kernels, the file format, limits and progress."""
