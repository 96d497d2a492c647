"""What all routes share: the server, keys, errors, metrics, and reading and writing bodies."""
