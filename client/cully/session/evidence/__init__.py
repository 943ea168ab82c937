"""Compares a note's checks with what the hooks saw. Whatever is in doubt stays `claimed`."""
