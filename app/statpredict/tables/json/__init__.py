"""JSON bodies and the rows in them."""
