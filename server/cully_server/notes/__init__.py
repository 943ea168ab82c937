"""A note's fields and types, its store, and how it reads."""
