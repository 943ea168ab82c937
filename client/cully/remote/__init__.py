"""Calls to the server, and the queue for when it is away."""
