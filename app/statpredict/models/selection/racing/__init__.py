"""The race by which `auto` chooses among families, and boosting fits its members."""
