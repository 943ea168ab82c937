"""Turns text into vectors: in this process, or at an endpoint."""
