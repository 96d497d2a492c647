"""Arrays in, pictures out. Its modules import matplotlib, so only job workers import them."""
