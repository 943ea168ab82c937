"""Reads the Markdown of agents' instruction files."""
