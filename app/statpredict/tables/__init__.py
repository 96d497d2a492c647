"""JSON and CSV rows in, a float64 matrix out."""
