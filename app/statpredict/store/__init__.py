"""The database, and the in-memory registry in front of it."""
