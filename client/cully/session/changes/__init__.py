"""Finds the files that a shell command changed."""
