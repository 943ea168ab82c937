"""Searches, answered with previews."""
