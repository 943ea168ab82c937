"""Agents' sessions, and the notes that each was given."""
